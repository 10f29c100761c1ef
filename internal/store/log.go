package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrFull reports a log that has reached its size limit.
var ErrFull = errors.New("the event store is full: raise bus.max_size, or let the backlog drain")

// A Log is one stream. Its methods are safe for concurrent use, and keep trying
// for some seconds while JetStream does not answer.
type Log struct {
	Name string

	nc     *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	cfg    jetstream.StreamConfig
	prefix string
}

// State describes a log's extent. An empty log has First past Last.
type State struct {
	First, Last uint64
	Messages    uint64
	Bytes       int64
}

// State asks the log's leader, so it is never behind an acknowledged write.
func (l *Log) State(ctx context.Context) (State, error) {
	info, err := l.info(ctx)
	if err != nil {
		return State{}, err
	}
	s := info.State
	return State{max(s.FirstSeq, 1), s.LastSeq, s.Msgs, int64(s.Bytes)}, nil
}

// Topics lists the topics that have messages.
func (l *Log) Topics(ctx context.Context) ([]string, error) {
	info, err := l.info(ctx, jetstream.WithSubjectFilter(l.prefix+">"))
	if err != nil {
		return nil, err
	}
	var topics []string
	for subject := range info.State.Subjects {
		topics = append(topics, strings.TrimPrefix(subject, l.prefix))
	}
	return topics, nil
}

func (l *Log) info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	err = retry(ctx, func(ctx context.Context) error {
		stream, err := l.js.Stream(ctx, l.cfg.Name) // a handle of our own: Info writes to it
		if err != nil {
			return err
		}
		if info = stream.CachedInfo(); len(opts) > 0 {
			info, err = stream.Info(ctx, opts...)
		}
		if err == nil && info.Cluster != nil && info.Cluster.Name != "" && info.Cluster.Leader == "" {
			err = errors.New("the stream has no leader")
		}
		return err
	})
	return info, l.wrap(err)
}

// DropBefore removes the messages below seq.
func (l *Log) DropBefore(ctx context.Context, seq uint64) error {
	if seq <= 1 { // to JetStream, 0 would mean all
		return nil
	}
	return l.purge(ctx, jetstream.WithPurgeSequence(seq))
}

// DropTopic removes the messages of one topic.
func (l *Log) DropTopic(ctx context.Context, topic string) error {
	return l.purge(ctx, jetstream.WithPurgeSubject(l.prefix+topic))
}

func (l *Log) purge(ctx context.Context, opt jetstream.StreamPurgeOpt) error {
	return l.wrap(retry(ctx, func(ctx context.Context) error { return l.stream.Purge(ctx, opt) }))
}

// MaxMessage is the most data that one message can hold.
func (l *Log) MaxMessage() int { return int(l.nc.MaxPayload()) - 1024 } // headers count too

// A Message is one entry of a log.
type Message struct {
	Seq   uint64
	Topic string // the last part of the subject; a log should have few
	// ID, if set, has the message stored only once within RepeatWindow.
	ID   string
	Data []byte
}

const (
	minBatch = 8    // below this, an atomic batch costs more than the syncs that it saves
	maxBatch = 1000 // JetStream's limit
)

// Append stores msgs in order and sets their Seq; that of a repeat is 0. After
// an error, some may have been stored. A message without an ID may be stored twice.
func (l *Log) Append(ctx context.Context, msgs []Message) error {
	for len(msgs) > 0 {
		n := min(len(msgs), maxBatch)
		// One repeat refuses a whole batch, so a failed one is sent again singly.
		if n < minBatch || l.cfg.Replicas > 1 || l.appendBatch(ctx, msgs[:n]) != nil {
			rest := msgs[:n]
			if err := retry(ctx, func(ctx context.Context) (err error) {
				rest, err = l.appendEach(ctx, rest)
				return err
			}); err != nil {
				return l.wrap(err)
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
	return out
}

// appendEach returns the messages from the first that was not acknowledged.
func (l *Log) appendEach(ctx context.Context, msgs []Message) (rest []Message, err error) {
	acks := make([]jetstream.PubAckFuture, len(msgs))
	for i, m := range msgs {
		// The client's own retries would reorder messages.
		if acks[i], err = l.js.PublishMsgAsync(l.outgoing(m), jetstream.WithRetryAttempts(0)); err != nil {
			return msgs, err
		}
	}
	for i, future := range acks {
		select {
		case ack := <-future.Ok():
			if !ack.Duplicate {
				msgs[i].Seq = ack.Sequence
			}
		case err := <-future.Err():
			if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == codeStoreFailed && strings.Contains(api.Description, "maximum bytes") {
				err = ErrFull
			}
			return msgs[i:], err
		case <-ctx.Done():
			return msgs[i:], ctx.Err()
		}
	}
	return nil, nil
}

// appendBatch stores msgs atomically, which on one server takes a single sync.
func (l *Log) appendBatch(ctx context.Context, msgs []Message) error {
	id := rand.Text()
	var out *nats.Msg
	for i, m := range msgs {
		out = l.outgoing(m)
		out.Header.Set("Nats-Batch-Id", id)
		out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(msgs)-1 {
			out.Header.Set("Nats-Batch-Commit", "1")
		} else if err := l.nc.PublishMsg(out); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 3*attemptTimeout)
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

func (l *Log) wrap(err error) error {
	if err == nil || errors.Is(err, ErrFull) {
		return err
	}
	return fmt.Errorf("%s log: %w", l.Name, err)
}
