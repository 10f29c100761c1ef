package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// This file hands a call to its sink.

// grace is how long the last call at a deadline may take.
const grace = time.Minute

func (x *execution) callSink(ctx context.Context, sink sinks.Sink, call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	if sink == nil {
		return sinks.Outcome{}, fmt.Errorf("nothing here carries out %s steps", x.step.Kind)
	}
	kind := sink.Kind()
	if kind.Unavailable != "" {
		x.report.Final = true
		return sinks.Outcome{}, errors.New(kind.Unavailable)
	}
	if kind.Shown {
		call.Args, _ = x.env.Scrubber.Value(map[string]any(call.Args)).(map[string]any)
		call.Run.Key = x.run.ShownKey()
	}
	call.Owners = x.owners(kind, call.Args)
	if err := x.loadEarlier(ctx, &call); err != nil {
		return sinks.Outcome{}, err
	}
	for _, ev := range awaited {
		handed := x.sinkEvent(ev.Event)
		handed.Verdict = x.verdicts[ev.Seq]
		call.Events = append(call.Events, handed)
		x.report.Handed = append(x.report.Handed, ev.Seq)
	}
	if limited, isLimited := sink.(sinks.Limited); isLimited {
		if err := x.awaitTurn(ctx, limited, &call); err != nil {
			return sinks.Outcome{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeAllowed(call))
	defer cancel()
	outcome, err := sink.Do(ctx, call)
	x.report.TimedOut = err != nil && ctx.Err() != nil
	return outcome, err
}

func (x *execution) owners(kind sinks.Kind, args sinks.Args) (owners map[string]string) {
	for _, key := range kind.Keys {
		stepID := args.String(key.Name)
		if key.Type != sinks.StepID || stepID == "" {
			continue
		}
		if owners == nil {
			owners = map[string]string{}
		}
		owners[stepID] = x.task.OwnerOf(stepID).String()
	}
	return owners
}

// loadEarlier gives a step that is being retried the result that it had failed with.
func (x *execution) loadEarlier(ctx context.Context, call *sinks.Call) error {
	earlier := x.run.EarlierTry(x.step)
	if earlier == nil || earlier.Nest != nil {
		return nil
	}
	loaded, err := LoadResult(ctx, x.env.Values, earlier)
	if err != nil {
		return err
	}
	call.Earlier = &sinks.Earlier{With: earlier.With, Result: loaded.Result, Links: loaded.Links}
	return nil
}

// awaitTurn waits until the sink has room, and moves the call's deadline by as long as that took.
func (x *execution) awaitTurn(ctx context.Context, sink sinks.Limited, call *sinks.Call) error {
	release, err := sink.Acquire(ctx, *call)
	if err != nil {
		return err
	}
	x.release = release
	if x.env.MayAct != nil && !x.env.MayAct(ctx) {
		return ctx.Err()
	}
	x.report.Began = x.now()
	x.report.Waited = x.report.Began.Sub(call.Now)
	call.Now = x.report.Began
	call.Deadline = call.Deadline.Add(x.report.Waited)
	return nil
}

func (x *execution) releaseTurn() {
	if x.release != nil {
		x.release()
	}
}

// timeAllowed is what is left until the deadline. A step that resumes gets at
// least grace, and the last try at a sink that never answered gets up to that.
func timeAllowed(call sinks.Call) time.Duration {
	left := call.Deadline.Sub(call.Now)
	switch {
	case call.State != nil:
		return max(left, grace)
	case left <= 0:
		return min(call.Timeout, grace)
	}
	return left
}

func (x *execution) sinkEvent(e event.Event) sinks.Event {
	return sinks.Event{
		Seq:    e.Seq,
		Tag:    e.Tag,
		Data:   e.Data,
		Time:   x.timeOf(e),
		Source: string(e.Source),
		Minion: e.Minion,
		Master: e.Master,
	}
}
