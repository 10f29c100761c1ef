package step

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// isBuiltin reports whether a kind of step needs the engine's own knowledge, and so has no sink.
func isBuiltin(kind string) bool {
	switch kind {
	case ruleset.KindEmit, ruleset.KindWait, ruleset.KindSleep, ruleset.KindApprove, ruleset.KindResult:
		return true
	}
	return false
}

// noState is the state of a parked step that has nothing to remember.
var noState = json.RawMessage("{}")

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
	tag := x.env.Scrubber.Text(call.Args.String("tag"))
	ev, err := event.New(event.SourceNatron, tag, x.env.Scrubber.JSON(data))
	if err != nil {
		return sinks.Outcome{}, err
	}
	ev.ID = call.Key
	ev.Cause = x.run.AsCause()
	ev.Minion = x.run.Minion
	ev.Reserved = event.IsOwn(ev.Tag) // a rule may not pose as the engine; the bus bars the other tags
	x.report.Emitted = []event.Event{event.WithCopies(ev, x.copies())}
	return sinks.Outcome{Result: map[string]any{"id": ev.ID}}, nil
}

func sleep(call sinks.Call, began time.Time) sinks.Outcome {
	end := began.Add(call.Args.Duration("duration"))
	if call.Now.Before(end) {
		return sinks.Outcome{Park: &sinks.Park{State: noState, Deadline: end}}
	}
	return sinks.Outcome{}
}
