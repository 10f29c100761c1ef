package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// loadScope fetches what the step's expressions may refer to. Results are
// fetched only when one is used.
func (x *execution) loadScope(ctx context.Context) error {
	run := x.Run
	x.scope = &ruleset.Scope{
		Rule: x.rule, Run: x.identity(x.env), FailedStep: run.FailedStep, Failure: run.Failure, Now: x.step.Attempt.Began,
	}
	for _, ref := range run.Events {
		event, err := x.env.Events.Get(ctx, ref.Seq)
		if err != nil {
			return storeError(err)
		}
		if event.Cause == nil && run.Cause != nil && len(run.Events) == 1 {
			withCause := event.Event // the bus does not hold a cause that the engine worked out
			withCause.Cause = run.Cause
			event = ruleset.NewEvent(withCause)
		}
		x.scope.Triggers = append(x.scope.Triggers, ruleset.Trigger{Event: event, Item: ref.Item})
	}
	for _, s := range run.Steps {
		if s.Status.Final() {
			x.scope.Done = append(x.scope.Done, s.ID)
		}
	}
	results := map[string]any{}
	x.scope.Result = func(id string) (_ any, err error) {
		i := run.stepIndex(id)
		if _, known := results[id]; known || i < 0 {
			return results[id], nil
		}
		if run.Steps[i].Unresolved {
			return nil, ruleset.ErrUnresolved
		}
		results[id], err = Result(ctx, x.env.Events, &run.Steps[i])
		return results[id], err
	}
	return nil
}

// storeError has a call made again if the bus failed to answer.
func storeError(err error) error {
	if errors.Is(err, bus.ErrGone) {
		return err
	}
	return sinks.Unreachable(err)
}

// Result returns a step's result with its links filled in.
func Result(ctx context.Context, events Events, s *Step) (any, error) {
	if s.Result == nil {
		return nil, nil
	}
	result, err := value.Decode(s.Result)
	if err != nil {
		return nil, err
	}
	for _, link := range s.Links {
		event, err := events.Get(ctx, link.Seq)
		if errors.Is(err, bus.ErrGone) {
			continue
		} else if err != nil {
			return nil, storeError(err)
		}
		if len(link.Path) == 0 {
			return event.Names(), nil
		}
		parent, _ := result.(map[string]any)
		for _, key := range link.Path[:len(link.Path)-1] {
			parent, _ = parent[key].(map[string]any)
		}
		if parent != nil {
			parent[link.Path[len(link.Path)-1]] = event.Fields()[link.Field]
		}
	}
	return result, nil
}

// awaited fetches the events that the step has been waiting for.
func (x *execution) awaited(ctx context.Context) ([]*ruleset.Event, error) {
	a := x.step.Attempt
	var events []*ruleset.Event
	if a.Unseen[1] > 0 {
		for event, err := range x.env.Events.Range(ctx, a.Unseen[0], a.Unseen[1]) {
			if err != nil {
				return nil, storeError(err)
			}
			wanted := func(await sinks.Await) bool { return awaits(await, event.Tag, event.Minion) }
			if !event.Reserved && slices.ContainsFunc(a.Await, wanted) && !slices.Contains(a.Matches, event.Seq) {
				events = append(events, ruleset.NewEvent(event))
			}
		}
	}
	for _, seq := range a.Matches {
		event, err := x.env.Events.Get(ctx, seq)
		if errors.Is(err, bus.ErrGone) {
			continue // looking back reaches no further than retention
		} else if err != nil {
			return nil, storeError(err)
		}
		events = append(events, event)
	}
	slices.SortFunc(events, func(a, b *ruleset.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, nil
}
