package reactor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
)

// Bounds on what Show gathers.
const (
	maxTraced  = 50_000 // events looked through for what a run caused
	traceAfter = 6 * time.Hour
	maxShown   = 200 // events of one step, triggers, and caused runs
)

// Show returns a run in full: its events, its results, the events of the jobs
// that it began, and the runs that those led to.
func (r *Reactor) Show(ctx context.Context, id string) (Run, error) {
	v := r.viewer()
	run, err := r.find(ctx, v, id)
	if err != nil {
		return Run{}, err
	}
	view, err := v.full(ctx, run)
	if err != nil {
		return view, err
	}
	for _, ref := range run.Events[max(len(run.Events)-maxShown, 0):] {
		event, err := v.events.Get(ctx, ref.Seq)
		if err == nil {
			view.Triggers = append(view.Triggers, event.Masked())
		} else if !errors.Is(err, bus.ErrGone) {
			return view, err
		}
	}
	caused, err := r.trace(ctx, run, &view)
	if err == nil && len(caused) > 0 {
		view.Caused, err = r.causedRuns(ctx, v, view.ID, caused)
	}
	return view, err
}

func (r *Reactor) find(ctx context.Context, v *viewer, text string) (*engine.Run, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	a, err := r.ask(ctx, question{Op: opRuns, Filter: engine.Filter{ID: id}, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(a.Runs) == 1 {
		return a.Runs[0], nil
	}
	return v.find(ctx, id)
}

// trace puts the events of each step's jobs in view, and returns the places of
// all events that the run caused.
func (r *Reactor) trace(ctx context.Context, run *engine.Run, view *Run) (caused []uint64, err error) {
	stepOf := map[string]*Step{}
	for i := range view.Steps {
		for _, job := range recordOf(run, view.Steps[i]).Jobs {
			stepOf[job] = &view.Steps[i]
		}
	}
	first := run.ID.Seq + 1
	if len(run.Steps) > 0 {
		first = max(first, run.Steps[0].Place+1)
	}
	last, err := r.cfg.Bus.Last(ctx)
	if err != nil {
		return nil, err
	}
	for event, err := range r.cfg.Bus.Range(ctx, first, min(last, first+maxTraced)) {
		if err != nil {
			return nil, err
		}
		if !run.Ended.IsZero() && event.Time.Sub(run.Ended) > traceAfter {
			break
		}
		step := stepOf[event.ID]
		if len(event.Jobs) > 0 && step == nil {
			step = stepOf[event.Jobs[0]] // the other names may be shared with other runs
		}
		if step != nil && len(step.Events) < maxShown {
			step.Events = append(step.Events, event.Masked())
		}
		if step != nil || event.Cause != nil && event.Cause.Run == view.ID {
			caused = append(caused, event.Seq)
		}
	}
	return caused, nil
}

func (r *Reactor) causedRuns(ctx context.Context, v *viewer, id string, seqs []uint64) ([]Run, error) {
	open, err := r.ask(ctx, question{Op: opRuns, Filter: engine.Filter{Cause: id}, Limit: maxShown})
	if err != nil {
		return nil, err
	}
	runs := open.Runs
	v.topic = "" // a run may have been filed since history was last read
	for _, seq := range seqs {
		if err := v.load(ctx, seq); err != nil {
			return nil, err
		}
		for filed := range v.runs {
			if filed.Seq != seq || len(runs) >= maxShown || slices.ContainsFunc(runs, func(run *engine.Run) bool { return run.ID == filed }) {
				continue
			}
			run, err := v.find(ctx, filed)
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b *engine.Run) int { return a.ID.Compare(b.ID) })
	views := make([]Run, len(runs))
	for i, run := range runs {
		if views[i], err = v.brief(ctx, run); err != nil {
			return nil, err
		}
	}
	return views, nil
}
