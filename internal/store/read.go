package store

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Range yields the messages from first to last, oldest first. Those that were
// dropped are passed over, and one that is lost is ErrDamaged. The log must have reached last.
func (l *Log) Range(ctx context.Context, first, last uint64) iter.Seq2[Message, error] {
	return l.readable(l.survey(ctx, first, last, PageSize))
}

func (l *Log) readable(surveyed iter.Seq2[Message, error]) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for m, err := range surveyed {
			switch {
			case m.Missing:
				yield(Message{}, l.missing(m.Seq))
				return
			case m.Topic == TopicLost:
			case !yield(m, err):
				return
			}
		}
	}
}

func (l *Log) missing(seq uint64) error {
	return l.damaged("message %d of the %s log is missing or cannot be read", seq, l.Name)
}

// Topic yields the messages of one topic, oldest first.
func (l *Log) Topic(ctx context.Context, topic string) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		var count uint64
		scan(1, func(next uint64) ([]Message, error) {
			page, err := l.readTopic(ctx, topic, next, count)
			count += uint64(len(page))
			return page, err
		})(yield)
	}
}

// readTopic returns the next page of a topic, of which so many messages have been
// read. JetStream steps over one that it cannot read, so the end is not taken on trust.
func (l *Log) readTopic(ctx context.Context, topic string, from, read uint64) ([]Message, error) {
	for range l.untilConfirmed().Attempts(ctx) {
		page, err := l.Read(ctx, topic, from, PageSize)
		if err != nil || len(page) > 0 || !l.notesDrops {
			return page, err
		}
		info, err := l.info(ctx, jetstream.WithSubjectFilter(l.prefix+topic))
		if err != nil {
			return nil, err
		}
		if info.State.Subjects[l.prefix+topic] <= read {
			return nil, l.checkCountIn(l.stateOf(info))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, l.damaged("a message of the %s log cannot be read (%s)", l.Name, topic)
}

// scan yields page after page from first on, until one is empty.
func scan(first uint64, readPage func(next uint64) ([]Message, error)) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		next := first
		for {
			page, err := readPage(next)
			if err != nil {
				yield(Message{}, err)
				return
			}
			if len(page) == 0 {
				return
			}
			for _, m := range page {
				if !yield(m, nil) {
					return
				}
				next = m.Seq + 1
			}
		}
	}
}

// Backward yields the messages below before, newest first. Zero means from the end.
func (l *Log) Backward(ctx context.Context, before uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		state, err := l.State(ctx)
		if err != nil {
			yield(Message{}, err)
			return
		}
		end := state.Last + 1
		if before != 0 {
			end = min(end, before)
		}
		// Pages start small, as most readers want only the newest, and stay
		// small where messages are large.
		pageSize := uint64(4)
		for end > state.First {
			first := end - min(pageSize, end-state.First)
			page, bytes, err := l.readAll(ctx, first, end-1)
			if err != nil {
				yield(Message{}, err)
				return
			}
			for _, m := range slices.Backward(page) {
				if !yield(m, nil) {
					return
				}
			}
			end = first
			if bytes > maxPageBytes {
				pageSize = max(pageSize/2, 1)
			} else {
				pageSize = min(pageSize*2, PageSize)
			}
		}
	}
}

func (l *Log) readAll(ctx context.Context, first, last uint64) (msgs []Message, bytes int, err error) {
	for m, err := range l.Range(ctx, first, last) {
		if err != nil {
			return nil, 0, err
		}
		msgs = append(msgs, m)
		bytes += len(m.Data)
	}
	return msgs, bytes, nil
}

// Search returns the sequence number of the first message that is not older than
// t, or the one past the end. The time is taken from the message, since a restore
// resets JetStream's.
func (l *Log) Search(ctx context.Context, t time.Time, timeOf func(Message) (time.Time, error)) (uint64, error) {
	state, err := l.State(ctx)
	if err != nil {
		return 0, err
	}
	low := state.First
	high := state.Last + 1
	probe := low // the oldest message usually decides it
	for low < high {
		at, err := l.timeFrom(ctx, probe, state.Last, timeOf)
		if err != nil {
			return 0, err
		}
		if at.Before(t) {
			low = probe + 1
		} else {
			high = probe
		}
		probe = low + (high-low)/2
	}
	return low, nil
}

// timeFrom returns the time of the first message from first to last. If there
// is none, it is the zero time, since all have been dropped.
func (l *Log) timeFrom(ctx context.Context, first, last uint64, timeOf func(Message) (time.Time, error)) (time.Time, error) {
	for m, err := range l.readable(l.survey(ctx, first, last, 1)) {
		if err != nil {
			return time.Time{}, err
		}
		return timeOf(m)
	}
	return time.Time{}, nil
}
