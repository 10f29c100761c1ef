package reactor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
)

// Wait returns the runs of the events with these ids, oldest first, once they have all ended.
func (r *Reactor) Wait(ctx context.Context, eventIDs ...string) ([]Run, error) {
	outlines, err := r.WaitOutlines(ctx, eventIDs...)
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(outlines))
	for i, o := range outlines {
		runs[i], err = o.full(ctx)
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// WaitOutlines is Wait, but reads no result.
func (r *Reactor) WaitOutlines(ctx context.Context, eventIDs ...string) ([]Outline, error) {
	events, err := r.cfg.Bus.Find(ctx, eventIDs...)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	if err := r.awaitMatched(ctx, events[len(events)-1].Seq); err != nil {
		return nil, err
	}
	for range poll.Attempts(ctx) {
		runs, err := r.endedRuns(ctx, events)
		if errors.Is(err, errStillOpen) {
			continue
		}
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		return showInOrder(ctx, runs, r.viewer().outline)
	}
	return nil, ctx.Err()
}

var poll = retry.Policy{Pause: 10 * time.Millisecond, MaxPause: 500 * time.Millisecond}

var errStillOpen = errors.New("a run has not ended")

// endedRuns returns the runs of events, which are in order, or else errStillOpen.
func (r *Reactor) endedRuns(ctx context.Context, events []bus.Event) ([]*engine.Run, error) {
	wanted := map[uint64]bool{}
	for _, event := range events {
		wanted[event.Seq] = true
	}
	isWanted := func(ref engine.Ref) bool { return wanted[ref.Seq] }

	var runs []*engine.Run
	l := r.newListing(func(run *engine.Run) error {
		if !slices.ContainsFunc(run.Events, isWanted) {
			return nil
		}
		if !run.Status.Final() {
			return errStillOpen
		}
		runs = append(runs, run)
		return nil
	})
	l.onlyRunsOf(events[0], events[len(events)-1])
	if err := l.listOpen(ctx); err != nil {
		return nil, err
	}
	if err := l.listFiled(ctx); err != nil {
		return nil, err
	}
	return runs, nil
}

// awaitMatched waits until the event at seq has been matched against the rules.
func (r *Reactor) awaitMatched(ctx context.Context, seq uint64) error {
	for range poll.Attempts(ctx) {
		a, err := r.ask(ctx, question{Op: opStats})
		if err != nil || a.Stats.Cursor >= seq {
			return err
		}
	}
	return ctx.Err()
}
