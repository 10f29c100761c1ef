package reactor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
)

const (
	// maxGather bounds the inputs behind one commit.
	maxGather = 4096
	// drainTime is how long steps in flight get to finish at shutdown.
	drainTime = 5 * time.Second
)

var errTermOver = errors.New("this instance is no longer in charge of the runs")

// A term is one unbroken spell as the journal's owner. Its loop is the only
// goroutine that touches the engine. Any trouble with the journal ends the term,
// and the next starts again from what is stored.
type term struct {
	*Reactor
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	engine  *engine.Engine
	rules   *ruleset.Set
	env     *engine.Env
	events  *eventCache
	journal *store.Journal

	incoming chan []bus.Event
	reports  chan engine.Report
	requests chan request
	answered []chan struct{} // requests that the next commit completes
	inFlight map[uint64]context.CancelFunc
	outgoing *queue[bus.Event]
	finished *queue[*engine.Run]

	// holdEventsUntil, if not 0, is how far the cursor must get, plus 1, before the outbox is published.
	holdEventsUntil uint64

	sweeping   sync.Mutex
	backedUpAt time.Time // when a backup was last heard to be reading; under sweeping

	horizon      horizon
	draining     bool
	unsaved      bool                      // something has changed that nothing waits for
	mustSave     bool                      // and now something does
	committed    atomic.Pointer[time.Time] // when the last good commit was begun
	journalSize  int
	snapshotSize int
}

// A request runs on the loop. done is closed once what it did is durable.
type request struct {
	run  func()
	done chan struct{}
}

// A horizon is a time, and the last event that had been stored by then.
type horizon struct {
	at  time.Time
	seq uint64
}

func newTerm(ctx context.Context, r *Reactor, journal *store.Journal) *term {
	t := &term{
		Reactor: r, journal: journal, events: &eventCache{bus: r.cfg.Bus},
		incoming: make(chan []bus.Event, 1),
		reports:  make(chan engine.Report, maxGather),
		requests: make(chan request, 256),
		inFlight: map[uint64]context.CancelFunc{},
		outgoing: newQueue[bus.Event](),
		finished: newQueue[*engine.Run](),
	}
	t.ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx)) // it outlives ctx, to drain
	return t
}

func (t *term) close() {
	t.term.Store(nil)
	t.cancel()
	t.work.Wait()
}

// do runs f on the loop, and waits until any change that matters is durable.
func (t *term) do(ctx context.Context, f func()) error {
	req := request{f, make(chan struct{})}
	for requests := t.requests; ; {
		select {
		case requests <- req:
			requests = nil
		case <-req.done:
			return nil
		case <-t.ctx.Done():
			return errTermOver
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *term) run(ctx context.Context) error {
	if err := t.begin(); err != nil {
		return err
	}
	wake := time.NewTimer(0)
	defer wake.Stop()
	stopping, drained := ctx.Done(), (<-chan time.Time)(nil)
	for !t.draining || len(t.inFlight) > 0 {
		wake.Reset(t.idleTime())
		select {
		case events := <-t.incoming:
			t.ingest(events)
		case report := <-t.reports:
			t.report(report)
		case req := <-t.requests:
			t.serve(req)
		case <-wake.C:
		case <-stopping:
			stopping, drained, t.draining = nil, time.After(drainTime), true
		case <-drained:
			clear(t.inFlight) // they repeat in the next term
		}
		t.gather()
		if err := t.keepTime(); err != nil {
			return err
		}
		if err := t.commit(); err != nil {
			return err
		}
	}
	return t.handOver()
}

// gather takes in all that has piled up, so that it shares one commit.
func (t *term) gather() {
	for n := 0; n < maxGather; n++ {
		select {
		case report := <-t.reports:
			t.report(report)
		case req := <-t.requests:
			t.serve(req)
		case events := <-t.incoming:
			t.ingest(events)
			n += len(events)
		default:
			return
		}
	}
}

func (t *term) ingest(events []bus.Event) {
	for _, e := range events {
		if e.Reserved {
			t.log.Warn("an event used a reserved tag, and matches nothing", "event", e.ID, "tag", e.Tag, "source", e.Source, "minion", e.Minion)
		}
		t.engine.Ingest(t.events.add(e))
	}
	t.unsaved = true
}

func (t *term) report(report engine.Report) {
	if cancel := t.inFlight[report.Task.Token]; cancel != nil {
		cancel()
		delete(t.inFlight, report.Task.Token)
	}
	t.engine.Report(report)
}

func (t *term) serve(req request) {
	req.run()
	t.answered = append(t.answered, req.done)
}

// keepTime fires the timers that are due, but only once every event stored
// before now has been read: one of those may be what a timer would give up on.
func (t *term) keepTime() error {
	now := time.Now()
	if due, ok := t.engine.NextTimer(); t.horizon.at.IsZero() && ok && !due.After(now) {
		last, err := t.cfg.Bus.Last(t.ctx)
		if err != nil {
			return err
		}
		t.horizon = horizon{now.UTC(), last}
	}
	if !t.horizon.at.IsZero() && t.engine.Cursor() >= t.horizon.seq {
		t.engine.Advance(t.horizon.at)
		t.horizon = horizon{}
	}
	return nil
}

func (t *term) idleTime() time.Duration {
	if t.engine.Urgent() {
		return 0
	}
	idle := t.commitDue()
	if due, ok := t.engine.NextTimer(); ok && t.horizon.at.IsZero() {
		idle = min(idle, time.Until(due))
	}
	return idle
}
