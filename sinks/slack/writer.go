package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// batchBytes is the size past which split starts another commit.
const batchBytes = 256 << 10

// A store writes changes to the ledger in the order they were made in memory,
// which concurrent calls of Commit would not keep, and without the outbox's lock
// being held meanwhile. What is changed under one hold of that lock is committed
// together, unless split comes between.
type store struct {
	mu      *sync.Mutex // the outbox's; callers of put, drop, file and split hold it
	ledger  sinks.Ledger
	last    *batch
	retired bool
}

type batch struct {
	entries  map[string]json.RawMessage
	receipts []sinks.Receipt
	size     int
	sealed   bool
	done     chan struct{}
	err      error
}

func (s *store) put(key string, record any) {
	b := s.open()
	text, err := value.Encode(record)
	b.entries[key], b.err = text, errors.Join(b.err, err)
	b.size += len(key) + len(text)
}

func (s *store) drop(key string) {
	b := s.open()
	b.entries[key] = nil
	b.size += len(key)
}

func (s *store) file(r sinks.Receipt) {
	b := s.open()
	b.receipts = append(b.receipts, r)
	b.size += len(r.Run) + len(r.Step) + len(r.Error)
}

// split marks a point at which a crash would leave a sound state.
func (s *store) split() {
	if s.last != nil && s.last.size > batchBytes {
		s.last.sealed = true
	}
}

func (s *store) open() *batch {
	if s.last == nil || s.last.sealed {
		b := &batch{entries: map[string]json.RawMessage{}, done: make(chan struct{})}
		go s.commit(s.last, b)
		s.last = b
	}
	return s.last
}

// commit writes b once the batch before it is durable. After one failure nothing more is written.
func (s *store) commit(before, b *batch) {
	defer close(b.done)
	var err error
	if before != nil {
		<-before.done
		err = before.err
	}
	s.mu.Lock()
	b.sealed = true
	if s.retired {
		err = errors.New("the queue has been reopened")
	}
	s.mu.Unlock()

	if err != nil {
		b.err = err
	} else if b.err == nil {
		// The batch is shared, so no one caller's context may cancel it.
		b.err = s.ledger.Commit(context.Background(), b.entries, b.receipts...)
	}
}

// sync waits until all changes so far are durable.
func (s *store) sync(ctx context.Context) error {
	s.mu.Lock()
	b := s.last
	s.mu.Unlock()
	if b == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-b.done:
	}
	if b.err != nil {
		return fmt.Errorf("store the Slack queue: %w", b.err)
	}
	return nil
}

// retire keeps changes from an earlier spell in charge out of the ledger.
func (s *store) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
}
