package step

import (
	"context"
	"errors"
	"sync"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// loadScope fetches what the step's expressions may refer to. Results, and a
// group's earlier events, are fetched only when they are used.
func (x *execution) loadScope(ctx context.Context) error {
	last := len(x.run.Events) - 1
	triggers, err := x.triggers(ctx, x.run.Events[last:])
	if err != nil {
		return err
	}
	x.scope = &ruleset.Scope{
		Rule:       x.task.Rule,
		Triggers:   triggers,
		Earlier:    sync.OnceValues(func() ([]ruleset.Trigger, error) { return x.triggers(ctx, x.run.Events[:last]) }),
		Run:        x.env.identify(x.run),
		Result:     x.resultReader(ctx),
		FailedStep: x.run.FailedStep,
		Failure:    x.run.Failure,
		Now:        x.step.Attempt.Began,
	}
	for _, s := range x.run.Steps {
		if s.Status.Final() {
			x.scope.Done = append(x.scope.Done, s.ID)
		}
	}
	return nil
}

func (x *execution) triggers(ctx context.Context, refs []engine.Ref) ([]ruleset.Trigger, error) {
	var triggers []ruleset.Trigger
	for _, ref := range refs {
		ev, err := x.env.Events.Get(ctx, ref.Seq)
		if err != nil {
			return nil, storeError(err)
		}
		// The bus does not hold a cause that the engine worked out.
		if ev.Cause == nil && x.run.Cause != nil && len(x.run.Events) == 1 {
			withCause := ev.Event
			withCause.Cause = x.run.Cause
			ev = ev.WithEnvelope(withCause)
		}
		triggers = append(triggers, ruleset.Trigger{Event: ev, Item: ref.Item})
	}
	return triggers, nil
}

// resultReader returns the results of earlier steps, and reads each at most once.
func (x *execution) resultReader(ctx context.Context) func(id string) (any, error) {
	results := map[string]any{}
	return func(id string) (any, error) {
		if result, isKnown := results[id]; isKnown {
			return result, nil
		}
		i := x.run.StepIndex(id)
		if i < 0 {
			return nil, nil
		}
		if x.run.Steps[i].Unresolved {
			return nil, ruleset.ErrUnresolved
		}
		s, err := LoadResult(ctx, x.env.Values, &x.run.Steps[i])
		if err != nil {
			return nil, err
		}
		result, err := Result(ctx, x.env.Events, s)
		if err != nil {
			return nil, err
		}
		results[id] = result
		return result, nil
	}
}

// storeError has a call made again if the bus failed to answer.
func storeError(err error) error {
	if errors.Is(err, event.ErrGone) || errors.Is(err, engine.ErrValueGone) {
		return err
	}
	return sinks.Unreachable(err)
}
