package reactor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store/eventlog"
)

// Bounds on what Show gathers.
const (
	maxTraced  = 50_000 // events looked through for what a run caused
	traceAfter = 6 * time.Hour
	// maxPassedOver bounds the data of other events that is passed over after the run's end,
	// so that showing a run costs no more for each highstate that follows it.
	maxPassedOver = 128 << 20
	maxShown      = 200 // events of one step, triggers, and caused runs
)

// Show returns a run in full: its events, its results, the events of the jobs
// that it began, and the runs that those led to. All of that is held in memory,
// which Outline avoids.
func (r *Reactor) Show(ctx context.Context, id string) (Run, error) {
	o, err := r.Outline(ctx, id)
	if err != nil {
		return Run{}, err
	}
	return o.full(ctx)
}

// Outline is Show, but reads no result.
func (r *Reactor) Outline(ctx context.Context, id string) (Outline, error) {
	v := r.viewer()
	run, err := r.find(ctx, v, id)
	if err != nil {
		return Outline{}, err
	}
	o, err := v.outline(ctx, run)
	if err != nil {
		return Outline{}, err
	}
	o.Triggers, err = v.triggers(ctx, run)
	if err != nil {
		return Outline{}, err
	}
	caused, err := r.trace(ctx, run, &o.Run)
	if err != nil || len(caused) == 0 {
		return o, err
	}
	o.Caused, err = r.causedRuns(ctx, o.ID, caused)
	return o, err
}

func (r *Reactor) find(ctx context.Context, v *viewer, text string) (*engine.Run, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	open, err := r.findOpen(ctx, id)
	if err != nil || open != nil {
		return open, err
	}
	return v.filed.Find(ctx, id)
}

// triggers returns the newest of a run's events that are still stored.
func (v *viewer) triggers(ctx context.Context, run *engine.Run) ([]bus.Event, error) {
	var events []bus.Event
	for _, ref := range run.Events[max(len(run.Events)-maxShown, 0):] {
		event, err := v.events.Get(ctx, ref.Seq)
		if errors.Is(err, bus.ErrGone) {
			continue
		}
		if err != nil {
			return nil, err
		}
		events = append(events, event.Masked())
	}
	return events, nil
}

// trace puts the events of each step's jobs in view, without their data, and returns
// the sequence numbers of all events that the run caused.
func (r *Reactor) trace(ctx context.Context, run *engine.Run, view *Run) (caused []uint64, err error) {
	stepOfJob := map[string]*Step{}
	for i, s := range shownSteps(run) {
		for _, job := range s.Jobs {
			stepOfJob[job] = &view.Steps[i]
		}
	}
	first := run.ID.Seq + 1
	if len(run.Steps) > 0 {
		first = max(first, run.Steps[0].Cursor+1)
	}
	last, err := r.cfg.Bus.Last(ctx)
	if err != nil {
		return nil, err
	}
	passedOver := 0
	for stored, err := range eventlog.New(r.store).Range(ctx, first, min(last, first+maxTraced)) {
		if err != nil {
			return nil, err
		}
		event := stored.Envelope
		isAfterEnd := !run.Ended.IsZero() && event.Time.After(run.Ended)
		isFarEnough := passedOver > maxPassedOver || event.Time.Sub(run.Ended) > traceAfter
		if isAfterEnd && isFarEnough {
			break
		}
		step := stepOfJob[event.ID]
		if step == nil && len(event.Jobs) > 0 {
			step = stepOfJob[event.Jobs[0]] // the other names may be shared with other runs
		}
		if step != nil && len(step.Events) < maxShown {
			step.Events = append(step.Events, event)
		}
		namesRun := event.Cause != nil && event.Cause.Run == view.ID
		if step != nil || namesRun {
			caused = append(caused, event.Seq)
		} else if isAfterEnd {
			passedOver += stored.Size()
		}
	}
	return caused, nil
}

// causedRuns shows the runs of the events at seqs. It asks the engine before it
// reads history, so that a run which is filed in between is not missed.
func (r *Reactor) causedRuns(ctx context.Context, cause string, seqs []uint64) ([]Run, error) {
	open, err := r.ask(ctx, question{Op: opRuns, Filter: engine.Filter{Cause: cause}, Limit: maxShown})
	if err != nil {
		return nil, err
	}
	runs := map[engine.RunID]*engine.Run{}
	for _, run := range open.Runs {
		runs[run.ID] = run
	}
	v := r.viewer()
	for _, seq := range seqs {
		if err := v.addFiledRuns(ctx, seq, runs); err != nil {
			return nil, err
		}
	}
	return showInOrder(ctx, slices.Collect(maps.Values(runs)), v.brief)
}

func (v *viewer) addFiledRuns(ctx context.Context, seq uint64, runs map[engine.RunID]*engine.Run) error {
	ids, err := v.filed.RunsOf(ctx, seq)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if runs[id] != nil || len(runs) >= maxShown {
			continue
		}
		runs[id], err = v.filed.Find(ctx, id)
		if err != nil {
			return err
		}
	}
	return nil
}

// showInOrder shows runs, oldest first.
func showInOrder[T any](ctx context.Context, runs []*engine.Run, show func(context.Context, *engine.Run) (T, error)) ([]T, error) {
	slices.SortFunc(runs, func(a, b *engine.Run) int { return a.ID.Compare(b.ID) })
	views := make([]T, 0, len(runs))
	for _, run := range runs {
		view, err := show(ctx, run)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}
