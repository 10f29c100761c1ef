package console

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// Bounds on a view of states. It says how many it leaves out.
const (
	maxNotableStates   = 300
	maxUnchangedStates = 1000
	// openStates is how many of the failed and changed states are unfolded.
	openStates   = 10
	maxDiffLines = 2000
)

// A statesView shows the return of a state run.
type statesView struct {
	Failed, Changed, WouldChange, Unchanged int
	Took                                    string
	// Notable has the failed states and then the changed ones, and Others the rest. Each is in run order.
	Notable, Others []stateRow
	LeftOut         int
}

type stateRow struct {
	verdict.ListedState
	Open bool
}

// states returns the view of a return event's masked data, or nil if that holds no states.
func states(data json.RawMessage) *statesView {
	list := verdict.ListStates(value.Member(data, "return"))
	if len(list) == 0 {
		return nil
	}
	view := &statesView{}
	byStatus := map[verdict.Status][]stateRow{}
	millis := 0.0
	for _, s := range list {
		byStatus[s.Status] = append(byStatus[s.Status], stateRow{ListedState: s})
		millis += s.Millis
		view.count(s)
	}
	notable := slices.Concat(byStatus[verdict.Failed], byStatus[verdict.Changed])
	for i := range min(len(notable), openStates) {
		notable[i].Open = true
	}
	view.Took = formatMillis(millis)
	view.Notable = notable[:min(len(notable), maxNotableStates)]
	view.Others = byStatus[verdict.OK][:min(view.Unchanged, maxUnchangedStates)]
	view.LeftOut = len(list) - len(view.Notable) - len(view.Others)
	return view
}

func (v *statesView) count(s verdict.ListedState) {
	switch {
	case s.Status == verdict.Failed:
		v.Failed++
	case s.WouldChange:
		v.WouldChange++
	case s.Status == verdict.Changed:
		v.Changed++
	default:
		v.Unchanged++
	}
}

func formatMillis(millis float64) string {
	return duration.Format(time.Duration(millis * float64(time.Millisecond)))
}

// Took is how long the state took.
func (s stateRow) Took() string { return formatMillis(s.Millis) }

type diffLine struct{ Class, Text string }

// Diff returns the lines of the state's diff, if it has one.
func (s stateRow) Diff() []diffLine {
	diff, _ := s.Changes["diff"].(string)
	if diff == "" {
		return nil
	}
	diff = strings.TrimPrefix(diff, "--- \n+++ \n") // Salt names no files
	classes := map[string]string{"+": "added", "-": "removed", "@": "dim"}
	var lines []diffLine
	for i, text := range strings.SplitN(strings.TrimSuffix(diff, "\n"), "\n", maxDiffLines+1) {
		shown := diffLine{Text: text}
		if text != "" && i < maxDiffLines { // the rest is in one piece
			shown.Class = classes[text[:1]]
		}
		lines = append(lines, shown)
	}
	return lines
}

// OtherChanges returns the changes but for the diff.
func (s stateRow) OtherChanges() []*treeNode {
	changes := maps.Clone(s.Changes)
	if _, isText := changes["diff"].(string); isText {
		delete(changes, "diff")
	}
	if len(changes) == 0 {
		return nil
	}
	text, _ := value.Encode(changes) // it was decoded from JSON
	return tree(text)
}
