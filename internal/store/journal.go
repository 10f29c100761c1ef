package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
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
	// Seq is where the message stands. It is set when reading.
	Seq uint64 `json:"-"`
}

// Released reports whether the owner has given the journal up.
func (m Mark) Released() bool { return m.Parts == 0 }

// NewJournal returns a journal that writes as owner.
func NewJournal(log *Log, owner string) *Journal {
	return &Journal{log: log, writer: owner + "/" + rand.Text()[:6]}
}

// Replay calls apply for each whole entry, oldest first, and readies the
// journal to append after the last. An entry that a crash cut short is passed over.
func (j *Journal) Replay(ctx context.Context, apply func(entry []byte) error) error {
	state, err := j.log.State(ctx)
	if err != nil {
		return err
	}
	var entry []byte
	nextPart := 0
	for m, err := range j.log.Range(ctx, state.First, state.Last) {
		if err != nil {
			return err
		}
		mark, body, err := splitMark(m)
		if err != nil {
			return err
		}
		if mark.Part == 0 {
			entry = entry[:0]
			nextPart = 0
		}
		if mark.Part != nextPart {
			continue
		}
		entry = append(entry, body...)
		nextPart++
		if nextPart != mark.Parts {
			continue
		}
		if err := apply(entry); err != nil {
			return fmt.Errorf("journal entry %d: %w", m.Seq, err)
		}
	}
	j.last = state.Last
	return nil
}

// Newest returns the mark of the last message. An empty journal counts as released.
func (j *Journal) Newest(ctx context.Context) (Mark, error) {
	for m, err := range j.log.Backward(ctx, 0) {
		if err != nil {
			return Mark{}, err
		}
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
	size := min(maxPart, j.log.MaxMessage()-256)
	parts := max((len(entry)+size-1)/size, 1)
	for i := range parts {
		body := entry[i*size : min((i+1)*size, len(entry))]
		if err := j.write(ctx, i, parts, body); err != nil {
			return err
		}
	}
	return nil
}

// Release tells standbys that they need not wait for the lease to run out.
func (j *Journal) Release(ctx context.Context) error { return j.write(ctx, 0, 0, nil) }

// DropBefore removes the messages below seq.
func (j *Journal) DropBefore(ctx context.Context, seq uint64) error {
	return j.log.DropBefore(ctx, seq)
}

func (j *Journal) write(ctx context.Context, part, parts int, body []byte) error {
	if err := j.log.diskFault(); err != nil {
		return err
	}
	head, err := json.Marshal(Mark{Format: Format, Owner: j.writer, Part: part, Parts: parts})
	if err != nil {
		return err
	}
	data := slices.Concat(head, []byte{'\n'}, body)
	began := time.Now()
	err = j.log.retry(ctx, func(attempt context.Context) error {
		_, err := j.log.js.Publish(attempt, j.log.prefix+"commit", data,
			jetstream.WithExpectLastSequence(j.last), jetstream.WithRetryAttempts(0))
		if _, refused := errors.AsType[*jetstream.APIError](err); refused {
			return j.explainRefusal(ctx, data, err)
		}
		return err
	})
	if err == nil {
		j.last++
		j.provedAt.Store(&began)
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
	page, err := j.log.readStored(ctx, j.last+1, 1)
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
		return mark, nil, fmt.Errorf("%w: journal message %d: %w", ErrUnreadable, m.Seq, err)
	}
	return mark, body, CheckFormat(mark.Format)
}
