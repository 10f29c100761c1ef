package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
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
	// At, if set, is the place that the message must get. It serves a log's only
	// writer in place of ID, and costs no memory.
	At   uint64
	Data []byte
}

// ErrMoved reports that a message could not get its place. A write whose
// acknowledgement was lost may have taken it.
var ErrMoved = errors.New("the log has grown meanwhile")

const (
	minBatch = 8    // below this, an atomic batch costs more than the syncs that it saves
	maxBatch = 1000 // JetStream's limit
)

// Append stores msgs in order and sets their Seq; that of a repeat is 0. After
// an error, the first few may have been stored. A message with neither ID nor At
// may be stored twice.
//
// Only one write is in flight at a time. Of several, JetStream could lose the first
// in an election, or refuse it for its size, and then store the second.
func (l *Log) Append(ctx context.Context, msgs []Message) error {
	for len(msgs) > 0 {
		if err := l.faulty(); err != nil {
			return err
		}
		n := min(len(msgs), maxBatch)
		// One repeat refuses a whole batch, so a failed one is sent again singly.
		if n < minBatch || l.appendBatch(ctx, msgs[:n]) != nil {
			for i := range n {
				if err := l.retry(ctx, func(ctx context.Context) error { return l.appendOne(ctx, &msgs[i]) }); err != nil {
					return l.wrap(err)
				}
			}
		}
		msgs = msgs[n:]
	}
	return nil
}

func (l *Log) outgoing(m Message) *nats.Msg {
	out := &nats.Msg{Subject: l.prefix + m.Topic, Data: m.Data, Header: nats.Header{}}
	if m.ID != "" {
		out.Header.Set(jetstream.MsgIDHeader, m.ID)
	}
	if m.At != 0 {
		out.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(m.At-1, 10))
	}
	return out
}

func (l *Log) appendOne(ctx context.Context, m *Message) error {
	ack, err := l.js.PublishMsg(ctx, l.outgoing(*m), jetstream.WithRetryAttempts(0))
	switch api, refused := errors.AsType[*jetstream.APIError](err); {
	case refused && api.ErrorCode == codeStoreFailed && strings.Contains(api.Description, "maximum bytes"):
		return ErrFull
	case refused && (api.ErrorCode == codeWrongPlace || api.ErrorCode == codePlaceInFlight):
		return ErrMoved
	case err == nil && !ack.Duplicate:
		m.Seq = ack.Sequence
	}
	return err
}

// appendBatch stores msgs atomically, which on one server takes a single sync.
func (l *Log) appendBatch(ctx context.Context, msgs []Message) error {
	id := rand.Text()
	var out *nats.Msg
	for i, m := range msgs {
		if i > 0 {
			m.At = 0 // only the first of a batch may name its place
		}
		out = l.outgoing(m)
		out.Header.Set("Nats-Batch-Id", id)
		out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(msgs)-1 {
			out.Header.Set("Nats-Batch-Commit", "1")
		} else if err := l.nc.PublishMsg(out); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	reply, err := l.nc.RequestMsgWithContext(ctx, out)
	if err != nil {
		return err
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &ack); err != nil {
		return err
	}
	if ack.Error != nil {
		return ack.Error
	}
	for i := range msgs {
		msgs[i].Seq = ack.Seq - uint64(len(msgs)-1-i)
	}
	return nil
}
