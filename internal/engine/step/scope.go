package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// loadScope fetches what the step's expressions may refer to. Results, and a
// group's earlier events, are fetched only when they are used.
func (x *execution) loadScope(ctx context.Context) error {
	outer := x.task.Outer
	events := x.run.Events
	if outer.Events != nil {
		events = outer.Events
	}
	last := len(events) - 1
	triggers, err := x.triggers(ctx, events[last:])
	if err != nil {
		return err
	}
	steps := finalSteps(outer.Steps, x.run.Steps)
	x.scope = &ruleset.Scope{
		Rule:       x.task.Rule,
		Triggers:   triggers,
		Earlier:    sync.OnceValues(func() ([]ruleset.Trigger, error) { return x.triggers(ctx, events[:last]) }),
		Run:        x.env.identify(x.run),
		Result:     x.resultReader(ctx, steps),
		Given:      x.given(),
		FailedStep: cmp.Or(x.run.FailedStep, outer.FailedStep),
		Failure:    cmp.Or(x.run.Failure, outer.Failure),
		Now:        x.step.Attempt.Began,
		Copies:     x.inheritedCopies(triggers[0].Event),
		Traces:     !x.step.Attempt.HasParked(),
	}
	for _, s := range steps {
		x.scope.Done = append(x.scope.Done, s.ID)
	}
	return nil
}

func finalSteps(lists ...[]engine.Step) (final []*engine.Step) {
	for _, steps := range lists {
		for i := range steps {
			if steps[i].Status.Final() {
				final = append(final, &steps[i])
			}
		}
	}
	return final
}

// given returns the values of the run, and of those around it, by name.
func (x *execution) given() map[string]json.RawMessage {
	name := x.task.Body().Binds
	if name == "" {
		return x.task.Outer.Values
	}
	values := map[string]json.RawMessage{}
	maps.Copy(values, x.task.Outer.Values)
	values[name] = x.run.Value
	return values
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

// resultReader returns the results of steps, and reads each at most once. Of two
// with the same id, the later is the nearer.
func (x *execution) resultReader(ctx context.Context, steps []*engine.Step) func(id string) (any, error) {
	results := map[string]any{}
	return func(id string) (any, error) {
		if result, isKnown := results[id]; isKnown {
			return result, nil
		}
		i := len(steps) - 1
		for i >= 0 && steps[i].ID != id {
			i--
		}
		if i < 0 {
			return nil, nil
		}
		if steps[i].Unresolved {
			return nil, ruleset.ErrUnresolved
		}
		s, err := LoadResult(ctx, x.env.Values, steps[i])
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
