package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// A Run is one rule reacting to one event, or to one group of them. It is for
// people to see, so credentials in it are masked.
type Run struct {
	ID   string `json:"id"`
	Rule string `json:"rule"`
	Key  string `json:"key"`
	// Status is queued, running, waiting, succeeded, failed, skipped or cancelled.
	Status string   `json:"status"`
	Reason string   `json:"reason"`
	Events []string `json:"events"` // ids
	// Steps are those that have been reached.
	Steps []Step `json:"steps"`

	// Tag, Minion and Created are those of the last event.
	Tag     string     `json:"tag"`
	Minion  string     `json:"minion"`
	Cause   *bus.Cause `json:"cause"`
	Created time.Time  `json:"created,omitzero"`
	Started time.Time  `json:"started,omitzero"`
	Ended   time.Time  `json:"ended,omitzero"`

	// Triggers and Caused are set by Show only: the run's events, and the runs that it led to.
	Triggers []bus.Event `json:"triggers,omitempty"`
	Caused   []Run       `json:"caused,omitempty"`
}

// Over reports whether the run has ended.
func (r Run) Over() bool { return engine.Status(r.Status).Final() }

// A Step is the record of one step of a Run.
type Step struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Status   string `json:"status"` // as for a run
	Attempts int    `json:"attempts"`
	// Error is why the step failed or, while it waits, why its last call did.
	Error  string          `json:"error"`
	Result json.RawMessage `json:"result"`
	With   json.RawMessage `json:"with,omitempty"` // its keys, filled in
	// Rehearsed says that the step was recorded, and not carried out.
	Rehearsed bool `json:"rehearsed,omitempty"`
	// Delivery is pending, delivered or failed, for a step that queues its work.
	// DeliveryError is why that is delayed or has failed.
	Delivery      string `json:"delivery,omitempty"`
	DeliveryError string `json:"delivery_error,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Wake is when a waiting step next resumes, if no event comes first.
	Wake time.Time `json:"wake,omitzero"`

	// Events is set by Show only: those of the jobs that the step began.
	Events []bus.Event `json:"events,omitempty"`
}

// outline shows a run without its results.
func outline(run *engine.Run) Run {
	view := Run{
		ID: run.ID.String(), Rule: run.Rule, Key: run.Key, Status: string(run.Status), Reason: run.Reason, Steps: []Step{},
		Tag: run.Tag, Minion: run.Minion, Cause: run.Cause, Created: run.Created, Started: run.Started, Ended: run.Ended,
	}
	for _, ref := range run.Events {
		view.Events = append(view.Events, ref.ID)
	}
	for _, s := range run.Steps {
		if s.Kind == ruleset.KindRender && s.Status == engine.Succeeded {
			continue // the reactions that follow say it all
		}
		step := Step{
			ID: s.ID, Kind: s.Kind, Status: string(s.Status), Attempts: s.Attempts, Error: s.Error, With: s.With,
			Rehearsed: s.Unresolved, Started: s.Started, Ended: s.Ended, Wake: s.Wake,
		}
		if s.Delivery != nil {
			step.Delivery, step.DeliveryError = s.Delivery.State, s.Delivery.Error
		}
		view.Steps = append(view.Steps, step)
	}
	return view
}

// A viewer completes runs from the bus.
type viewer struct {
	events *eventCache
	archive
}

func (r *Reactor) viewer() *viewer {
	return &viewer{&eventCache{bus: r.cfg.Bus}, archive{store: r.store}}
}

// brief shows a run without its results. A queued one has yet to read its event.
func (v *viewer) brief(ctx context.Context, run *engine.Run) (Run, error) {
	if last := &run.Events[len(run.Events)-1]; run.Created.IsZero() {
		event, err := v.events.Get(ctx, last.Seq)
		if err == nil {
			last.ID, run.Tag, run.Minion, run.Created = event.ID, event.Tag, event.Minion, event.Time
		} else if !errors.Is(err, bus.ErrGone) {
			return Run{}, err
		}
	}
	return outline(run), nil
}

func (v *viewer) full(ctx context.Context, run *engine.Run) (Run, error) {
	view, err := v.brief(ctx, run)
	if err != nil {
		return view, err
	}
	for i := range view.Steps {
		result, err := engine.Result(ctx, v.events, recordOf(run, view.Steps[i]))
		if err == nil {
			view.Steps[i].Result, err = value.Encode(mask.Value(result))
		}
		if err != nil {
			return view, err
		}
	}
	return view, nil
}

func recordOf(run *engine.Run, step Step) *engine.Step {
	for i, s := range run.Steps {
		if s.ID == step.ID && s.Kind == step.Kind {
			return &run.Steps[i]
		}
	}
	return nil
}
