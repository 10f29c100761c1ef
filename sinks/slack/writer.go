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

// batchBytes is the size past which markConsistent starts another commit.
const batchBytes = 256 << 10

// A ledgerWriter writes changes to the ledger in the order they were made in memory,
// without the outbox's lock being held meanwhile. Calling Commit directly would not:
//
//  1. A step queues a message, lets go of the lock, and commits the message.
//  2. Another goroutine removes that message, and commits its deletion.
//  3. The second commit overtakes the first, and after a restart the message is back.
//
// What is changed under one hold of the lock is committed together, unless
// markConsistent comes between.
type ledgerWriter struct {
	// mu is the outbox's. Callers of put, drop, addReceipt and markConsistent hold it.
	mu      *sync.Mutex
	ledger  sinks.Ledger
	last    *batch
	retired bool
}

// A batch is the changes of one commit.
type batch struct {
	entries  map[string]json.RawMessage
	receipts []sinks.Receipt
	size     int
	sealed   bool          // it takes no more changes
	done     chan struct{} // closed once err is final
	err      error
}

func (w *ledgerWriter) put(key string, record any) {
	b := w.openBatch()
	text, err := value.Encode(record)
	b.err = errors.Join(b.err, err)
	b.entries[key] = text
	b.size += len(key) + len(text)
}

func (w *ledgerWriter) drop(key string) {
	b := w.openBatch()
	b.entries[key] = nil
	b.size += len(key)
}

func (w *ledgerWriter) addReceipt(r sinks.Receipt) {
	b := w.openBatch()
	b.receipts = append(b.receipts, r)
	b.size += len(r.Run) + len(r.Step) + len(r.Error)
}

// markConsistent marks a point at which a crash would leave a sound state, and so
// at which a large batch may end.
func (w *ledgerWriter) markConsistent() {
	if w.last != nil && w.last.size > batchBytes {
		w.last.sealed = true
	}
}

// openBatch returns the batch that takes changes, starting one if need be.
func (w *ledgerWriter) openBatch() *batch {
	if w.last != nil && !w.last.sealed {
		return w.last
	}
	previous := w.last
	b := &batch{entries: map[string]json.RawMessage{}, done: make(chan struct{})}
	w.last = b
	go func() {
		b.err = w.commit(previous, b)
		close(b.done)
	}()
	return b
}

// commit writes b once the previous batch is durable. After one failure nothing more is written.
func (w *ledgerWriter) commit(previous, b *batch) error {
	if previous != nil {
		<-previous.done
	}
	w.mu.Lock()
	b.sealed = true
	retired := w.retired
	w.mu.Unlock()

	switch {
	case retired:
		return errors.New("the queue has been reopened")
	case previous != nil && previous.err != nil:
		return previous.err
	case b.err != nil:
		return b.err
	}
	// The batch is shared, so no one caller's context may cancel it.
	return w.ledger.Commit(context.Background(), b.entries, b.receipts...)
}

// sync waits until all changes so far are durable.
func (w *ledgerWriter) sync(ctx context.Context) error {
	w.mu.Lock()
	b := w.last
	w.mu.Unlock()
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

// confirmInCharge fails if another process has taken over. See sinks.Ledger.
func (w *ledgerWriter) confirmInCharge(ctx context.Context) error {
	return w.ledger.Commit(ctx, nil)
}

// retire ends all writing, for this case:
//
//  1. This process loses charge of the runs, with a batch still to be written.
//  2. It takes charge again, and loads a new outbox from the ledger.
//  3. The old batch would change the ledger behind the new outbox.
func (w *ledgerWriter) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.retired = true
}
