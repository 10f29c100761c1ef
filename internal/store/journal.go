package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const maxPart = 512 << 10

// A Journal is a log of entries of any size, each written on condition that
// nobody else has written since. That gives atomicity and fencing. It is for
// one goroutine.
type Journal struct {
	log    *Log
	writer string
	last   uint64
	// provedAt is when the last write that succeeded was begun.
	provedAt atomic.Pointer[time.Time]
}

// A Mark heads each message of the journal.
type Mark struct {
	Format int    `json:"v"`
	Owner  string `json:"owner"`
	Part   int    `json:"part"`
	Parts  int    `json:"parts"`
	// Sum is the checksum of what follows the mark. Format 1 has none.
	Sum uint32 `json:"sum,omitempty"`
	// Seq is where the message stands. It is set when reading.
	Seq uint64 `json:"-"`
}

// Released reports whether the owner has given the journal up.
func (m Mark) Released() bool { return m.Parts == 0 }

// NewJournal returns a journal that writes as owner.
func NewJournal(log *Log, owner string) *Journal {
	return &Journal{log: log, writer: owner + "/" + rand.Text()[:6]}
}

// Newest returns the mark of the last message. An empty journal counts as released.
func (j *Journal) Newest(ctx context.Context) (Mark, error) {
	for m, err := range j.log.Backward(ctx, 0) {
		if err != nil {
			return Mark{}, err
		}
		j.log.watermark.raise(m.Seq)
		mark, _, err := splitMark(m)
		return mark, err
	}
	return Mark{}, nil
}

// Last returns the sequence number of the last message that was replayed or written.
func (j *Journal) Last() uint64 { return j.last }

// SinceProof returns how long ago a write last showed that nobody else had written.
// Each part of a long entry counts. It may be called from any goroutine, after a first write.
func (j *Journal) SinceProof() time.Duration { return time.Since(*j.provedAt.Load()) }

// Append writes entry durably.
func (j *Journal) Append(ctx context.Context, entry []byte) error {
	for m := range j.Messages(entry) {
		if err := j.write(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// Messages yields the messages that hold an entry.
func (j *Journal) Messages(entry []byte) iter.Seq[Message] {
	size := min(maxPart, j.log.MaxMessage()-256)
	parts := max((len(entry)+size-1)/size, 1)
	return func(yield func(Message) bool) {
		for i := range parts {
			body := entry[i*size : min((i+1)*size, len(entry))]
			if !yield(j.message(i, parts, body)) {
				return
			}
		}
	}
}

func (j *Journal) message(part, parts int, body []byte) Message {
	mark := Mark{Format: Format, Owner: j.writer, Part: part, Parts: parts, Sum: checksum(body)}
	head, _ := json.Marshal(mark) // numbers and a string always encode
	return Message{Topic: "commit", Data: slices.Concat(head, []byte{'\n'}, body)}
}

// Release tells standbys that they need not wait for the lease to run out.
func (j *Journal) Release(ctx context.Context) error { return j.write(ctx, j.message(0, 0, nil)) }

// DropBefore removes the messages below seq.
func (j *Journal) DropBefore(ctx context.Context, seq uint64) error {
	return j.log.DropBefore(ctx, seq)
}

func (j *Journal) write(ctx context.Context, m Message) error {
	if err := j.log.diskFault(); err != nil {
		return err
	}
	began := time.Now()
	err := j.log.retry(ctx, func(attempt context.Context) error {
		_, err := j.log.js.Publish(attempt, j.log.prefix+m.Topic, m.Data,
			jetstream.WithExpectLastSequence(j.last), jetstream.WithRetryAttempts(0))
		if _, refused := errors.AsType[*jetstream.APIError](err); refused {
			return j.explainRefusal(ctx, m.Data, err)
		}
		return err
	})
	if err == nil {
		j.last++
		j.provedAt.Store(&began)
		j.log.watermark.raise(j.last)
	}
	return j.log.wrap(err)
}

// explainRefusal finds out whether a refused write has met another writer, or itself:
//
//  1. We write message n, on condition that the last is n-1.
//  2. JetStream stores it, and the acknowledgement is lost.
//  3. We write it again, and are refused, since the last is now n.
//
// That looks just like a takeover, until message n is read back.
func (j *Journal) explainRefusal(ctx context.Context, data []byte, refusal error) error {
	state, err := j.log.State(ctx)
	if err != nil {
		return err
	}
	if state.Last == j.last {
		return errors.New(refusal.Error()) // no longer an answer from JetStream, so it is tried again
	}
	page, err := j.log.readStored(ctx, storedRead{from: j.last + 1, last: j.last + 1, limit: 1})
	if err != nil {
		return err
	}
	isOurs := len(page) == 1 && page[0].Seq == j.last+1 && bytes.Equal(page[0].Data, data)
	if !isOurs {
		return ErrFenced
	}
	return nil
}

func splitMark(m Message) (Mark, []byte, error) {
	head, body, _ := bytes.Cut(m.Data, []byte{'\n'})
	mark := Mark{Seq: m.Seq}
	if err := json.Unmarshal(head, &mark); err != nil {
		return mark, nil, Damaged("journal message %d cannot be read (%v)", m.Seq, err)
	}
	if err := CheckFormat(mark.Format); err != nil {
		return mark, nil, err
	}
	if mark.Sum != 0 && mark.Sum != checksum(body) {
		return mark, nil, Damaged("journal message %d does not match its checksum", m.Seq)
	}
	return mark, body, nil
}
