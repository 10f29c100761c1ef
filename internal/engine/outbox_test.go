package engine

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/ruleset"
)

type oneEvent struct{ *ruleset.Event }

func (o oneEvent) Get(context.Context, uint64) (*ruleset.Event, error) { return o.Event, nil }

func (oneEvent) Range(context.Context, uint64, uint64) iter.Seq2[bus.Event, error] { return nil }

// After a restore, the bus can hold what a run emitted while the journal says that it has yet to.
func TestEventStoredAheadOfItsStepIsNotSentAgain(t *testing.T) {
	set, err := ruleset.Parse("r.yaml", []byte("rules: [{name: r, on: a, steps: [emit: {tag: b}]}]"), ruleset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	trigger := ruleset.NewEvent(bus.Event{ID: "a", Tag: "a", Data: []byte("{}"), Seq: 1})
	e := New(Config{Rules: set, Now: time.Now, Clean: strings.TrimSpace, Event: func(uint64) (*ruleset.Event, error) { return trigger, nil }})
	e.Ingest(trigger)
	_, effects, _ := e.Flush()
	report := effects.Tasks[0].Do(t.Context(), &Env{Events: oneEvent{trigger}, URL: RunID.String, Now: time.Now})

	emitted := report.events[0]
	emitted.Seq = 2
	e.Ingest(ruleset.NewEvent(emitted))
	e.Report(report)
	if _, effects, _ = e.Flush(); len(effects.Events) != 0 || len(effects.Ended) != 1 || effects.Ended[0].Status != Succeeded {
		t.Errorf("want the run to succeed and send nothing, got %+v", effects)
	}
}
