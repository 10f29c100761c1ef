package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/value"
)

// An Outline is a run whose steps have no Result yet, and whose steps' Events have
// no Data. Those can be as large as all of a fleet's returns, so its methods read them on request.
type Outline struct {
	Run
	// Cursor, in a list, is the After of a Query for the runs that follow this one.
	Cursor string `json:"-"`

	record *engine.Run
	viewer *viewer
}

func (v *viewer) outline(ctx context.Context, run *engine.Run) (Outline, error) {
	view, err := v.brief(ctx, run)
	return Outline{Run: view, record: run, viewer: v}, err
}

// maskedData returns an event's data for display; null if it has been dropped meanwhile.
func (v *viewer) maskedData(ctx context.Context, seq uint64) (json.RawMessage, error) {
	stored, err := v.events.Stored(ctx, seq)
	if errors.Is(err, bus.ErrGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	event, err := stored.Open()
	return event.Masked().Data, err
}

// full returns the run with all that the outline lacks.
func (o Outline) full(ctx context.Context) (Run, error) {
	run, err := o.withEarlierResults(ctx)
	if err != nil {
		return Run{}, err
	}
	for i, s := range shownSteps(o.record) {
		if err := o.viewer.fill(ctx, &run.Steps[i], s); err != nil {
			return Run{}, err
		}
	}
	return run, nil
}

func (v *viewer) fill(ctx context.Context, view *Step, s *engine.Step) error {
	result, err := v.result(ctx, s)
	if err != nil {
		return err
	}
	view.Result, err = value.Encode(s.Copies.Mask(result))
	if err != nil {
		return err
	}
	view.Events = slices.Clone(view.Events)
	for i, event := range view.Events {
		view.Events[i].Data, err = v.maskedData(ctx, event.Seq)
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteJSON writes the run in full as one line of JSON, holding one return at a
// time. An error may come after a part has been written.
func (o Outline) WriteJSON(ctx context.Context, w io.Writer) error {
	run, err := o.withEarlierResults(ctx)
	if err != nil {
		return err
	}
	steps := make([]any, len(o.Steps))
	for i, s := range shownSteps(o.record) {
		steps[i], err = o.viewer.lazyStep(ctx, run.Steps[i], s)
		if err != nil {
			return err
		}
	}
	run.Steps = nil
	document, err := withMembers(run, map[string]any{"steps": steps})
	if err != nil {
		return err
	}
	return value.WriteLine(w, document)
}

// lazyStep is fill for WriteJSON.
func (v *viewer) lazyStep(ctx context.Context, view Step, s *engine.Step) (value.Map, error) {
	events := make([]any, len(view.Events))
	for i, event := range view.Events {
		data := value.NewLazy(func() (any, int, error) {
			data, err := v.maskedData(ctx, event.Seq)
			return data, len(data), err
		})
		var err error
		events[i], err = withMembers(event, map[string]any{"data": data})
		if err != nil {
			return nil, err
		}
	}
	result := value.NewLazy(func() (any, int, error) {
		result, err := v.result(ctx, s)
		return s.Copies.Mask(result), 0, err
	})
	return withMembers(view, map[string]any{"result": result, "events": events})
}

// withMembers returns the JSON object that v encodes as, with some of its members replaced.
func withMembers(v any, replacements map[string]any) (value.Map, error) {
	text, err := value.Encode(v)
	if err != nil {
		return nil, err
	}
	var object value.Map
	for key, member := range value.Members(text) {
		replacement, isReplaced := replacements[string(key)]
		if !isReplaced {
			replacement = json.RawMessage(member)
		}
		object = append(object, value.Pair{Key: string(key), Value: replacement})
	}
	return object, nil
}
