package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

// Bounds on what a timeline shows at first sight, and at all.
const (
	maxTriggers = 10
	openMinions = 12
	maxMinions  = 2000
)

type timeline struct {
	Viewer *control.Caller
	reactor.Run
	Steps        []timelineStep
	HiddenEvents int
	Questions    []openQuestion

	// Top is the run above a child's parent, if there is one, that has no parent itself.
	Top string
	// RetryLeavesOut says that a retry would pass over items or minions that have succeeded.
	RetryLeavesOut bool
	WindowIsClosed bool
}

type timelineStep struct {
	reactor.Step
	// Minions come worst first, so More, which is folded away, has the least news.
	Minions, More []reactor.Minion
	Total         int
	Parts         *partsView
	// From and Width place the step within the run's time, in percent.
	From, Width float64
}

func newTimeline(run reactor.Run, now time.Time) timeline {
	run.Triggers = run.Triggers[max(len(run.Triggers)-maxTriggers, 0):]
	t := timeline{Run: run, HiddenEvents: len(run.Events) - len(run.Triggers)}
	if id, err := engine.ParseRunID(run.Parent); err == nil && id.IsChild() {
		t.Top = id.Top().String()
	}
	var start time.Time
	for _, s := range run.Steps {
		start = cmp.Or(start, s.Started)
		minions := s.Minions[:min(len(s.Minions), maxMinions)]
		unfolded := min(len(minions), openMinions)
		step := timelineStep{Step: s, Total: len(s.Minions), Minions: minions[:unfolded], More: minions[unfolded:]}
		step.Parts = newPartsView(run.ID, s)
		if step.Parts != nil && len(step.Parts.Notable) > 0 && strings.HasSuffix(run.Reason, s.Error) {
			step.Error = "" // the run's reason and the parts both say it
		}
		hasSeveralParts := s.Progress != nil || len(minions) > 1
		if s.Status == "failed" && hasSeveralParts {
			t.RetryLeavesOut = true
		}
		if span := float64(cmp.Or(display.WorkEnded(run), now).Sub(start)); span > 0 && !s.Started.IsZero() {
			const minWidth = 2
			step.From = min(100*float64(s.Started.Sub(start))/span, 100-minWidth)
			step.Width = max(100*float64(cmp.Or(s.Ended, now).Sub(s.Started))/span, minWidth)
		}
		t.Steps = append(t.Steps, step)
	}
	return t
}

// HasResult reports whether there is a result to unfold.
func (s timelineStep) HasResult() bool { return len(s.Result) > 0 && string(s.Result) != "null" }
