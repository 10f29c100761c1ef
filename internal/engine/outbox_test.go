package engine_test

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

type oneEvent struct{ *ruleset.Event }

func (o oneEvent) Get(context.Context, uint64) (*ruleset.Event, error) { return o.Event, nil }

func (oneEvent) Range(context.Context, uint64, uint64) iter.Seq2[event.Stored, error] { return nil }

func (o oneEvent) Stored(context.Context, uint64) (event.Stored, error) {
	return event.AsStored(o.Event.Event), nil
}

// After a restore, the bus can hold what a run emitted while the journal says that it has yet to.
func TestEventStoredAheadOfItsStepIsNotSentAgain(t *testing.T) {
	set, err := ruleset.Parse("r.yaml", []byte("rules: [{name: r, on: a, steps: [emit: {tag: b}]}]"), ruleset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	trigger := ruleset.NewEvent(bus.Event{ID: "a", Tag: "a", Data: []byte("{}"), Seq: 1})
	e := engine.New(engine.Config{Rules: set, Now: time.Now, Clean: strings.TrimSpace})
	e.Ingest(trigger)
	e.Dispatch()
	_, effects := e.Flush()
	env := &step.Env{Events: oneEvent{trigger}, URL: engine.RunID.String, Now: time.Now}
	report := env.Do(t.Context(), effects.Tasks[0])

	emitted := report.Emitted[0]
	emitted.Seq = 2
	e.Ingest(ruleset.NewEvent(emitted))
	e.Report(report)
	if _, effects = e.Flush(); len(effects.Events) != 0 || len(effects.Ended) != 1 || effects.Ended[0].Status != engine.Succeeded {
		t.Errorf("want the run to succeed and send nothing, got %+v", effects)
	}
}
