package reactor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
)

// Wait returns the runs of the events with these ids, oldest first, once they have all ended.
func (r *Reactor) Wait(ctx context.Context, eventIDs ...string) ([]Run, error) {
	events, err := r.cfg.Bus.Find(ctx, eventIDs...)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	first, last := events[0], events[len(events)-1]
	if err := r.matched(ctx, last.Seq); err != nil {
		return nil, err
	}
	wanted := map[uint64]bool{}
	for _, event := range events {
		wanted[event.Seq] = true
	}
	for wait := 10 * time.Millisecond; ; wait = min(wait*3/2, time.Second) {
		var runs []*engine.Run
		l := &listing{Reactor: r, seen: map[engine.RunID]bool{}, since: first.Time.Add(-clockSkew)}
		l.filter.Events = [2]uint64{first.Seq, last.Seq}
		l.yield = func(run *engine.Run) error {
			if !slices.ContainsFunc(run.Events, func(ref engine.Ref) bool { return wanted[ref.Seq] }) {
				return nil
			}
			if runs = append(runs, run); !run.Status.Final() {
				return errEnough
			}
			return nil
		}
		err := l.open(ctx)
		if err == nil {
			err = l.filed(ctx)
		}
		if err == nil {
			return r.showAll(ctx, runs)
		}
		if !errors.Is(err, errEnough) || !pause(ctx, wait) {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
}

func (r *Reactor) showAll(ctx context.Context, runs []*engine.Run) (views []Run, err error) {
	slices.SortFunc(runs, func(a, b *engine.Run) int { return a.ID.Compare(b.ID) })
	v := r.viewer()
	views = make([]Run, len(runs))
	for i, run := range runs {
		if views[i], err = v.full(ctx, run); err != nil {
			return nil, err
		}
	}
	return views, nil
}
