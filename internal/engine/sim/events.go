package sim

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// cached is how many events are kept decoded.
const cached = 256

// An eventLog stands for the bus.
type eventLog struct {
	events    []event.Event
	forgotten uint64 // how many came before those
	decoded   [cached]*ruleset.Event
	reads     int
}

func (l *eventLog) last() uint64 { return l.forgotten + uint64(len(l.events)) }

func (l *eventLog) add(ev event.Event) {
	ev.Seq = l.last() + 1
	l.events = append(l.events, ev)
}

func (l *eventLog) read(seq uint64) *ruleset.Event {
	slot := &l.decoded[seq%cached]
	if *slot == nil || (*slot).Seq != seq {
		*slot = ruleset.NewEvent(l.events[seq-l.forgotten-1])
	}
	return *slot
}

func (l *eventLog) Get(_ context.Context, seq uint64) (*ruleset.Event, error) {
	l.reads++
	if seq <= l.forgotten {
		return nil, event.ErrGone
	}
	return l.read(seq), nil
}

func (l *eventLog) Stored(ctx context.Context, seq uint64) (event.Stored, error) {
	ev, err := l.Get(ctx, seq)
	if err != nil {
		return event.Stored{}, err
	}
	return event.AsStored(ev.Event), nil
}

func (l *eventLog) Range(_ context.Context, first, last uint64) iter.Seq2[event.Stored, error] {
	return func(yield func(event.Stored, error) bool) {
		for seq := max(first, l.forgotten+1); seq <= last; seq++ {
			l.reads++
			if !yield(event.AsStored(l.events[seq-l.forgotten-1]), nil) {
				return
			}
		}
	}
}

// Events returns the stored events, which must not be changed.
func (s *Sim) Events() []event.Event { return s.events.events }

// Reads counts the events that have been asked for, beside taking each in.
func (s *Sim) Reads() int { return s.events.reads }

// Forget drops the events from before the oldest that a run needs, and returns
// the time from which they are kept.
func (s *Sim) Forget() time.Time {
	l := s.events
	needs := s.Engine.Needs()
	floor := needs.Floor
	for seq := range needs.Events {
		floor = min(floor, seq)
	}
	if floor > l.forgotten {
		l.events = slices.Delete(l.events, 0, int(floor-l.forgotten-1))
		l.forgotten = floor - 1
	}
	if len(l.events) == 0 {
		return s.now
	}
	return l.events[0].Time
}
