package verdict

import (
	"cmp"
	"slices"
	"strings"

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
	millis          float64
	// comment and changes are set only if the state failed.
	comment string
	changes func() map[string]any
}

// A stateEntry is what decides a state, from a return that is decoded or from one that is text.
type stateEntry struct {
	hasResult, hasChanges       bool
	result, id, order, duration any
}

func (e stateEntry) state(key string) (s state, isState bool) {
	if !e.hasResult || strings.Count(key, keySeparator) < 3 {
		return state{}, false
	}
	s = state{
		key:     key,
		failed:  e.result == false,
		changed: e.hasChanges || e.result == nil,
		pending: e.result == nil,
	}
	s.order, _ = e.order.(int)
	s.id, _ = e.id.(string)
	if s.id == "" {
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

// statesOf returns the states in a return, in run order; none if it is not a state run's.
func statesOf(ret any) []state {
	entries, _ := unwrap(ret).(map[string]any)
	var states []state
	for key, entry := range entries {
		fields, _ := entry.(map[string]any)
		result, hasResult := fields["result"]
		changes, _ := fields["changes"].(map[string]any)
		s, isState := stateEntry{
			hasResult:  hasResult,
			hasChanges: len(changes) > 0,
			result:     result,
			id:         fields["__id__"],
			order:      fields["__run_num__"],
			duration:   fields["duration"],
		}.state(key)
		if !isState {
			continue
		}
		if s.failed {
			s.comment = commentOf(fields["comment"])
			s.changes = func() map[string]any { return changes }
		}
		states = append(states, s)
	}
	slices.SortFunc(states, inRunOrder)
	return states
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
	s, isState = entry.state(string(key))
	if s.failed {
		s.comment = commentOf(value.Part(comment))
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
