package reactor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/suggest"
)

// A Query picks runs. Its zero value picks all.
type Query struct {
	Rule   string
	Status string
	Event  string // an event's id
	// Child runs are picked only by the id of their Parent, or by their Minion.
	Parent string
	Minion string
	// Results has the steps' results filled in, which may mean reading many events.
	Results bool
}

// Statuses lists the statuses that a run can have.
func Statuses() []string {
	return []string{"queued", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"}
}

// Runs yields the runs that have not ended, newest first, and then the others,
// the last to end first. The children of one run go by wave instead, from
// the last. It reads no further than its caller does.
func (r *Reactor) Runs(ctx context.Context, q Query) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		for o, err := range r.Outlines(ctx, q) {
			run := o.Run
			if err == nil && q.Results {
				run, err = o.full(ctx)
			}
			if !yield(run, err) || err != nil {
				return
			}
		}
	}
}

// Outlines is Runs, but reads no result, whatever q says.
func (r *Reactor) Outlines(ctx context.Context, q Query) iter.Seq2[Outline, error] {
	return func(yield func(Outline, error) bool) {
		v := r.viewer()
		l := r.newListing(func(run *engine.Run) error {
			o, err := v.outline(ctx, run)
			if err != nil {
				return err
			}
			if !yield(o, nil) {
				return errEnough
			}
			return nil
		})
		err := l.list(ctx, q)
		if err != nil && !errors.Is(err, errEnough) {
			yield(Outline{}, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more")

// A listing passes each run that its filter picks to visit, once. An error from visit ends it.
type listing struct {
	reactor *Reactor
	filter  engine.Filter
	// status takes the place of the filter's for a minion's runs. A child that is tried
	// again may have any status on record, so its latest record must be seen to hide the others.
	status engine.Status
	viewer *viewer
	since  time.Time // no wanted run was filed before this
	seen   map[engine.RunID]bool
	visit  func(*engine.Run) error
}

func (r *Reactor) newListing(visit func(*engine.Run) error) *listing {
	return &listing{
		reactor: r,
		viewer:  r.viewer(),
		seen:    map[engine.RunID]bool{},
		visit:   visit,
	}
}

// clockSkew allows for the instances of a cluster to disagree on the time.
const clockSkew = time.Minute

// onlyRunsOf narrows the listing to the runs of the events from first to last.
func (l *listing) onlyRunsOf(first, last bus.Event) {
	l.filter.Events = engine.Span{First: first.Seq, Last: last.Seq}
	l.since = first.Time.Add(-clockSkew)
}

func (l *listing) list(ctx context.Context, q Query) error {
	if err := l.setFilter(ctx, q); err != nil {
		return err
	}
	if !l.filter.Parent.IsZero() {
		return l.listChildren(ctx)
	}
	if l.filter.Minion != "" && l.filter.Status.Final() {
		l.status = l.filter.Status
		l.filter.Status = ""
	}
	if err := l.listOpen(ctx); err != nil {
		return err
	}
	switch status := l.filter.Status; {
	case status == "":
		if err := l.listFiled(ctx); err != nil {
			return err
		}
		return l.listFailed(ctx) // these outlive history
	case status == engine.Failed:
		return l.listFailed(ctx)
	case status.Final():
		return l.listFiled(ctx)
	}
	return nil
}

func (l *listing) setFilter(ctx context.Context, q Query) error {
	if q.Status != "" && !slices.Contains(Statuses(), q.Status) {
		return refusal(fmt.Sprintf("unknown status %q: %s", q.Status, suggest.Instead(q.Status, Statuses())))
	}
	l.filter = engine.Filter{Rule: q.Rule, Status: engine.Status(q.Status), Minion: q.Minion}
	if q.Parent != "" {
		var err error
		l.filter.Parent, err = parseID(q.Parent)
		if err != nil {
			return err
		}
	}
	if q.Event == "" {
		return nil
	}
	events, err := l.reactor.cfg.Bus.Find(ctx, q.Event)
	if err != nil {
		return err
	}
	l.onlyRunsOf(events[0], events[0])
	// An event that has just been sent has no runs until it has been matched.
	return l.reactor.awaitMatched(ctx, events[0].Seq)
}

func (l *listing) offer(ctx context.Context, run *engine.Run) error {
	if l.seen[run.ID] || !l.filter.Picks(run) {
		return nil
	}
	l.seen[run.ID] = true
	if l.status != "" && l.status != run.Status {
		return nil
	}
	if l.filter.Minion != "" && run.Created.IsZero() {
		err := l.viewer.describeQueued(ctx, run)
		if err != nil || run.Minion != l.filter.Minion {
			return err
		}
	}
	return l.visit(run)
}

// pageSizes grow, since each page costs the owner a pass over all that it holds.
func pageSizes(yield func(int) bool) {
	size := 128
	for yield(size) {
		size = min(size*4, 32<<10)
	}
}

func (l *listing) listOpen(ctx context.Context) error {
	filter := l.filter
	for limit := range pageSizes {
		a, err := l.reactor.ask(ctx, question{Op: opRuns, Filter: filter, Limit: limit})
		if err != nil {
			return err
		}
		for _, run := range a.Runs {
			if err := l.offer(ctx, run); err != nil {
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

func (l *listing) listFiled(ctx context.Context) error {
	hints := l.hints()
	newest := l.reactor.history.NewestTops
	if l.filter.Minion != "" {
		newest = l.reactor.history.Newest
	}
	for record, err := range newest(ctx, l.since) {
		if err != nil {
			return err
		}
		isLacking := func(hint []byte) bool { return !bytes.Contains(record, hint) }
		if slices.ContainsFunc(hints, isLacking) {
			continue
		}
		run, err := record.Decode()
		if err != nil {
			return err
		}
		if err := l.offer(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

// hints returns bytes that the record of each wanted run holds. Looking for them
// first spares decoding most of what the filter would reject.
func (l *listing) hints() [][]byte {
	var hints [][]byte
	if l.filter.Status != "" {
		hints = append(hints, fmt.Appendf(nil, `"status":%q`, l.filter.Status))
	}
	if l.filter.Rule != "" {
		name, _ := json.Marshal(l.filter.Rule) // a string always encodes
		hints = append(hints, fmt.Appendf(nil, `"rule":%s`, name))
	}
	if l.filter.Minion != "" {
		name, _ := json.Marshal(l.filter.Minion)
		hints = append(hints, fmt.Appendf(nil, `"minion":%s`, name))
	}
	if span := l.filter.Events; !span.IsZero() && span.First == span.Last {
		hints = append(hints, fmt.Appendf(nil, `"seq":%d`, span.First))
	}
	return hints
}

func (l *listing) listFailed(ctx context.Context) error {
	var filter engine.Filter
	for limit := range pageSizes {
		a, err := l.reactor.ask(ctx, question{Op: opFailed, Filter: filter, Limit: limit})
		if err != nil {
			return err
		}
		for _, id := range a.IDs {
			if err := l.offerFiled(ctx, id); err != nil {
				return err
			}
			filter.Before = id
		}
		if len(a.IDs) < limit {
			break
		}
	}
	return nil
}

func (l *listing) offerFiled(ctx context.Context, id engine.RunID) error {
	isTooNew := !l.filter.Events.IsZero() && id.Seq > l.filter.Events.Last
	if l.seen[id] || isTooNew {
		return nil
	}
	run, err := l.viewer.filed.Find(ctx, id)
	if errors.Is(err, ErrNoRun) {
		return nil // it failed after the open runs were listed, or is a child that retention has dropped
	}
	if err != nil {
		return err
	}
	return l.offer(ctx, run)
}
