// Package eventlog reads stored events without decompressing their data, for
// readers that pass over most events or need only their envelopes.
package eventlog

import (
	"context"
	"fmt"
	"iter"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
)

// A Log is the events of a store. It is safe for concurrent use.
type Log struct{ store *store.Store }

// New returns the events in s.
func New(s *store.Store) Log { return Log{store: s} }

// Parse reads the envelope of the event in m.
func Parse(m store.Message) (event.Stored, error) {
	return event.Parse(m.Seq, m.Data, store.CheckFormat)
}

// Get returns the event at seq, even if it has only been kept aside from retention.
func (l Log) Get(ctx context.Context, seq uint64) (event.Stored, error) {
	for stored, err := range l.Range(ctx, seq, seq) {
		return stored, err
	}
	for m, err := range l.store.Kept.Topic(ctx, store.KeptEvent(seq)) {
		if err != nil {
			return event.Stored{}, err
		}
		m.Seq = seq
		return Parse(m)
	}
	return event.Stored{}, fmt.Errorf("event %d is %w", seq, event.ErrGone)
}

// Range yields the events from first to last, oldest first.
func (l Log) Range(ctx context.Context, first, last uint64) iter.Seq2[event.Stored, error] {
	return parseAll(l.store.Events.Range(ctx, first, last))
}

// Backward yields the events below before, newest first. Zero means from the end.
func (l Log) Backward(ctx context.Context, before uint64) iter.Seq2[event.Stored, error] {
	return parseAll(l.store.Events.Backward(ctx, before))
}

func parseAll(msgs iter.Seq2[store.Message, error]) iter.Seq2[event.Stored, error] {
	return func(yield func(event.Stored, error) bool) {
		for m, err := range msgs {
			var stored event.Stored
			if err == nil {
				stored, err = Parse(m)
			}
			if !yield(stored, err) || err != nil {
				return
			}
		}
	}
}
