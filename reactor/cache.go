package reactor

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

const (
	generationSize = 2 << 20 // bytes of data; decoded, it is some ten times that
	envelopeSize   = 256     // about what an event takes beside its data
	readAheadCount = 64
)

// An eventCache holds the events that were used last, so that the rules and
// steps of one event share one read and one decoding.
type eventCache struct {
	bus *bus.Bus

	mu         sync.Mutex
	old, young map[uint64]*ruleset.Event
	size       int
}

func (c *eventCache) add(e bus.Event) *ruleset.Event {
	event := ruleset.NewEvent(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size > generationSize {
		c.old = c.young
		c.young = map[uint64]*ruleset.Event{}
		c.size = 0
	}
	c.young[e.Seq] = event
	c.size += weight(e)
	return event
}

// weight is more than its size for a small event. Such events come in bursts, decode
// to many small objects, and the collector goes through all of those again and again.
func weight(e bus.Event) int {
	const factor, maxExtra = 8, 2 << 10
	return envelopeSize + len(e.Data) + min(factor*len(e.Data), maxExtra)
}

func (c *eventCache) cached(seq uint64) *ruleset.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.young[seq], c.old[seq])
}

func (c *eventCache) Get(ctx context.Context, seq uint64) (*ruleset.Event, error) {
	if event := c.cached(seq); event != nil {
		return event, nil
	}
	e, err := c.bus.Get(ctx, seq)
	if err != nil {
		return nil, err
	}
	return c.add(e), nil
}

// readAhead is Get for a backlog, in which the next events are wanted next.
func (c *eventCache) readAhead(ctx context.Context, seq, last uint64) (*ruleset.Event, error) {
	if event := c.cached(seq); event != nil {
		return event, nil
	}
	size := 0
	for e, err := range c.bus.Range(ctx, seq, min(seq+readAheadCount, last)) {
		if err != nil {
			return nil, err
		}
		c.add(e)
		size += len(e.Data)
		if size > generationSize/2 {
			break
		}
	}
	return c.Get(ctx, seq)
}

// Stored adds nothing to the cache: its callers go through a fleet's returns, and would only empty it.
func (c *eventCache) Stored(ctx context.Context, seq uint64) (event.Stored, error) {
	if ev := c.cached(seq); ev != nil {
		return event.AsStored(ev.Event), nil
	}
	return c.log().Get(ctx, seq)
}

func (c *eventCache) Range(ctx context.Context, first, last uint64) iter.Seq2[event.Stored, error] {
	return c.log().Range(ctx, first, last)
}

func (c *eventCache) log() eventlog.Log { return eventlog.New(store.Of(c.bus)) }
