package reactor

import (
	"context"
	"errors"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/store/values"
)

// outline shows a run without its results.
func outline(run *engine.Run) Run {
	view := Run{
		ID:      run.ID.String(),
		Rule:    run.Rule,
		Key:     run.ShownKey(),
		Status:  string(run.Status),
		Reason:  run.Reason,
		Steps:   []Step{},
		Tag:     run.Tag,
		Minion:  run.Minion,
		Cause:   run.Cause,
		Created: run.Created,
		Started: run.Started,
		Ended:   run.Ended,
		Label:   run.Label,
	}
	if run.ID.IsChild() {
		view.Parent = run.ID.Parent().String()
	}
	if run.Live != nil {
		view.HeldUntil = run.Live.HeldUntil
	}
	for _, ref := range run.Events {
		view.Events = append(view.Events, ref.ID)
	}
	for _, s := range shownSteps(run) {
		view.Steps = append(view.Steps, outlineStep(run, s))
	}
	addPast(&view, run)
	return view
}

// shownSteps leaves out the steps that nobody wrote, once they have succeeded. The
// reactions that follow say it all for a render step, and the caller for a flow's result.
func shownSteps(run *engine.Run) []*engine.Step {
	var shown []*engine.Step
	for i, s := range run.Steps {
		isImplied := s.Kind == ruleset.KindRender || s.Kind == ruleset.KindResult
		if !isImplied || s.Status != engine.Succeeded {
			shown = append(shown, &run.Steps[i])
		}
	}
	return shown
}

func outlineStep(run *engine.Run, s *engine.Step) Step {
	view := Step{
		ID:        s.ID,
		Kind:      s.Kind,
		Status:    string(s.Status),
		Attempts:  s.Attempts,
		Error:     s.Error,
		With:      s.With,
		Rehearsed: s.Unresolved,
		Started:   s.Started,
		Ended:     s.Ended,
		Wake:      s.Wake,
		Question:  s.Question,
	}
	if s.Delivery != nil {
		view.Delivery = string(s.Delivery.State)
		view.DeliveryError = s.Delivery.Error
	}
	if s.Nest != nil {
		view.Progress = progressOf(run, s)
	}
	return view
}

// A viewer completes runs from the bus and from history, for one query.
type viewer struct {
	reactor *Reactor
	events  *eventCache
	filed   *history.Finder
	values  *values.Values
}

func (r *Reactor) viewer() *viewer {
	return &viewer{
		reactor: r,
		events:  &eventCache{bus: r.cfg.Bus},
		filed:   r.history.Finder(),
		values:  r.values,
	}
}

// brief shows a run without its results.
func (v *viewer) brief(ctx context.Context, run *engine.Run) (Run, error) {
	if run.Created.IsZero() {
		if err := v.describeQueued(ctx, run); err != nil {
			return Run{}, err
		}
	}
	return outline(run), nil
}

// describeQueued fills in what a run learns from its event only when it starts.
func (v *viewer) describeQueued(ctx context.Context, run *engine.Run) error {
	last := run.LastEvent()
	stored, err := v.events.Stored(ctx, last.Seq)
	if errors.Is(err, bus.ErrGone) {
		return nil
	}
	if err != nil {
		return err
	}
	event := stored.Envelope.Masked()
	last.ID = event.ID
	run.Tag = event.Tag
	run.Minion = event.Minion
	run.Created = event.Time
	return nil
}

// resultGone stands for a large result that retention has dropped before its run.
const resultGone = "[the result is no longer stored]"

// result returns a step's result, unmasked. It may hold a value.Lazy.
func (v *viewer) result(ctx context.Context, s *engine.Step) (any, error) {
	loaded, err := step.LoadResult(ctx, v.values, s)
	if errors.Is(err, engine.ErrValueGone) {
		return resultGone, nil
	}
	if err != nil {
		return nil, err
	}
	return step.Result(ctx, v.events, loaded)
}
