package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// PageSize is how many messages a scan reads at once.
const PageSize = 512

const maxPageBytes = 4 << 20

// A getRequest is JetStream's request for a direct get.
type getRequest struct {
	Seq      uint64 `json:"seq"`
	Batch    int    `json:"batch"`
	MaxBytes int    `json:"max_bytes"`
	Subject  string `json:"next_by_subj,omitempty"`
}

// The statuses of a reply to a direct get.
const (
	statusMessage      = ""
	statusEndOfBatch   = "204"
	statusNotFound     = "404"
	statusNoResponders = "503"
)

// Read returns up to limit messages, starting at from, of one topic or, if that
// is empty, of all. On a cluster any replica answers, and may lack the newest.
func (l *Log) Read(ctx context.Context, topic string, from uint64, limit int) ([]Message, error) {
	request := getRequest{Seq: max(from, 1), Batch: limit, MaxBytes: maxPageBytes}
	if topic != "" {
		request.Subject = l.prefix + topic
	}
	timeout := attemptTimeout
	if l.cfg.Replicas > 1 {
		timeout /= 8 // asking another replica is quicker than waiting for one that has paused
	}
	var msgs []Message
	err := l.retry(ctx, func(ctx context.Context) (err error) {
		msgs, err = l.get(ctx, request, timeout)
		timeout += timeout / 2
		return err
	})
	return msgs, l.wrap(err)
}

func (l *Log) get(ctx context.Context, request getRequest, timeout time.Duration) ([]Message, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	inbox := l.nc.NewInbox()
	replies := make(chan *nats.Msg, request.Batch+1) // SubscribeSync's own would be half a megabyte
	sub, err := l.nc.ChanSubscribe(inbox, replies)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	if err := l.nc.PublishRequest("$JS.API.DIRECT.GET."+l.cfg.Name, inbox, body); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return l.collect(ctx, replies)
}

// collect reads the replies to one direct get. If ctx ends after some have come,
// they make a short page.
func (l *Log) collect(ctx context.Context, replies <-chan *nats.Msg) ([]Message, error) {
	var msgs []Message
	var previous uint64
	for {
		var reply *nats.Msg
		select {
		case reply = <-replies:
		case <-ctx.Done():
			if len(msgs) == 0 {
				return nil, ctx.Err()
			}
			return msgs, nil
		}
		switch status := reply.Header.Get("Status"); status {
		case statusMessage:
		case statusEndOfBatch, statusNotFound:
			return msgs, nil
		case statusNoResponders:
			return nil, nats.ErrNoResponders
		default:
			return nil, fmt.Errorf("direct get: %s %s", status, reply.Header.Get("Description"))
		}
		m, err := l.messageOf(reply, previous)
		if err != nil {
			return nil, err
		}
		msgs = append(msgs, m)
		previous = m.Seq
	}
}

func (l *Log) messageOf(reply *nats.Msg, previous uint64) (Message, error) {
	if reply.Header.Get(jetstream.LastSequenceHeader) != strconv.FormatUint(previous, 10) {
		return Message{}, errors.New("direct get: a message went missing on the way")
	}
	seq, err := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return Message{}, fmt.Errorf("direct get: %w", err)
	}
	topic := l.topicOf(reply.Header.Get(jetstream.SubjectHeader))
	return Message{Seq: seq, Topic: topic, Data: reply.Data}, nil
}
