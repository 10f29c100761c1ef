package reactor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/suggest"
)

// A Query picks runs. Its zero value picks all.
type Query struct {
	Rule   string
	Status string
	Event  string // an event's id
	// Results has the steps' results filled in, which may mean reading many events.
	Results bool
}

// Statuses lists the statuses that a run can have.
func Statuses() []string {
	return []string{"queued", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"}
}

// Runs yields the runs that have not ended, newest first, and then the others,
// the last to end first. It reads no further than its caller does.
func (r *Reactor) Runs(ctx context.Context, q Query) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		v := r.viewer()
		show := v.brief
		if q.Results {
			show = v.full
		}
		l := &listing{Reactor: r, viewer: v, seen: map[engine.RunID]bool{}, yield: func(run *engine.Run) error {
			view, err := show(ctx, run)
			if err == nil && !yield(view, nil) {
				return errEnough
			}
			return err
		}}
		if err := l.list(ctx, q); err != nil && !errors.Is(err, errEnough) {
			yield(Run{}, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more")

type listing struct {
	*Reactor
	viewer *viewer
	filter engine.Filter
	since  time.Time // no wanted run was filed before this
	seen   map[engine.RunID]bool
	yield  func(*engine.Run) error
}

// clockSkew allows for the instances of a cluster to disagree on the time.
const clockSkew = time.Minute

func (l *listing) list(ctx context.Context, q Query) error {
	l.filter = engine.Filter{Rule: q.Rule, Status: engine.Status(q.Status)}
	if q.Status != "" && !slices.Contains(Statuses(), q.Status) {
		return refusal(fmt.Sprintf("unknown status %q: %s", q.Status, suggest.Instead(q.Status, Statuses())))
	}
	if q.Event != "" {
		events, err := l.cfg.Bus.Find(ctx, q.Event)
		if err != nil {
			return err
		}
		event := events[0]
		// An event that has just been sent has no runs until it has been matched.
		if err := l.matched(ctx, event.Seq); err != nil {
			return err
		}
		l.filter.Events, l.since = [2]uint64{event.Seq, event.Seq}, event.Time.Add(-clockSkew)
	}
	if err := l.open(ctx); err != nil {
		return err
	}
	if q.Status == "" || l.filter.Status.Final() && l.filter.Status != engine.Failed {
		if err := l.filed(ctx); err != nil {
			return err
		}
	}
	if q.Status == "" || l.filter.Status == engine.Failed {
		return l.failed(ctx) // these outlive history
	}
	return nil
}

func (l *listing) offer(run *engine.Run) error {
	if l.seen[run.ID] || !l.filter.Picks(run) {
		return nil
	}
	l.seen[run.ID] = true
	return l.yield(run)
}

// pages grows the limit, since each page costs the owner a pass over all that it holds.
func pages(yield func(limit int) bool) {
	for limit := 128; yield(limit); limit = min(limit*4, 32<<10) {
		continue
	}
}

func (l *listing) open(ctx context.Context) error {
	filter := l.filter
	for limit := range pages {
		a, err := l.ask(ctx, question{Op: opRuns, Filter: filter, Limit: limit})
		if err != nil {
			return err
		}
		for _, run := range a.Runs {
			if err := l.offer(run); err != nil {
				return err
			}
			filter.Before = run.ID
		}
		if len(a.Runs) < limit {
			break
		}
	}
	return nil
}

func (l *listing) filed(ctx context.Context) error {
	// Looking for bytes first spares decoding most of what a filter would reject.
	var hints [][]byte
	if l.filter.Status != "" {
		hints = append(hints, fmt.Appendf(nil, `"status":%q`, l.filter.Status))
	}
	if l.filter.Rule != "" {
		name, _ := json.Marshal(l.filter.Rule) // a string always encodes
		hints = append(hints, append([]byte(`"rule":`), name...))
	}
	if span := l.filter.Events; span[1] != 0 && span[0] == span[1] {
		hints = append(hints, strconv.AppendUint([]byte(`"seq":`), span[0], 10))
	}
	for line, err := range lines(l.store.History.Backward(ctx, 0), l.since) {
		if err != nil {
			return err
		}
		if slices.ContainsFunc(hints, func(hint []byte) bool { return !bytes.Contains(line, hint) }) {
			continue
		}
		run, err := decodeRun(line)
		if err == nil {
			err = l.offer(run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) failed(ctx context.Context) error {
	var before engine.RunID
	for limit := range pages {
		a, err := l.ask(ctx, question{Op: opFailed, Filter: engine.Filter{Before: before}, Limit: limit})
		if err != nil {
			return err
		}
		for _, before = range a.IDs {
			if l.seen[before] || l.filter.Events[1] != 0 && before.Seq > l.filter.Events[1] {
				continue
			}
			run, err := l.viewer.find(ctx, before)
			if err == nil {
				err = l.offer(run)
			}
			if err != nil && !errors.Is(err, ErrNoRun) { // it failed after the open runs were listed
				return err
			}
		}
		if len(a.IDs) < limit {
			break
		}
	}
	return nil
}

// matched waits until the event at seq has been matched against the rules.
func (r *Reactor) matched(ctx context.Context, seq uint64) error {
	for {
		a, err := r.ask(ctx, question{Op: opStats})
		if err != nil || a.Stats.Cursor >= seq {
			return err
		}
		if !pause(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}
