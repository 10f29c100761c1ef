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

// Brief returns a run as Runs lists it, without results, but with the part of a call
// that is under way. It reads none of the events that followed, and so is cheap enough
// to ask again and again.
func (r *Reactor) Brief(ctx context.Context, id string) (Run, error) {
	parsed, err := parseID(id)
	if err != nil {
		return Run{}, err
	}
	v := r.viewer()
	run, err := v.find(ctx, engine.Filter{ID: parsed, WithoutParts: true})
	if err != nil {
		return Run{}, err
	}
	view, err := v.brief(ctx, run)
	if err != nil {
		return Run{}, err
	}
	return view, v.followCall(ctx, run.ID, view.Steps)
}

// Outline is Show, but reads no result.
func (r *Reactor) Outline(ctx context.Context, id string) (Outline, error) {
	parsed, err := parseID(id)
	if err != nil {
		return Outline{}, err
	}
	v := r.viewer()
	run, err := v.find(ctx, engine.Filter{ID: parsed})
	if err != nil {
		return Outline{}, err
	}
	o, err := v.outline(ctx, run)
	if err != nil {
		return Outline{}, err
	}
	addParts(&o.Run, run)
	o.Triggers, err = v.triggers(ctx, run)
	if err != nil {
		return Outline{}, err
	}
	caused, err := r.trace(ctx, run, &o.Run)
	if err != nil || len(caused.own)+len(caused.ofChildren) == 0 {
		return o, err
	}
	o.Caused, err = r.causedRuns(ctx, run.ID, caused)
	return o, err
}

// find returns the run with the filter's ID.
func (v *viewer) find(ctx context.Context, filter engine.Filter) (*engine.Run, error) {
	open, err := v.reactor.findOpen(ctx, filter)
	if err != nil || open != nil {
		return open, err
	}
	return v.filed.Find(ctx, filter.ID)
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

// causedEvents are sequence numbers, in order.
type causedEvents struct {
	own []uint64
	// ofChildren may hold others too, since only a child's record names its jobs.
	ofChildren []uint64
}

// trace puts the events of each step's jobs in view, without their data, and returns
// all events that the run caused.
func (r *Reactor) trace(ctx context.Context, run *engine.Run, view *Run) (caused causedEvents, err error) {
	hasChildren := len(nestsOf(run)) > 0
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
		return caused, err
	}
	passedOver := 0
	for stored, err := range eventlog.New(r.store).Range(ctx, first, min(last, first+maxTraced)) {
		if err != nil {
			return caused, err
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
			step.Events = append(step.Events, event.Masked())
		}
		namesRun := event.Cause != nil && event.Cause.Run == view.ID
		if step != nil || namesRun {
			caused.own = append(caused.own, event.Seq)
			continue
		}
		if hasChildren && (len(event.Jobs) > 0 || engine.IsCausedWithin(event.Cause, view.ID)) {
			caused.ofChildren = append(caused.ofChildren, event.Seq)
		}
		if isAfterEnd {
			passedOver += stored.Size()
		}
	}
	return caused, nil
}

// causedRuns shows the runs of the caused events. It asks the engine before it
// reads history, so that a run which is filed in between is not missed.
func (r *Reactor) causedRuns(ctx context.Context, cause engine.RunID, caused causedEvents) ([]Run, error) {
	open, err := r.ask(ctx, question{Op: opRuns, Filter: engine.Filter{Cause: cause.String()}, Limit: maxShown})
	if err != nil {
		return nil, err
	}
	runs := map[engine.RunID]*engine.Run{}
	for _, run := range open.Runs {
		runs[run.ID] = run
	}
	v := r.viewer()
	for _, seq := range caused.own {
		ids, err := v.filed.RunsOf(ctx, seq)
		if err != nil {
			return nil, err
		}
		if err := v.addFiledRuns(ctx, ids, runs); err != nil {
			return nil, err
		}
	}
	ids, err := v.filed.CausedBelow(ctx, cause, caused.ofChildren)
	if err != nil {
		return nil, err
	}
	if err := v.addFiledRuns(ctx, ids, runs); err != nil {
		return nil, err
	}
	return showInOrder(ctx, slices.Collect(maps.Values(runs)), v.brief)
}

func (v *viewer) addFiledRuns(ctx context.Context, ids []engine.RunID, runs map[engine.RunID]*engine.Run) error {
	for _, id := range ids {
		if runs[id] != nil || len(runs) >= maxShown {
			continue
		}
		run, err := v.filed.Find(ctx, id)
		if err != nil {
			return err
		}
		runs[id] = run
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
