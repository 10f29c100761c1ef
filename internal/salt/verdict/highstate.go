package verdict

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxFailures is how many failed states a Highstate explains.
const maxFailures = 10

// A Highstate is what a return says of a minion's highstate, whoever started that.
type Highstate struct {
	// Status is OK, Changed, Failed, Busy if it was not run, or Unknown.
	Status Status `json:"status"`
	// IsTest says that nothing was applied.
	IsTest bool `json:"test,omitempty"`
	// IsPartial says that states were left out, so it cannot show that all is well.
	IsPartial bool `json:"partial,omitempty"`
	// Failures leaves out the states that only failed because another did.
	Failures []Failure `json:"failures,omitempty"`
}

// A Failure is a failed state and its cause, both masked. It has no State if the run
// failed as a whole, as after a render error.
type Failure struct {
	State string `json:"state,omitempty"`
	Cause string `json:"cause"`
}

// highstateIn returns nil unless data, whose return has these states, is that of a highstate.
func highstateIn(data map[string]any, v Verdict, states []state) *Highstate {
	fun, _ := data["fun"].(string)
	if !isHighstateFunction(fun) {
		return nil
	}
	args := argumentsOf(data["fun_args"])
	namesStates := fun != "state.highstate" && (len(args.positional) > 0 || isSet(args.keywords["mods"]))
	if namesStates || isSet(args.keywords["mock"]) {
		return nil
	}
	isTestByPosition := len(args.positional) > 0 && isSet(args.positional[0])
	h := &Highstate{
		Status:    v.Status,
		IsTest:    fun == "state.test" || isTestByPosition || isSet(args.keywords["test"]),
		IsPartial: isSet(args.keywords["exclude"]) || isSet(args.keywords["whitelist"]),
	}
	switch {
	case v.Status == Busy || v.Status == Running:
		h.Status = Busy
	case v.Status == Failed:
		h.Failures = failuresOf(v, states)
	case len(states) == 0 || v.Trimmed:
		h.Status = Unknown
	case v.Status == Changed && v.explainChanges(states).WouldChange: // the minion's config can ask for it
		h.IsTest = true
	}
	return h
}

func isHighstateFunction(fun string) bool {
	return fun == "state.highstate" || fun == "state.apply" || fun == "state.test"
}

// highstateAmong is highstateIn for a job of several functions. Of several highstates
// it takes a real one before a test run, and then the worst.
func highstateAmong(data map[string]any, isTrimmed bool) *Highstate {
	var chosen *Highstate
	names, _ := data["fun"].([]any)
	for _, function := range functionsOf(data) {
		name, _ := function["fun"].(string)
		position := slices.IndexFunc(names, func(other any) bool { return other == name })
		if position < 0 {
			continue
		}
		function["fun_args"] = itemAt(data["fun_args"], position)
		states := statesOfJob(name, function["return"])
		v := fromStates(function, states)
		v.Trimmed = isTrimmed
		if h := highstateIn(function, v, states); h != nil && h.outweighs(chosen) {
			chosen = h
		}
	}
	return chosen
}

func (h *Highstate) outweighs(other *Highstate) bool {
	switch {
	case other == nil:
		return true
	case h.IsTest != other.IsTest:
		return other.IsTest
	}
	return worse(other.Status, h.Status) != other.Status
}

func failuresOf(v Verdict, states []state) []Failure {
	var failures []Failure
	for _, s := range states {
		if s.failed && !s.isFallout() && len(failures) < maxFailures {
			failures = append(failures, Failure{State: line(s.id, maxStateID), Cause: s.cause()})
		}
	}
	if len(failures) > 0 {
		return failures
	}
	return []Failure{{Cause: v.explainStates(states).why(0)}}
}

// arguments are those of a job.
type arguments struct {
	positional []any
	keywords   map[string]any
}

var keywordWord = regexp.MustCompile(`^[^\d\W][\w.-]*=`)

// argumentsOf reads fun_args, in which a keyword is in a mapping or, from salt-call, a word.
func argumentsOf(funArgs any) arguments {
	args := arguments{keywords: map[string]any{}}
	list, _ := funArgs.([]any)
	for _, arg := range list {
		word, _ := arg.(string)
		keywords, isMapping := arg.(map[string]any)
		switch {
		case isMapping:
			maps.Copy(args.keywords, keywords)
		case keywordWord.MatchString(word):
			name, text, _ := strings.Cut(word, "=")
			args.keywords[name] = text
		default:
			args.positional = append(args.positional, arg)
		}
	}
	return args
}

// isSet reports whether Salt takes an argument for true.
func isSet(arg any) bool {
	if word, isWord := arg.(string); isWord {
		return !slices.Contains([]string{"", "0", "false", "no", "off", "none", "null", "~", "[]"}, strings.ToLower(word))
	}
	if list, isList := arg.([]any); isList {
		return len(list) > 0
	}
	return arg != nil && arg != false && arg != 0
}
