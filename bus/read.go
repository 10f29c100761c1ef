package bus

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// topicStored carries the newest sequence number from the instance that stored it to the others.
const topicStored = "stored"

// pollEvery catches an event whose instance died before it could tell the others.
const pollEvery = time.Second

// Get returns the event at seq.
func (b *Bus) Get(ctx context.Context, seq uint64) (Event, error) {
	if events := b.recent.from(seq, 1); len(events) == 1 {
		return events[0], nil
	}
	stored, err := b.log.Get(ctx, seq)
	if err != nil {
		return Event{}, err
	}
	return stored.Open()
}

// Range yields the stored events from first to last, oldest first.
func (b *Bus) Range(ctx context.Context, first, last uint64) iter.Seq2[Event, error] {
	return openAll(b.log.Range(ctx, first, last))
}

// Backward yields the stored events below before, newest first. Zero means from the end.
func (b *Bus) Backward(ctx context.Context, before uint64) iter.Seq2[Event, error] {
	return openAll(b.log.Backward(ctx, before))
}

func openAll(events iter.Seq2[event.Stored, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for stored, err := range events {
			var e Event
			if err == nil {
				e, err = stored.Open()
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Find returns the events with these ids, oldest first. It searches from the newest.
func (b *Bus) Find(ctx context.Context, ids ...string) ([]Event, error) {
	missing := map[string]bool{}
	for _, id := range ids {
		missing[id] = true
	}
	var found []Event
	for stored, err := range b.log.Backward(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if !missing[stored.Envelope.ID] {
			continue
		}
		e, err := stored.Open()
		if err != nil {
			return nil, err
		}
		found = append(found, e)
		delete(missing, e.ID)
		if len(missing) == 0 {
			break
		}
	}
	for id := range missing {
		return nil, fmt.Errorf("event %s is %w", id, ErrGone)
	}
	slices.Reverse(found)
	return found, nil
}

// Last returns the sequence number of the newest event.
func (b *Bus) Last(ctx context.Context) (uint64, error) {
	state, err := b.store.Events.State(ctx)
	if err == nil {
		b.advance(state.Last)
	}
	return state.Last, err
}

// Search returns the sequence number of the first event stored at or after t,
// or the one that the next event will get.
func (b *Bus) Search(ctx context.Context, t time.Time) (uint64, error) {
	return b.store.Events.Search(ctx, t, func(m store.Message) (time.Time, error) {
		stored, err := eventlog.Parse(m)
		return stored.Envelope.Time, err
	})
}

// Next waits until there are events past after, and returns some, oldest first.
func (b *Bus) Next(ctx context.Context, after uint64) ([]Event, error) {
	for {
		b.mu.Lock()
		newest := b.newest
		changed := b.changed
		b.mu.Unlock()
		if events := b.recent.from(after+1, store.PageSize); len(events) > 0 {
			return events, nil
		}
		if newest > after {
			events, err := b.page(ctx, after+1, newest)
			if err != nil || len(events) > 0 {
				return events, err
			}
		}
		if err := b.await(ctx, changed); err != nil {
			return nil, err
		}
	}
}

func (b *Bus) await(ctx context.Context, changed <-chan struct{}) error {
	poll := time.NewTimer(pollEvery)
	defer poll.Stop()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-poll.C:
		_, err := b.Last(ctx)
		return err
	}
}

func (b *Bus) page(ctx context.Context, first, last uint64) ([]Event, error) {
	var events []Event
	size := 0
	for e, err := range b.Range(ctx, first, last) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
		size += len(e.Data)
		if len(events) == store.PageSize || size > maxWriteBytes {
			break
		}
	}
	return events, nil
}

func (b *Bus) advance(seq uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if seq > b.newest {
		b.newest = seq
		close(b.changed)
		b.changed = make(chan struct{})
	}
}

func (b *Bus) heardOfStore(news []byte) []byte {
	if seq, err := strconv.ParseUint(string(news), 10, 64); err == nil {
		b.advance(seq)
	}
	return nil
}
