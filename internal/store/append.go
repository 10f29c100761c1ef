package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Message is one entry of a log.
type Message struct {
	Seq   uint64
	Topic string // the last part of the subject; a log should have few
	// ID, if set, has the message stored only once within RepeatWindow.
	ID string
	// At, if set, is the sequence number that the message must get. It serves a
	// log's only writer in place of ID, and costs no memory.
	At uint64
	// Follows, if set, is the sequence number that the last message of the topic must
	// have, or 0 for none. It serves a topic's only writer as At does, one message at a time.
	Follows *uint64
	Data    []byte

	// Repeat is set by Append if the log had the message's ID already.
	Repeat bool
	// Missing is set by Survey for a message that is lost. It has only a Seq.
	Missing bool
}

// IsStored reports whether Append has stored the message, now or before.
func (m Message) IsStored() bool { return m.Seq != 0 || m.Repeat }

const (
	minBatch = 8    // below this, an atomic batch costs more than the syncs that it saves
	maxBatch = 1000 // JetStream's limit
)

// Append stores msgs in order and sets their Seq; that of a repeat is 0. After
// an error, the first few may have been stored. A message with no ID, At or Follows
// may be stored twice.
//
// Only one write is in flight at a time. Otherwise this could happen:
//
//  1. Writes A and B are sent, in that order.
//  2. JetStream loses A in an election, or refuses it for its size.
//  3. It stores B. A is sent again, and now stands behind B.
func (l *Log) Append(ctx context.Context, msgs []Message) error {
	for i := range msgs {
		msgs[i].Seq = 0
		msgs[i].Repeat = false
	}
	for batch := range slices.Chunk(msgs, maxBatch) {
		reached := l.watermark.get().Seq
		err := l.appendBatch(ctx, batch)
		if err := cmp.Or(l.noteStored(batch, reached), err); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) appendBatch(ctx context.Context, batch []Message) error {
	if err := l.diskFault(); err != nil {
		return err
	}
	if len(batch) >= minBatch && l.appendAtomically(ctx, batch) == nil {
		return nil
	}
	// One repeat refuses a whole batch, so a failed one is sent again singly.
	return l.wrap(l.appendSingly(ctx, batch))
}

// noteStored raises the watermark. A number that it had reached before the write
// has been given out twice, so the log has lost its end while in use.
func (l *Log) noteStored(batch []Message, reached uint64) error {
	var last uint64
	for _, m := range batch {
		if m.Seq != 0 && m.Seq <= reached {
			return l.cutShort(m.Seq-1, reached)
		}
		last = max(last, m.Seq)
	}
	l.watermark.raise(last)
	return nil
}

func (l *Log) appendSingly(ctx context.Context, msgs []Message) error {
	for i := range msgs {
		err := l.retry(ctx, func(ctx context.Context) error {
			return l.appendOne(ctx, &msgs[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) appendOne(ctx context.Context, m *Message) error {
	ack, err := l.js.PublishMsg(ctx, l.natsMessage(*m), jetstream.WithRetryAttempts(0))
	if err != nil {
		return explainRefusal(err)
	}
	m.Repeat = ack.Duplicate
	if !m.Repeat {
		m.Seq = ack.Sequence
	}
	return nil
}

func explainRefusal(err error) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if !refused {
		return err
	}
	switch refusal.ErrorCode {
	case codeWrongSequence, codeSequenceInFlight:
		return ErrMoved
	case codeStoreFailed:
		if strings.Contains(refusal.Description, "maximum bytes") {
			return ErrFull
		}
		return Unavailable(err)
	}
	return err
}

// appendAtomically stores all of msgs or none, which on one server takes a single sync.
func (l *Log) appendAtomically(ctx context.Context, msgs []Message) error {
	batchID := rand.Text()
	last := len(msgs) - 1
	for i := range last {
		if err := l.nc.PublishMsg(l.batchMessage(batchID, i, msgs[i])); err != nil {
			return err
		}
	}
	commit := l.batchMessage(batchID, last, msgs[last])
	commit.Header.Set("Nats-Batch-Commit", "1")

	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	reply, err := l.nc.RequestMsgWithContext(ctx, commit)
	if err != nil {
		return err
	}
	var ack struct {
		Seq   uint64              `json:"seq"` // of the last message
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &ack); err != nil {
		return err
	}
	if ack.Error != nil {
		return ack.Error
	}
	for i := range msgs {
		msgs[i].Seq = ack.Seq - uint64(last-i)
	}
	return nil
}

func (l *Log) batchMessage(batchID string, index int, m Message) *nats.Msg {
	if index > 0 {
		m.At = 0 // only the first of a batch may name its sequence number
	}
	out := l.natsMessage(m)
	out.Header.Set("Nats-Batch-Id", batchID)
	out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(index+1))
	return out
}

func (l *Log) natsMessage(m Message) *nats.Msg {
	out := nats.NewMsg(l.prefix + m.Topic)
	out.Data = m.Data
	if m.ID != "" {
		out.Header.Set(jetstream.MsgIDHeader, m.ID)
	}
	if m.Follows != nil {
		out.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(*m.Follows, 10))
	}
	if m.At != 0 {
		out.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(m.At-1, 10))
	}
	return out
}
