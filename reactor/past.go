package reactor

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/value"
)

// An Approval is the question of an approve step: its ID, its Text, who may answer
// it, its State and its Answers.
type Approval = approval.Question

// A HistoryEntry is something that a person has done to a run.
type HistoryEntry struct {
	Time time.Time `json:"time"`
	// Action is start, approve, deny, retry, cancel or dismiss.
	Action string `json:"action"`
	By     string `json:"by"`
	Via    string `json:"via"`
	Reason string `json:"reason"`
	// Unverified says that By is only a label, which anybody with the admin token could have given.
	Unverified bool `json:"unverified,omitempty"`
	// Step is the one that was answered, and Failure what a run that was retried had failed with.
	Step    string `json:"step,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// addPast gives view the run's history, and its earlier attempts without their results.
func addPast(view *Run, run *engine.Run) {
	view.History = []HistoryEntry{}
	view.HistoryLeftOut = run.HistoryLeftOut
	for _, deed := range run.History {
		view.History = append(view.History, HistoryEntry{
			Time:       deed.Time,
			Action:     string(deed.Action),
			By:         deed.By,
			Via:        deed.Via,
			Reason:     deed.Reason,
			Unverified: deed.Unverified,
			Step:       deed.Step,
			Failure:    deed.Failure,
		})
	}
	for i := range run.Tries {
		view.addEarlier(outlineStep(run, &run.Tries[i]))
	}
}

// addEarlier puts an earlier attempt with its step, if the run has reached that again.
func (r *Run) addEarlier(attempt Step) {
	list := &r.EarlierSteps
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.ID == attempt.ID }); i >= 0 {
		list = &r.Steps[i].EarlierAttempts
	}
	*list = append(*list, attempt)
}

// withEarlierResults returns the outline's run with the results of its earlier
// attempts. Where their returns are large, they say which events hold them.
func (o Outline) withEarlierResults(ctx context.Context) (Run, error) {
	run := o.Run
	run.EarlierSteps = nil
	run.Steps = slices.Clone(run.Steps)
	for i := range run.Steps {
		run.Steps[i].EarlierAttempts = nil
	}
	for i := range o.record.Tries {
		try := &o.record.Tries[i]
		result, err := o.viewer.result(ctx, try)
		if err != nil {
			return Run{}, err
		}
		result, err = withoutLargeReturns(result)
		if err != nil {
			return Run{}, err
		}
		attempt := outlineStep(o.record, try)
		attempt.Result, err = value.Encode(try.Copies.Mask(result))
		if err != nil {
			return Run{}, err
		}
		run.addEarlier(attempt)
	}
	return run, nil
}
