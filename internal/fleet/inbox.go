package fleet

import (
	"sync"

	"github.com/natron/natron/internal/event"
)

// Bounds on what waits for one follower. Past them, it reads the log.
const (
	maxQueuedEvents = 32 << 10
	maxQueuedBytes  = 16 << 20
)

// An Inbox hands a Fleet the events that this process stores. Reading them back
// from the log would cost three times as much as all that is then done with them.
// The zero value is ready for use.
type Inbox struct{ forKeeper, forIndexer queue }

// Add is for the bus's Observe.
func (in *Inbox) Add(e event.Event) {
	stored := event.AsStored(e)
	in.forKeeper.add(&stored)
	in.forIndexer.add(&stored)
}

// A queue has events in order. It lacks those that other instances have stored.
type queue struct {
	mu     sync.Mutex
	events []*event.Stored
	bytes  int
}

func (q *queue) add(stored *event.Stored) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) == maxQueuedEvents || q.bytes > maxQueuedBytes {
		q.events = nil
		q.bytes = 0
	}
	q.events = append(q.events, stored)
	q.bytes += stored.Size()
}

// take drops the events before seq. next is the number of the first that is left,
// or 0. If that is seq, it also removes that event and returns it.
func (q *queue) take(seq uint64) (stored *event.Stored, next uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.events) > 0 {
		stored = q.events[0]
		if stored.Envelope.Seq > seq {
			return nil, stored.Envelope.Seq
		}
		q.drop()
		if stored.Envelope.Seq == seq {
			return stored, seq
		}
	}
	return nil, 0
}

func (q *queue) drop() {
	q.bytes -= q.events[0].Size()
	q.events[0] = nil
	q.events = q.events[1:]
	if len(q.events) == 0 {
		q.events = nil
	}
}
