package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// keySeparator joins the module, id, name and function in the key of a state.
const keySeparator = "_|-"

// A state is one entry of a state run's return.
type state struct {
	key, id         string
	order           int
	failed, changed bool
	pending         bool // it would change, and was only tested
	isStray         bool // its key is not that of a state
	millis          float64
	// comment and changes are set only if the state failed.
	comment string
	changes func() map[string]any
}

// A stateEntry is what decides a state, from a return that is decoded or from one that is text.
type stateEntry struct {
	hasResult, hasChanges       bool
	isTrimmed                   bool // known only if it has no result
	result, id, order, duration any
}

func (e stateEntry) state(key string) (s state, isState bool) {
	isStray := strings.Count(key, keySeparator) < 3
	failed := e.result == false || e.flaw() != ""
	if e.isTrimmed || isStray && (!e.hasResult || !failed) {
		return state{}, false
	}
	s = state{
		key:     key,
		failed:  failed,
		changed: e.hasChanges || e.result == nil,
		pending: e.hasResult && e.result == nil,
		isStray: isStray,
	}
	s.order, _ = e.order.(int)
	s.id, _ = e.id.(string)
	switch {
	case s.id != "":
	case isStray:
		s.id = key
	default:
		s.id = strings.Split(key, keySeparator)[1]
	}
	switch d := e.duration.(type) {
	case float64:
		s.millis = d
	case int:
		s.millis = float64(d)
	}
	return s, true
}

// flaw says what is wrong with the result, if it is none that Salt gives a state.
// Salt's check_result lets these pass, but what is in doubt is not ok.
func (e stateEntry) flaw() string {
	switch {
	case !e.hasResult:
		return "it has no result"
	case e.result == nil, e.result == true, e.result == false, e.result == TrimmedBySalt:
		return ""
	}
	text, _ := value.Encode(mask.Value(e.result)) // it came from JSON
	return "its result is " + line(string(text), maxStateID) + ", and not true or false"
}

// explain returns the comment of a state that failed, after any flaw.
func (e stateEntry) explain(comment any) string {
	flaw := e.flaw()
	text := commentOf(comment)
	if flaw != "" && text != "" {
		return flaw + ": " + text
	}
	return flaw + text
}

// statesAmong returns entries in run order. Stray ones count only in a state run, which
// either the function or another entry shows: other data may have a false result.
func statesAmong(entries []state, fun any) []state {
	name, _ := fun.(string)
	isStateRun := isHighstateFunction(name) || name == "state.sls" || name == "state.single"
	if !isStateRun && !slices.ContainsFunc(entries, func(s state) bool { return !s.isStray }) {
		return nil
	}
	slices.SortFunc(entries, inRunOrder)
	return entries
}

// statesOf returns the states in a return, in run order; none if it is not a state run's.
func statesOf(ret any) []state { return statesOfJob(nil, ret) }

// statesOfJob is statesOf for a return whose function is known.
func statesOfJob(fun, ret any) []state {
	entries, _ := unwrap(ret).(map[string]any)
	var states []state
	for key, entry := range entries {
		fields, _ := entry.(map[string]any)
		result, hasResult := fields["result"]
		changes, _ := fields["changes"].(map[string]any)
		read := stateEntry{
			isTrimmed:  !hasResult && strings.Contains(key, keySeparator) && hasTrimmedValue(entry),
			hasResult:  hasResult,
			hasChanges: len(changes) > 0,
			result:     result,
			id:         fields["__id__"],
			order:      fields["__run_num__"],
			duration:   fields["duration"],
		}
		s, isState := read.state(key)
		if !isState {
			continue
		}
		if s.failed {
			s.comment = read.explain(fields["comment"])
			s.changes = func() map[string]any { return changes }
		}
		states = append(states, s)
	}
	return statesAmong(states, fun)
}

// scanState reads one entry of a return that is text.
func scanState(key, text []byte) (s state, isState bool) {
	var entry stateEntry
	var comment, changes []byte
	for name, field := range value.Members(text) {
		switch string(name) {
		case "result":
			entry.hasResult = true
			entry.result = value.Part(field)
		case "__id__":
			entry.id = value.Part(field)
		case "__run_num__":
			entry.order = value.Part(field)
		case "duration":
			entry.duration = value.Part(field)
		case "comment":
			comment = field
		case "changes":
			changes = field
		}
	}
	entry.hasChanges = value.HasMembers(changes)
	entry.isTrimmed = !entry.hasResult && isTrimmed(text)
	s, isState = entry.state(string(key))
	if s.failed {
		s.comment = entry.explain(value.Part(comment))
		s.changes = decodeLater(changes)
	}
	return s, isState
}

func decodeLater(object []byte) func() map[string]any {
	return func() map[string]any {
		fields, _ := value.Part(object).(map[string]any)
		return fields
	}
}

func commentOf(comment any) string { return strings.Join(messagesOf(comment), "\n") }

func inRunOrder(a, b state) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	return cmp.Compare(a.key, b.key)
}
