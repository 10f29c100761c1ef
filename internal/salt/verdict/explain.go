package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

const (
	maxLine    = 300 // bytes of one comment or error
	maxCauses  = 5   // causes shown for one minion
	maxStateID = 80  // bytes
)

// An Explanation says what a verdict comes to, in a few masked lines.
type Explanation struct {
	Head   string   `json:"head,omitempty"`
	Causes []string `json:"causes,omitempty"` // of a failure
	// WouldChange says that the states which Head lists were only tested.
	WouldChange bool `json:"would_change,omitempty"`
}

// Why says in one masked line what is wrong, or "" if the status is good.
func (v Verdict) Why() string {
	if v.Status.Good() {
		return ""
	}
	return v.explain().why(len(v.Failed))
}

func (e Explanation) why(failedStates int) string {
	switch {
	case len(e.Causes) == 0:
		return e.Head
	case failedStates > 1:
		return fmt.Sprintf("%s (and %s)", e.Causes[0], count(failedStates-1, "more state"))
	}
	return e.Causes[0]
}

func (v Verdict) explain() Explanation { return v.explainStates(statesOf(v.Return)) }

// explainStates is explain for a verdict whose states have been read.
func (v Verdict) explainStates(states []state) Explanation {
	switch v.Status {
	case Silent:
		return Explanation{Head: "no return, and no answer to a probe"}
	case Unknown:
		return Explanation{Head: "may have run the job, but how that went is not on record"}
	case Running:
		return Explanation{Head: "has not returned yet"}
	case Skipped:
		return Explanation{Head: "the rollout stopped first"}
	case Busy:
		return Explanation{Head: "another state run holds the minion", Causes: errorsOf(v.Return)}
	case Changed:
		return v.explainChanges(states)
	}
	switch {
	case v.Status == OK && len(states) > 0:
		return Explanation{Head: count(len(states), "state") + ", no changes"}
	case v.Status == OK:
		return Explanation{}
	case isDisabledNotice(v.Return):
		return Explanation{Causes: []string{"highstate is disabled on the minion: run state.enable highstate"}}
	case len(v.Failed) > 0 && len(states) > 0:
		total := count(max(len(states), len(v.Failed)), "state")
		return Explanation{Head: fmt.Sprintf("%d of %s", len(v.Failed), total), Causes: causesOf(states)}
	case len(v.Failed) > 0:
		return Explanation{Head: Names(v.Failed, maxLine)}
	case v.Retcode != 0 && len(states) > 0 && !hasTrimmedValue(v.Return):
		return Explanation{Causes: []string{fmt.Sprintf("the return code was %d, though every state passed", v.Retcode)}}
	case v.Retcode != 0 && isBlank(v.Return):
		return Explanation{Head: fmt.Sprintf("retcode %d, and no output", v.Retcode)}
	case v.Retcode != 0:
		return Explanation{Head: fmt.Sprintf("retcode %d", v.Retcode), Causes: errorsOf(v.Return)}
	}
	if isBlank(v.Return) {
		return Explanation{Head: "no output"}
	}
	return Explanation{Causes: errorsOf(v.Return)}
}

func isBlank(ret any) bool {
	text, isText := ret.(string)
	return ret == nil || isText && strings.TrimSpace(text) == ""
}

// causesOf lists failed states. Those that only failed because another did come last, in one line.
func causesOf(states []state) []string {
	var causes, fallout []string
	more := 0
	for _, s := range states {
		switch {
		case !s.failed:
		case s.isFallout():
			fallout = append(fallout, s.id)
		case len(causes) >= maxCauses:
			more++
		default:
			causes = append(causes, line(s.id, maxStateID)+": "+s.cause())
		}
	}
	if more > 0 {
		causes = append(causes, "and "+count(more, "more failed state"))
	}
	if len(fallout) > 0 {
		causes = append(causes, "requisite failed: "+Names(unique(fallout), maxLine))
	}
	return causes
}

// isFallout reports whether the state failed only because another did.
func (s state) isFallout() bool { return strings.HasPrefix(s.comment, "One or more requisite failed") }

// cause adds what a state's comment leaves out: a command's stderr, or what
// went wrong on the minions of an orchestration step.
func (s state) cause() string {
	text := line(s.comment, maxLine)
	changes := s.changes()
	if stderr, _ := changes["stderr"].(string); strings.TrimSpace(stderr) != "" {
		return text + " (stderr: " + line(stderr, maxLine/2) + ")"
	}
	minions, _ := changes["ret"].(map[string]any)
	for _, id := range slices.Sorted(maps.Keys(minions)) {
		inner, _ := judgeDecoded(map[string]any{"return": minions[id]})
		if _, isErrors := minions[id].([]any); isErrors && inner.Status == OK {
			inner.Status = Failed
		}
		if why := inner.Why(); why != "" {
			return text + " (" + line(id, 80) + ": " + line(why, maxLine) + ")"
		}
	}
	return text
}

// errorsOf reads a return that is not a list of states: render errors, a traceback, or any data.
func errorsOf(ret any) []string {
	ret = unwrap(ret)
	messages := messagesOf(ret)
	if len(messages) == 0 {
		return []string{short(ret, maxLine)}
	}
	var errs []string
	for _, message := range messages[:min(len(messages), maxCauses)] {
		message, _, _ = strings.Cut(message, "\n\n---\n") // the template's source
		message, _, _ = strings.Cut(message, "\n\nUsage:")
		if before, trace, found := strings.Cut(message, "Traceback (most recent call last):"); found {
			trace = mask.Text(strings.TrimSpace(trace))
			message = before + trace[strings.LastIndexByte(trace, '\n')+1:]
		}
		errs = append(errs, line(message, maxLine))
	}
	if more := len(messages) - len(errs); more > 0 {
		errs = append(errs, "and "+count(more, "more error"))
	}
	return errs
}

// Preview returns the start of a return as masked JSON.
func Preview(ret any) string {
	text, _ := value.Encode(mask.Value(ret)) // it came from JSON
	return value.Shorten(string(text), maxDetail)
}

// short shows any data, masked, in at most limit bytes.
func short(x any, limit int) string {
	if s, ok := x.(string); ok {
		return line(s, limit)
	}
	text, err := value.Encode(mask.Value(x))
	if err != nil {
		return fmt.Sprintf("(%T)", x)
	}
	return value.Shorten(string(text), limit)
}

// line masks text and then shortens it: the other order could cut a key from its secret.
func line(text string, limit int) string {
	return value.Shorten(strings.Join(strings.Fields(mask.Text(text)), " "), limit)
}

// Names joins as many names as fit in about room bytes, and counts the rest.
func Names(names []string, room int) string {
	var shown []string
	for _, name := range names {
		name = line(name, 100)
		room -= len(name) + len(", ")
		if room < 0 && len(shown) > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-len(shown))
		}
		shown = append(shown, name)
	}
	return strings.Join(shown, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
