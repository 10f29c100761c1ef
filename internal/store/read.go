package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// PageSize is how many messages a scan reads at once.
const PageSize = 512

const maxPageBytes = 4 << 20

// Read returns up to limit messages from seq on, of one topic or, if that is
// empty, of all. On a cluster any replica answers, and may lack the newest.
func (l *Log) Read(ctx context.Context, topic string, from uint64, limit int) (msgs []Message, err error) {
	get := map[string]any{"seq": max(from, 1), "batch": limit, "max_bytes": maxPageBytes}
	if topic != "" {
		get["next_by_subj"] = l.prefix + topic
	}
	request, err := json.Marshal(get)
	if err != nil {
		return nil, err
	}
	wait := attemptTimeout
	if l.cfg.Replicas > 1 {
		wait /= 8 // asking another replica is quicker than waiting for one that has paused
	}
	err = l.retry(ctx, func(ctx context.Context) error {
		msgs, err = l.get(ctx, request, limit, wait)
		wait += wait / 2
		return err
	})
	return msgs, l.wrap(err)
}

func (l *Log) get(ctx context.Context, request []byte, limit int, wait time.Duration) ([]Message, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	inbox, replies := l.nc.NewInbox(), make(chan *nats.Msg, limit+1) // SubscribeSync's own would be half a megabyte
	sub, err := l.nc.ChanSubscribe(inbox, replies)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	if err := l.nc.PublishRequest("$JS.API.DIRECT.GET."+l.cfg.Name, inbox, request); err != nil {
		return nil, err
	}
	var msgs []Message
	for previous := "0"; ; {
		var m *nats.Msg
		select {
		case m = <-replies:
		case <-ctx.Done():
			if len(msgs) > 0 {
				return msgs, nil // a short page
			}
			return nil, ctx.Err()
		}
		switch status := m.Header.Get("Status"); status {
		case "204", "404":
			return msgs, nil
		case "":
		case "503":
			return nil, nats.ErrNoResponders
		default:
			return nil, fmt.Errorf("direct get: %s %s", status, m.Header.Get("Description"))
		}
		if m.Header.Get(jetstream.LastSequenceHeader) != previous {
			return nil, errors.New("direct get: a message went missing on the way")
		}
		previous = m.Header.Get(jetstream.SequenceHeader)
		seq, err := strconv.ParseUint(previous, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("direct get: %w", err)
		}
		msgs = append(msgs, Message{Seq: seq, Topic: strings.TrimPrefix(m.Header.Get(jetstream.SubjectHeader), l.prefix), Data: m.Data})
	}
}

// Range yields the messages from first to last, oldest first. Those that were
// dropped are passed over. The log must have reached last.
func (l *Log) Range(ctx context.Context, first, last uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for next := max(first, 1); next <= last; {
			page, err := l.page(ctx, next, int(min(last-next+1, PageSize)))
			if err != nil {
				yield(Message{}, err)
			}
			if len(page) == 0 {
				return
			}
			for _, m := range page {
				if m.Seq > last || !yield(m, nil) {
					return
				}
				next = m.Seq + 1
			}
		}
	}
}

// page is Read for messages that are known to have been stored: it does not
// take a lagging replica's word that there are none.
func (l *Log) page(ctx context.Context, from uint64, limit int) (msgs []Message, err error) {
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); time.Sleep(pause / 10) {
		if msgs, err = l.Read(ctx, "", from, limit); err != nil || len(msgs) > 0 {
			return msgs, err
		}
		if state, err := l.State(ctx); err != nil || max(from, state.First) > state.Last {
			return nil, err
		}
	}
	return nil, l.wrap(fmt.Errorf("no replica has message %d", from))
}

// Backward yields the messages below before, newest first. Zero means from the end.
func (l *Log) Backward(ctx context.Context, before uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		state, err := l.State(ctx)
		if err != nil {
			yield(Message{}, err)
			return
		}
		if before == 0 || before > state.Last {
			before = state.Last + 1
		}
		// Windows start small, as most readers want only the newest, and stay
		// small where messages are large.
		for window := uint64(4); before > state.First; {
			first := before - min(window, before-state.First)
			var page []Message
			size := 0
			for m, err := range l.Range(ctx, first, before-1) {
				if err != nil {
					yield(m, err)
					return
				}
				page, size = append(page, m), size+len(m.Data)
			}
			for _, m := range slices.Backward(page) {
				if !yield(m, nil) {
					return
				}
			}
			before = first
			if size > maxPageBytes {
				window = max(window/2, 1)
			} else {
				window = min(window*2, PageSize)
			}
		}
	}
}

// Topic yields the messages of one topic, oldest first.
func (l *Log) Topic(ctx context.Context, topic string) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for next := uint64(1); ; {
			page, err := l.Read(ctx, topic, next, PageSize)
			if err != nil {
				yield(Message{}, err)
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

// Search returns the first place whose message is not older than t, or the one
// past the end. The time is taken from the message, since a restore resets JetStream's.
func (l *Log) Search(ctx context.Context, t time.Time, timeOf func(Message) (time.Time, error)) (uint64, error) {
	state, err := l.State(ctx)
	if err != nil {
		return 0, err
	}
	low, high := state.First, state.Last+1
	for probe := low; low < high; probe = low + (high-low)/2 { // the first probe usually settles it
		page, err := l.page(ctx, probe, 1)
		if err != nil || len(page) == 0 {
			return high, err
		}
		at, err := timeOf(page[0])
		if err != nil {
			return 0, err
		}
		if at.Before(t) {
			low = probe + 1
		} else {
			high = probe
		}
	}
	return low, nil
}
