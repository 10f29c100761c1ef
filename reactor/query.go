package reactor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/store/history"
)

// A Query picks runs. Its zero value picks all.
type Query struct {
	Rule   string
	Status string
	Event  string // an event's id
	// Child runs are picked only by the id of their Parent, or by their Minion.
	Parent string
	// Under Natron's service, Minion also picks the runs that sent it a job.
	Minion string
	Key    string
	// Since and Until bound when a run was Created. Until itself is left out.
	Since, Until time.Time
	// After is the Cursor of the last run that an earlier list, for the same query, has given.
	After string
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
		var l *listing
		l = r.newListing(func(run *engine.Run) error {
			o, err := v.outline(ctx, run)
			if err != nil {
				return err
			}
			o.Cursor = l.at.String()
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

	query Query
	index history.Index // nil if history is to be scanned
	// firstTooNew, unless it is 0, is the first event that came after the query's Until.
	firstTooNew uint64
	// from is where the listing begins, and at is the place of the run that is being offered.
	from, at cursor
	children int // how many of one parent have been picked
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
	l.since = duration.Later(l.since, first.Time.Add(-clockSkew))
}

func (l *listing) list(ctx context.Context, q Query) error {
	if err := l.setFilter(ctx, q); err != nil {
		return err
	}
	if !l.filter.Parent.IsZero() {
		return l.listChildren(ctx)
	}
	if err := l.useIndex(ctx); err != nil {
		return err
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
		isKept, err := l.reactor.history.KeptAside(ctx) // failed runs outlive history
		if err != nil {
			return err
		}
		return l.listFailed(ctx, isKept)
	case status == engine.Failed:
		return l.listFailed(ctx, func(engine.RunID) bool { return true })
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
	err := l.setBounds(ctx, q)
	if err != nil {
		return err
	}
	if q.Parent != "" {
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

func (l *listing) setBounds(ctx context.Context, q Query) (err error) {
	l.query = q
	if !q.Since.IsZero() {
		l.since = q.Since.Add(-clockSkew)
	}
	l.from, err = parseCursor(q.After)
	if err != nil || q.Until.IsZero() {
		return err
	}
	l.firstTooNew, err = l.reactor.cfg.Bus.Search(ctx, q.Until.Add(clockSkew))
	return err
}

func (l *listing) offer(ctx context.Context, run *engine.Run) error {
	if l.seen[run.ID] || !l.filter.Picks(run) {
		return nil
	}
	l.seen[run.ID] = true
	hasOtherStatus := l.status != "" && l.status != run.Status
	hasOtherKey := l.query.Key != "" && l.query.Key != run.ShownKey()
	if hasOtherStatus || hasOtherKey {
		return nil
	}
	if run.Created.IsZero() && l.query.goesByEvent() {
		err := l.viewer.describeQueued(ctx, run)
		if err != nil || run.Created.IsZero() || !l.filter.Picks(run) {
			return err
		}
	}
	if !l.query.spans(run.Created) {
		return nil
	}
	if !l.filter.Parent.IsZero() {
		l.children++
		l.at = cursor{count: l.children}
		if l.children <= l.from.count {
			return nil
		}
	}
	return l.visit(run)
}

// goesByEvent reports whether q asks about what a queued run has yet to learn from its event.
func (q Query) goesByEvent() bool { return q.Minion != "" || !q.Since.IsZero() || !q.Until.IsZero() }

func (q Query) spans(t time.Time) bool {
	return !t.Before(q.Since) && (q.Until.IsZero() || t.Before(q.Until))
}

// pageSizes grow, since each page costs the owner a pass over all that it holds.
func pageSizes(yield func(int) bool) {
	size := 128
	for yield(size) {
		size = min(size*4, 32<<10)
	}
}

// maxOpenJobs is how many names of a minion's jobs, the newest, are looked for among open runs. A job has two.
const maxOpenJobs = 2000

func (l *listing) listOpen(ctx context.Context) error {
	if l.from.stage > stageOpen {
		return nil
	}
	filter := l.filter
	filter.Before = l.from.id
	filter.Jobs = filter.Jobs[max(len(filter.Jobs)-maxOpenJobs, 0):]
	for limit := range pageSizes {
		a, err := l.reactor.ask(ctx, question{Op: opRuns, Filter: filter, Limit: limit})
		if err != nil {
			return err
		}
		for _, run := range a.Runs {
			l.at = cursor{stage: stageOpen, id: run.ID}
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

func (l *listing) listFailed(ctx context.Context, isWanted func(engine.RunID) bool) error {
	var filter engine.Filter
	if l.from.stage == stageFailed {
		filter.Before = l.from.id
	}
	for limit := range pageSizes {
		a, err := l.reactor.ask(ctx, question{Op: opFailed, Filter: filter, Limit: limit})
		if err != nil {
			return err
		}
		for _, id := range a.IDs {
			filter.Before = id
			if !isWanted(id) {
				continue
			}
			l.at = cursor{stage: stageFailed, id: id}
			if err := l.offerFiled(ctx, id); err != nil {
				return err
			}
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
