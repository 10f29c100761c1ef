package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// builtin carries out a kind of step that needs the engine's own knowledge.
func (x *execution) builtin(ctx context.Context, call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	switch x.step.Kind {
	case ruleset.KindEmit:
		return x.emit(ctx, call, awaited)
	case ruleset.KindWait:
		return x.wait(call, awaited)
	case ruleset.KindSleep:
		return sleep(call, x.step.Attempt.Began), nil
	}
	return approve(call)
}

func isBuiltin(kind string) bool {
	return kind == ruleset.KindEmit || kind == ruleset.KindWait || kind == ruleset.KindSleep || kind == ruleset.KindApprove
}

// parked is the state of a step that has nothing to remember.
var parked = json.RawMessage("{}")

func (x *execution) emit(ctx context.Context, call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	if call.Args.Bool("salt") {
		if x.env.Relay == nil {
			return sinks.Outcome{}, errors.New("salt: true needs a master: set salt.config")
		}
		return x.callSink(ctx, x.env.Relay, call, awaited)
	}
	data, err := value.Encode(call.Args["data"])
	if err != nil {
		return sinks.Outcome{}, err
	}
	event, err := bus.NewEvent(bus.SourceNatron, x.env.Scrubber.Text(call.Args.String("tag")), x.env.Scrubber.JSON(data))
	if err != nil {
		return sinks.Outcome{}, err
	}
	event.ID, event.Cause, event.Minion = call.Key, x.Run.asCause(), x.Run.Minion
	event.Reserved = strings.HasPrefix(event.Tag, "natron/") || strings.HasPrefix(event.Tag, "webhook/")
	x.report.events = []bus.Event{event}
	return sinks.Outcome{Result: map[string]any{"id": event.ID}}, nil
}

// waitBegins returns where and when the step before this one began, since the
// event that a wait is for is often the answer to that step.
func (x *execution) waitBegins() (place uint64, at time.Time) {
	if len(x.step.Links) > 0 {
		return x.step.Links[0].Seq, time.Time{} // expect refused that event in the last attempt
	}
	for _, s := range slices.Backward(x.Run.Steps[:x.Run.stepIndex(x.step.ID)]) {
		if s.Kind == ruleset.KindWait && len(s.Links) > 0 {
			return s.Links[0].Seq, time.Time{} // two waits in a row are for two events
		}
		if s.Status != Skipped {
			return s.Place, s.Started
		}
	}
	return x.Run.Events[len(x.Run.Events)-1].Seq, time.Time{}
}

func (x *execution) wait(call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	place, since := x.waitBegins()
	for _, event := range awaited {
		if event.Time.Before(since) || event.Time.After(call.Deadline) {
			continue
		}
		accepted, err := x.def.Accepts(x.scope, event)
		if accepted || errors.Is(err, ruleset.ErrUnresolved) {
			return sinks.Outcome{Result: map[string]any{"id": event.ID, "tag": event.Tag}, Links: []sinks.Link{{Seq: event.Seq}}}, nil
		}
		if err != nil {
			return sinks.Outcome{}, fmt.Errorf("on event %s: %w", event.ID, err)
		}
	}
	patterns, isList := call.Args["on"].([]any)
	if !isList {
		patterns = []any{call.Args["on"]}
	}
	if call.State == nil {
		x.report.seen = place
	} else if !x.clock.Before(call.Deadline) {
		return sinks.Outcome{}, fmt.Errorf("no fitting event on %s came within %s", strings.Trim(fmt.Sprint(patterns), "[]"), duration.Format(call.Timeout))
	}
	park := &sinks.Park{State: parked}
	for _, pattern := range patterns {
		park.Await = append(park.Await, sinks.Await{Tag: fmt.Sprint(pattern), Minion: x.def.AwaitedMinion(x.scope)})
	}
	return sinks.Outcome{Park: park}, nil
}

func sleep(call sinks.Call, began time.Time) sinks.Outcome {
	if end := began.Add(call.Args.Duration("duration")); call.Now.Before(end) {
		return sinks.Outcome{Park: &sinks.Park{State: parked, Deadline: end}}
	}
	return sinks.Outcome{}
}

// A decision is the state of an approve step. It is stored.
type decision struct {
	By       string `json:"by"`
	Approved bool   `json:"approved"`
}

func approve(call sinks.Call) (sinks.Outcome, error) {
	if call.State == nil {
		return sinks.Outcome{Park: &sinks.Park{State: parked}}, nil
	}
	var d decision
	if err := json.Unmarshal(call.State, &d); err != nil {
		return sinks.Outcome{}, err
	}
	if d.By == "" {
		return sinks.Outcome{}, fmt.Errorf("nobody approved within %s", duration.Format(call.Timeout))
	}
	outcome := sinks.Outcome{Result: map[string]any{"by": d.By}}
	if !d.Approved {
		return outcome, errors.New("denied by " + d.By)
	}
	return outcome, nil
}
