package store

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/retry"
)

// TopicLost is the topic of an empty message that a repair has put in place of a
// lost one, so that those after it keep their sequence numbers. Readers pass over it.
const TopicLost = "lost"

// Survey yields every message that the log has or should have, oldest first.
// Those that cannot be read, or are gone from either end, are yielded as Missing.
// A sparse log may have lost others, which only CheckCount can tell.
func (l *Log) Survey(ctx context.Context) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		state, err := l.State(ctx)
		if err != nil {
			yield(Message{}, err)
			return
		}
		for m, err := range l.survey(ctx, state.First, state.Last, PageSize) {
			if !yield(m, err) || err != nil {
				return
			}
		}
		for seq := state.Last + 1; seq <= l.watermark.get().Seq; seq++ {
			if !yield(Message{Seq: seq, Missing: true}, nil) {
				return
			}
		}
	}
}

// survey yields the messages from first to last that have not been dropped,
// Missing ones included. Its pages grow from pageSize.
func (l *Log) survey(ctx context.Context, first, last, pageSize uint64) iter.Seq2[Message, error] {
	if !l.isSparse {
		return l.surveySpan(ctx, first, last, pageSize)
	}
	return func(yield func(Message, error) bool) {
		info, err := l.info(ctx, jetstream.WithDeletedDetails(true))
		if err != nil {
			yield(Message{}, err)
			return
		}
		next := first
		for _, gap := range append(slices.Sorted(slices.Values(info.State.Deleted)), last+1) {
			for m, err := range l.surveySpan(ctx, next, min(gap-1, last), pageSize) {
				if !yield(m, err) || err != nil {
					return
				}
			}
			next = max(next, gap+1)
		}
	}
}

// surveySpan is survey for messages among which no gap is expected.
func (l *Log) surveySpan(ctx context.Context, first, last, pageSize uint64) iter.Seq2[Message, error] {
	isDamaged := false
	return scan(max(first, 1), func(next uint64) ([]Message, error) {
		if next > last {
			return nil, nil
		}
		page, err := l.readStored(ctx, storedRead{
			from:      next,
			last:      last,
			limit:     int(min(last-next+1, pageSize)),
			isDamaged: isDamaged,
		})
		pageSize = min(2*pageSize, PageSize)
		if len(page) > 0 && page[0].Missing {
			isDamaged = true
			pageSize = 1
		}
		return slices.DeleteFunc(page, func(m Message) bool { return m.Seq > last }), err
	})
}

// A storedRead asks for messages that are known to have been stored.
type storedRead struct {
	from, last uint64
	limit      int
	// isDamaged says that damage has been confirmed, so more needs no second look.
	isDamaged bool
}

// readStored returns a page with no gap in it, or one Missing message, or nothing
// if all have been dropped. JetStream steps over a lost message as over a dropped
// one, and a lagging replica says that there is none, so neither is taken on trust.
func (l *Log) readStored(ctx context.Context, read storedRead) ([]Message, error) {
	for range l.untilConfirmed().Attempts(ctx) {
		page, err := l.Read(ctx, "", read.from, read.limit)
		if err != nil {
			return nil, err
		}
		if startsAt(page, read.from) {
			return upToGap(page), nil
		}
		next, exists, err := l.firstUndropped(ctx, read.from)
		if err != nil || !exists || next > read.last {
			return nil, err
		}
		read.from = next
		if startsAt(page, read.from) {
			return upToGap(page), nil
		}
		page, err = l.readFromLeader(ctx, read.from)
		if err != nil || len(page) > 0 {
			return page, err
		}
		if read.isDamaged {
			break
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// It may have been dropped just before the last look.
	next, exists, err := l.firstUndropped(ctx, read.from)
	switch {
	case err != nil || !exists:
		return nil, err
	case next > read.last:
		return nil, nil
	case next != read.from:
		return l.readStored(ctx, read)
	}
	return []Message{{Seq: read.from, Missing: true}}, nil
}

// untilConfirmed paces the looks at what seems to be lost. A server that is
// starting or stopping may not find a message, and one that has been deposed
// without knowing it answers with what it knew before.
func (l *Log) untilConfirmed() retry.Policy {
	policy := retry.Policy{Pause: 5 * time.Millisecond, MaxPause: 200 * time.Millisecond, Patience: time.Second}
	if l.cfg.Replicas > 1 {
		policy.Patience = patience
	}
	return policy
}

func startsAt(page []Message, seq uint64) bool { return len(page) > 0 && page[0].Seq == seq }

func upToGap(page []Message) []Message {
	for i, m := range page {
		if m.Seq != page[0].Seq+uint64(i) {
			return page[:i]
		}
	}
	return page
}

// firstUndropped returns the first sequence number, from seq on, at which the log should have a message.
func (l *Log) firstUndropped(ctx context.Context, seq uint64) (first uint64, exists bool, err error) {
	var opts []jetstream.StreamInfoOpt
	if l.isSparse {
		opts = append(opts, jetstream.WithDeletedDetails(true))
	}
	info, err := l.info(ctx, opts...)
	if err != nil {
		return 0, false, err
	}
	first = max(seq, l.stateOf(info).First)
	for _, dropped := range slices.Sorted(slices.Values(info.State.Deleted)) {
		if dropped == first {
			first++
		}
	}
	return first, first <= info.State.LastSeq, nil
}

// readFromLeader returns the message at seq, or none. The replica that answers
// direct gets may be behind, or be the only one with a damaged disk.
func (l *Log) readFromLeader(ctx context.Context, seq uint64) ([]Message, error) {
	request, _ := json.Marshal(map[string]uint64{"seq": seq}) // a number always encodes
	var page []Message
	err := l.retry(ctx, func(ctx context.Context) error {
		reply, err := l.nc.RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET."+l.cfg.Name, request)
		if err != nil {
			return err
		}
		page, err = l.parseLeadersReply(reply.Data)
		return err
	})
	return page, l.wrap(err)
}

func (l *Log) parseLeadersReply(text []byte) ([]Message, error) {
	var reply struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Subject string `json:"subject"`
			Seq     uint64 `json:"seq"`
			Data    []byte `json:"data"`
		} `json:"message"`
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return nil, err
	}
	switch {
	case reply.Error == nil:
		m := reply.Message
		return []Message{{Seq: m.Seq, Topic: l.topicOf(m.Subject), Data: m.Data}}, nil
	case reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, nil
	}
	return nil, reply.Error
}
