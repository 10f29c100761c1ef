package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/index"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
)

const (
	// A batch is written once it has batchSize rows, is batchAge old, or is needed for an answer.
	batchSize = 8 << 10
	batchAge  = 5 * time.Second
	// What retention has dropped is removed once it is this share of what is left.
	prunedShare = 16
)

// The indexer fills the index from the bus and from history. When anything is wrong
// with the index, it throws that away and begins again.
type indexer struct {
	fleet *Fleet
	pace  pace

	mu      sync.Mutex
	index   *index.Index // nil while there is none
	written index.Progress
	// fault is why the index is to be discarded, or why there is none.
	fault     error
	isAwaited bool

	// The rest is for its own goroutine.
	batch     index.Batch
	read      index.Progress
	writtenAt time.Time
	pruned    [2]uint64 // by index.Log, the sequence number below which nothing is left
}

func newIndexer(f *Fleet) *indexer { return &indexer{fleet: f, pace: newPace()} }

// An indexError is a fault of the index itself, and not of the logs that it is made from.
type indexError struct{ cause error }

func (e *indexError) Error() string { return "the index is being rebuilt: " + e.cause.Error() }

// Is marks it as something that passes.
func (e *indexError) Is(target error) bool { return target == store.ErrUnavailable }

// IsIndexFault reports whether a search has failed because of the index. Asked again, it does without.
func IsIndexFault(err error) bool {
	_, isFault := errors.AsType[*indexError](err)
	return isFault
}

// blame marks an error that the index has given.
func blame(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &indexError{cause: err}
}

func (x *indexer) run(ctx context.Context) {
	x.fleet.persist(ctx, "cannot fill the index just now", func() error {
		err := x.fill(ctx)
		if !IsIndexFault(err) {
			return err
		}
		x.change(func() { x.fault = err })
		_ = index.Discard(x.fleet.cfg.Dir) // if that fails, so does the next attempt, and says why
		return err
	})
}

func (x *indexer) change(edit func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	edit()
}

// fill opens the index, and keeps it up to date until something fails.
func (x *indexer) fill(ctx context.Context) error {
	opened, progress, err := x.open(ctx)
	if err != nil {
		return blame(ctx, err)
	}
	defer opened.Close()

	x.batch = index.Batch{}
	x.read = progress
	x.pruned = [2]uint64{}
	x.change(func() {
		x.index = opened
		x.written = progress
		x.fault = nil
	})
	defer x.change(func() { x.index = nil })

	for {
		if err := x.pass(ctx, opened); err != nil {
			return err
		}
	}
}

func (x *indexer) open(ctx context.Context) (*index.Index, index.Progress, error) {
	dir := x.fleet.cfg.Dir
	opened, progress, err := index.Open(ctx, dir, x.fleet.store.Identity())
	if !errors.Is(err, index.ErrOutdated) {
		return opened, progress, err
	}
	x.fleet.log.Info("the index is being rebuilt", "reason", err)
	if err := index.Discard(dir); err != nil {
		return nil, index.Progress{}, err
	}
	return index.Open(ctx, dir, x.fleet.store.Identity())
}

// extent is how far the logs that are indexed reach.
type extent struct{ events, history store.State }

func (f *Fleet) extent(ctx context.Context) (e extent, err error) {
	e.events, err = f.store.Events.State(ctx)
	if err != nil {
		return extent{}, err
	}
	e.history, err = f.store.History.State(ctx)
	return e, err
}

func (e extent) unread(p index.Progress) uint64 {
	return unread(p.Events, e.events.First, e.events.Last) + unread(p.History, e.history.First, e.history.Last)
}

func (x *indexer) pass(ctx context.Context, opened *index.Index) error {
	var fault error
	var isAwaited bool
	x.change(func() {
		fault = x.fault
		isAwaited = x.isAwaited
		x.isAwaited = false
	})
	if fault != nil {
		return fault
	}
	logs, err := x.fleet.extent(ctx)
	if err != nil {
		return err
	}
	if err := x.check(opened, logs); err != nil {
		return blame(ctx, err)
	}
	found := logs.unread(x.read)
	if err := x.readEvents(ctx, logs); err != nil {
		return err
	}
	if err := x.readRuns(ctx, logs); err != nil {
		return err
	}
	if isAwaited || x.batch.Len() >= batchSize || time.Since(x.writtenAt) >= batchAge {
		if err := x.write(ctx, opened, logs); err != nil {
			return blame(ctx, err)
		}
	}
	if logs.unread(x.read) == 0 {
		x.pace.pause(ctx, found)
	}
	return nil
}

func (x *indexer) check(opened *index.Index, logs extent) error {
	if x.read.Events > logs.events.Last || x.read.History > logs.history.Last {
		return errors.New("it is ahead of what is stored")
	}
	return opened.CheckFile()
}

var errBatchFull = errors.New("the batch is full")

// readEvents stops at a full batch, since one announcement can name every minion.
func (x *indexer) readEvents(ctx context.Context, logs extent) error {
	span := nextEvents(x.read.Events, logs.events, &x.fleet.cfg.Inbox.forIndexer)
	err := x.fleet.readEvents(ctx, span, func(stored event.Stored) error {
		err := addEvent(&x.batch, stored)
		if err == nil && x.batch.Len() >= batchSize {
			span.last = stored.Envelope.Seq
			return errBatchFull
		}
		return err
	})
	if err != nil && !errors.Is(err, errBatchFull) {
		return err
	}
	x.read.Events = span.last
	return nil
}

func (x *indexer) readRuns(ctx context.Context, logs extent) error {
	first, last := nextStretch(x.read.History, logs.history)
	for m, err := range x.fleet.store.History.Range(ctx, first, last) {
		if err != nil {
			return err
		}
		if err := addRuns(&x.batch, m); err != nil {
			x.fleet.log.Warn("the index passes over some runs", "error", err)
		}
		if x.batch.Len() >= batchSize {
			last = m.Seq
			break
		}
	}
	x.read.History = last
	return nil
}

func (x *indexer) write(ctx context.Context, opened *index.Index, logs extent) error {
	x.writtenAt = time.Now()
	if x.read != x.written {
		if err := opened.Write(ctx, &x.batch, x.read); err != nil {
			return err
		}
		x.batch = index.Batch{}
		x.change(func() { x.written = x.read })
	}
	if err := x.prune(ctx, opened, index.Events, logs.events); err != nil {
		return err
	}
	return x.prune(ctx, opened, index.History, logs.history)
}

func (x *indexer) prune(ctx context.Context, opened *index.Index, log index.Log, state store.State) error {
	dropped := state.First - 1 - min(x.pruned[log], state.First-1)
	if dropped == 0 || dropped < state.Messages/prunedShare {
		return nil
	}
	x.pruned[log] = state.First - 1
	position := state.First
	if log == index.History {
		position = uint64(history.StartOf(state.First))
	}
	if err := opened.DropBefore(ctx, log, position); err != nil {
		return err
	}
	return opened.Compact(ctx)
}

// await returns the index once it has all that is stored now. If that would take
// more than a moment it returns nil, and why.
func (x *indexer) await(ctx context.Context) (whole *index.Index, why string) {
	logs, err := x.fleet.extent(ctx)
	if err != nil {
		return nil, "the stored events cannot be read: " + err.Error()
	}
	var fault error
	left := x.pace.await(ctx, func() uint64 {
		x.mu.Lock()
		defer x.mu.Unlock()
		whole = x.index
		fault = x.fault
		left := logs.unread(x.written)
		switch {
		case fault != nil:
			return 0
		case whole == nil: // it is being opened
			return 1
		}
		x.isAwaited = x.isAwaited || left > 0 && left <= maxAwaited
		return left
	})
	switch {
	case fault != nil:
		return nil, fault.Error()
	case left > 0:
		return nil, lag("the index", left)
	}
	return whole, ""
}

// failed has an index rebuilt in which a query has met an error, and returns that error marked.
func (x *indexer) failed(ctx context.Context, which *index.Index, err error) error {
	err = blame(ctx, err)
	if !IsIndexFault(err) {
		return err
	}
	x.change(func() {
		if x.index == which {
			x.fault = err
		}
	})
	x.pace.hurry()
	return err
}

// IndexState is how the index stands.
type IndexState struct {
	Bytes int64
	// Unread counts the stored messages that it has yet to take in.
	Unread uint64
}

// IndexState waits for nothing but the logs.
func (f *Fleet) IndexState(ctx context.Context) (IndexState, error) {
	logs, err := f.extent(ctx)
	if err != nil {
		return IndexState{}, fmt.Errorf("measure the index: %w", err)
	}
	var written index.Progress
	f.indexer.change(func() {
		if f.indexer.index != nil {
			written = f.indexer.written
		}
	})
	return IndexState{Bytes: index.Size(f.cfg.Dir), Unread: logs.unread(written)}, nil
}
