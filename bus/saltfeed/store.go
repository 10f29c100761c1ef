package saltfeed

import (
	"context"
	"errors"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/copies"
	"github.com/natron/natron/internal/store"
)

// republish paces the attempts to store events while the bus refuses them.
var republish = retry.Policy{Pause: 100 * time.Millisecond, MaxPause: 5 * time.Second}

// A minion can send unreadable events without end, so the log thins out.
const (
	logFirstUndecodable = 100
	logEveryUndecodable = 1000
)

// store publishes what piles up in the buffer, until that is closed.
func (f *Feed) store(ctx context.Context) {
	for range f.buffer.ready {
		f.storeWaiting(ctx)
	}
}

func (f *Feed) storeWaiting(ctx context.Context) {
	for {
		items, size := f.buffer.take()
		if len(items) == 0 {
			return
		}
		if ctx.Err() == nil {
			f.storeItems(ctx, items)
		} else {
			f.noteUnstored(countEvents(items), ctx.Err())
		}
		f.buffer.release(size)
	}
}

// storeItems publishes items together, unless restoring has made them much larger.
func (f *Feed) storeItems(ctx context.Context, items []item) {
	arrivals := make([]arrival, 0, len(items))
	size := 0
	flush := func() {
		f.publish(ctx, arrivals)
		arrivals = nil
		size = 0
	}
	for _, item := range items {
		if item.mark != nil {
			flush()
			if ctx.Err() == nil { // or else those before it are not stored
				item.mark(ctx)
			}
			continue
		}
		a, err := f.arrivalOf(item)
		switch {
		case err == nil:
			arrivals = append(arrivals, a)
			size += len(a.Data)
		case !errors.Is(err, errProbe):
			f.noteUndecodable(err)
		}
		if size >= 2*maxTake {
			flush()
		}
	}
	flush()
}

func (f *Feed) noteUndecodable(err error) {
	count := f.undecodable.Add(1)
	if count <= logFirstUndecodable || count%logEveryUndecodable == 0 {
		f.log.Warn("skipped a Salt event that cannot be read", "error", err, "count", count)
	}
}

// publish tries to store arrivals until ctx ends.
func (f *Feed) publish(ctx context.Context, arrivals []arrival) {
	if len(arrivals) == 0 {
		return
	}
	var err error
	for range republish.Attempts(ctx) {
		err = f.tryToPublish(ctx, arrivals)
		if err == nil {
			return
		}
		if ctx.Err() == nil {
			f.log.Warn("cannot store Salt's events yet", "events", len(arrivals), "error", err)
		}
	}
	f.noteUnstored(len(arrivals), err)
}

func (f *Feed) tryToPublish(ctx context.Context, arrivals []arrival) error {
	events, err := f.identify(ctx, arrivals)
	if err != nil || len(events) == 0 {
		return err
	}
	if first := events[0]; first.Source == bus.SourceSalt {
		f.warnOfHandover(f.handover.letPeerBy(ctx, first.ID))
	}
	if err := f.publisher.Publish(ctx, events...); err != nil {
		return err
	}
	f.stored.Add(uint64(len(events)))
	f.handover.noteStored(events)
	return nil
}

// identify returns the events to store, with each copy under the id of its original.
func (f *Feed) identify(ctx context.Context, arrivals []arrival) ([]bus.Event, error) {
	var heard []copies.Sighting
	for _, a := range arrivals {
		if a.sighting != nil {
			heard = append(heard, *a.sighting)
		}
	}
	identities, err := f.sightings.identify(ctx, heard)
	if err != nil {
		return nil, err
	}
	events := make([]bus.Event, 0, len(arrivals))
	for _, a := range arrivals {
		if a.sighting == nil {
			events = append(events, a.Event)
			continue
		}
		identity := identities[a.sighting.Frame]
		if !f.isLateCopy(identity) {
			a.ID = identity.ID
			a.Master = identity.Master
			events = append(events, a.Event)
		}
	}
	return events, nil
}

// isLateCopy reports whether another master heard an event so long ago that the bus may
// have forgotten its id. That master's feed has stored it by now, or will record a gap.
func (f *Feed) isLateCopy(of copies.Identity) bool {
	return of.Master != f.master.Name && time.Since(of.Heard) > store.RepeatWindow/2
}

func countEvents(items []item) int {
	count := 0
	for _, it := range items {
		if it.mark == nil {
			count++
		}
	}
	return count
}

// noteUnstored is for a stop. The next start records a gap from the last event that was stored.
func (f *Feed) noteUnstored(count int, cause error) {
	f.handover.withdraw()
	if count == 0 {
		return
	}
	f.dropped.Add(uint64(count))
	f.log.Error("stopped before Salt's events were stored", "events", count, "error", cause)
}
