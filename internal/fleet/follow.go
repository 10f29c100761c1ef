package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// This file has what the keeper and the indexer share.

const (
	// stretch is how many messages a follower reads before it sees to its other work.
	stretch = 4096
	// A follower that has reached the end pauses, so that events pile up and share the cost of a pass.
	busyPause = 200 * time.Millisecond
	idlePause = 500 * time.Millisecond

	// acknowledgedWithin is how soon an event that is in the log is likely to reach the inbox.
	acknowledgedWithin = 10 * time.Millisecond

	// An answer waits up to maxWait for a follower that is at most maxAwaited messages behind.
	maxWait    = 3 * time.Second
	maxAwaited = 16 * stretch
)

// afterTrouble paces a follower that has failed.
var afterTrouble = retry.Policy{Pause: 250 * time.Millisecond, MaxPause: time.Minute}

// A pace is the pauses of a follower.
type pace struct{ wake chan struct{} }

func newPace() pace { return pace{wake: make(chan struct{}, 1)} }

// hurry ends the pause that is under way, or else the next.
func (p pace) hurry() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// pause is short after a pass that has found something.
func (p pace) pause(ctx context.Context, found uint64) {
	length := idlePause
	if found > 0 {
		length = busyPause
	}
	select {
	case <-p.wake:
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// await hurries a follower until behind gives 0, and returns what that gave last.
func (p pace) await(ctx context.Context, behind func() uint64) uint64 {
	var left uint64
	policy := retry.Policy{Pause: time.Millisecond, MaxPause: 10 * time.Millisecond, Patience: maxWait}
	for range policy.Attempts(ctx) {
		left = behind()
		if left == 0 || left > maxAwaited {
			break
		}
		p.hurry()
	}
	return left
}

// persist calls work again and again until ctx ends, and pauses after each failure.
func (f *Fleet) persist(ctx context.Context, warning string, work func() error) {
	failures := 0
	for ctx.Err() == nil {
		began := time.Now()
		err := work()
		if err == nil || time.Since(began) > afterTrouble.MaxPause {
			failures = 0
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		failures++
		f.log.Warn(warning, "error", err)
		retry.Sleep(ctx, afterTrouble.After(failures))
	}
}

// nextStretch returns the sequence numbers that a follower at cursor reads next.
func nextStretch(cursor uint64, log store.State) (first, last uint64) {
	first = max(cursor+1, log.First)
	return first, min(log.Last, first+stretch-1)
}

// readEvents passes visit the events of a span. One that is damaged, or
// that visit finds so, is passed over with a warning.
func (f *Fleet) readEvents(ctx context.Context, span eventSpan, visit func(event.Stored) error) error {
	tolerant := func(stored event.Stored, err error) error {
		if err == nil {
			err = visit(stored)
		}
		if _, isDamaged := errors.AsType[*event.DamagedError](err); isDamaged {
			f.log.Warn("the fleet passes over an event", "error", err)
			return nil
		}
		return err
	}
	for seq := span.first; seq <= span.last; {
		stored, next := span.atHand.take(seq)
		if next == 0 && !f.store.Shared && retry.Sleep(ctx, acknowledgedWithin) {
			stored, next = span.atHand.take(seq)
		}
		var err error
		switch {
		case next == seq:
			err = tolerant(*stored, nil)
			seq++
		case next == 0 || f.store.Shared: // on a cluster, the gaps may be many and short
			return f.readLog(ctx, seq, span.last, tolerant)
		default:
			err = f.readLog(ctx, seq, min(next-1, span.last), tolerant)
			seq = next
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An eventSpan is the next events for a follower to read.
type eventSpan struct {
	first, last uint64
	atHand      *queue
}

func nextEvents(cursor uint64, log store.State, atHand *queue) eventSpan {
	first, last := nextStretch(cursor, log)
	return eventSpan{first: first, last: last, atHand: atHand}
}

func (f *Fleet) readLog(ctx context.Context, first, last uint64, visit func(event.Stored, error) error) error {
	for m, err := range f.store.Events.Range(ctx, first, last) {
		if err != nil {
			return err
		}
		if err := visit(eventlog.Parse(m)); err != nil {
			return err
		}
	}
	return nil
}

// lag says why an answer is incomplete, or "" if nothing is left to read.
func lag(part string, left uint64) string {
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("%s is being built, and has %d more stored messages to read", part, left)
}
