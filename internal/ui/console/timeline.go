package console

import (
	"cmp"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

// Bounds on what a timeline shows at first sight, and at all.
const (
	maxTriggers = 10
	openMinions = 12
	maxMinions  = 2000
)

type timeline struct {
	reactor.Run
	Steps        []timelineStep
	HiddenEvents int
	// Asking says that the run waits for approval, and Question for what.
	Asking   bool
	Question string
	// Changing says that the page is worth fetching again.
	Changing bool
}

type timelineStep struct {
	reactor.Step
	// Minions come worst first, so More, which is folded away, has the least news.
	Minions, More []reactor.Minion
	Total         int
	// From and Width place the step within the run's time, in percent.
	From, Width float64
}

func newTimeline(run reactor.Run, now time.Time) timeline {
	run.Triggers = run.Triggers[max(len(run.Triggers)-maxTriggers, 0):]
	// Returns and the runs that they cause go on arriving for a while after the end.
	t := timeline{Run: run, HiddenEvents: len(run.Events) - len(run.Triggers), Changing: now.Sub(cmp.Or(run.Ended, now)) < time.Minute}
	var start time.Time
	for _, s := range run.Steps {
		start = cmp.Or(start, s.Started)
		minions := s.Minions
		open := min(len(minions), openMinions)
		step := timelineStep{Step: s, Total: len(minions), Minions: minions[:open], More: minions[open:min(len(minions), maxMinions)]}
		if span := float64(cmp.Or(run.Ended, now).Sub(start)); span > 0 && !s.Started.IsZero() {
			step.From = min(100*float64(s.Started.Sub(start))/span, 98)
			step.Width = max(100*float64(cmp.Or(s.Ended, now).Sub(s.Started))/span, 2)
		}
		if s.Kind == ruleset.KindApprove && s.Status == "waiting" && !run.Over() {
			t.Asking, t.Question = true, value.Field(s.With, "text")
		}
		t.Changing = t.Changing || s.Delivery == "pending"
		t.Steps = append(t.Steps, step)
	}
	return t
}

// HasResult reports whether there is a result to unfold.
func (s timelineStep) HasResult() bool { return len(s.Result) > 0 && string(s.Result) != "null" }
