package store

import (
	"context"
	"math"
	"time"
)

// expiryMargin allows for a message's having been stored some time before it was noted.
const expiryMargin = time.Hour

// checkLogs looks for all damage that shows without reading the logs through.
func (s *Store) checkLogs(ctx context.Context) error {
	for _, log := range s.Logs() {
		state, err := log.CheckEnd(ctx)
		if err != nil {
			return err
		}
		if err := log.checkLast(ctx, state); err != nil {
			return err
		}
		if err := log.CheckCount(ctx); err != nil {
			return err
		}
	}
	return nil
}

// CheckEnd returns the log's state, or damage if it ends before a message that it once had.
func (l *Log) CheckEnd(ctx context.Context) (State, error) {
	return l.CheckReached(ctx, l.watermark.get().Seq)
}

// CheckReached is CheckEnd for a caller that knows by itself how far the log has reached.
func (l *Log) CheckReached(ctx context.Context, reached uint64) (State, error) {
	var state State
	for range l.untilConfirmed().Attempts(ctx) {
		var err error
		state, err = l.State(ctx)
		if err != nil || state.Last >= reached {
			return state, err
		}
	}
	if err := ctx.Err(); err != nil {
		return State{}, err
	}
	return state, l.cutShort(state.Last, reached)
}

func (l *Log) cutShort(last, reached uint64) error {
	return l.damaged("the %s log ends at message %d, but had reached %d", l.Name, last, reached)
}

// checkLast reads the last message. After a clean stop, JetStream remembers the
// number of one that has been cut off.
func (l *Log) checkLast(ctx context.Context, state State) error {
	if state.First > state.Last {
		return nil
	}
	page, err := l.readStored(ctx, storedRead{from: state.Last, last: state.Last, limit: 1})
	if len(page) > 0 && page[0].Missing {
		return l.missing(state.Last)
	}
	return err
}

// CheckCount returns damage if the log lacks more messages than have been dropped.
func (l *Log) CheckCount(ctx context.Context) error {
	if !l.notesDrops {
		return nil
	}
	state, err := l.State(ctx)
	if err != nil {
		return err
	}
	return l.checkCountIn(state)
}

func (l *Log) checkCountIn(state State) error {
	dropped := l.mostDropped()
	if state.absent() <= dropped {
		return nil
	}
	return l.damaged("the %s log has lost %d of its messages", l.Name, state.absent()-dropped)
}

// mostDropped returns how many messages the log may lack and be whole. It only
// grows with a drop, so it must be asked after the state that it is compared with.
func (l *Log) mostDropped() uint64 {
	record := l.watermark.get()
	switch {
	case !l.notesDrops || l.mayHaveExpired(record):
		return math.MaxInt64
	case l.cfg.MaxAge > 0: // JetStream drops these unasked, so only the newest is certain to be there
		return record.Seq - 1
	}
	return record.Dropped
}

// mayHaveExpired reports whether JetStream may have dropped the record's message for its age.
func (l *Log) mayHaveExpired(record watermarkRecord) bool {
	age := time.Since(time.Unix(record.At, 0))
	return l.cfg.MaxAge > 0 && (age < 0 || age > l.cfg.MaxAge-expiryMargin)
}

// ClockJumped excuses the loss of the webhook deliveries' ids so far. JetStream may
// drop them for their age while the clock is ahead, and they would look young again
// once it has been set right.
func (s *Store) ClockJumped() error {
	return s.Deliveries.watermark.change(func(r *watermarkRecord) { r.At = 0 })
}
