package reactor

import (
	"context"
	"log/slog"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// The outbox publishes the events that the engine makes.
//
// At the start of a term it is catching up, and publishes nothing:
//
//  1. The last owner committed an event, published it, and died.
//  2. The journal still lists it as unsent. Publishing it now could double it.
//  3. The engine reads on to the end of the bus, meets it, and strikes it off.
//
// What is left after that was never stored.
type outbox struct {
	bus       *bus.Bus
	log       *slog.Logger
	committer *committer
	queue     *queue[bus.Event]

	catchingUp bool
	catchUpTo  uint64
}

func newOutbox(r *Reactor, c *committer) *outbox {
	return &outbox{bus: r.cfg.Bus, log: r.log, committer: c, queue: newQueue[bus.Event]()}
}

// holdUntil has nothing published until the engine has read the event at seq.
func (o *outbox) holdUntil(seq uint64) {
	o.catchingUp = true
	o.catchUpTo = seq
}

// add takes the events of a commit that is durable. It runs on the loop.
func (o *outbox) add(events []bus.Event, e *engine.Engine) {
	switch {
	case !o.catchingUp:
		o.queue.push(events...)
	case e.Cursor() >= o.catchUpTo:
		o.catchingUp = false
		o.queue.push(e.Outbox()...)
	}
}

func (o *outbox) run(ctx context.Context) {
	for events := range o.queue.batches(ctx, store.PageSize) {
		persist(ctx, o.log, "store Natron's own events", func() error {
			if !o.committer.awaitProof(ctx) { // after a long pause, the bus would not know them for repeats
				return errTermOver
			}
			return o.bus.Publish(ctx, events...)
		})
	}
}
