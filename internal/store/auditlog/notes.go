package auditlog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

const (
	// notePatience is how long Add waits for the store. An outage must lock nobody out.
	notePatience = 2 * time.Second
	// maxWaiting bounds the entries that are held in memory while the store is away.
	maxWaiting = 10_000
)

// Notes stores the entries that are no change: sign-ins, refusals, unmasked reads
// and reloads. It needs no owner. Entries that come together share a write.
type Notes struct {
	log    *Log
	logger *slog.Logger
	wake   chan struct{}

	mu        sync.Mutex
	waiting   []audit.Record
	stored    chan struct{} // closed once all of waiting has been dealt with
	isStopped bool
	isAway    bool // the last write has failed
}

// Notes returns a writer, which stores nothing until Run.
func (l *Log) Notes(logger *slog.Logger) *Notes {
	return &Notes{log: l, logger: logger, wake: make(chan struct{}, 1), stored: make(chan struct{})}
}

// Add gives an entry its time, and returns once it is on disk. If the store is away,
// it returns sooner, and the entry is stored later. One that cannot be is logged.
func (n *Notes) Add(entry audit.Entry) {
	s := n.log.store
	entry = entry.Cleaned(s.Scrubber.Clean)
	entry.Time = s.Clock.Now()
	stored := n.enqueue(audit.Record{Entry: entry})
	if stored == nil {
		return
	}
	select {
	case <-stored:
	case <-time.After(notePatience):
	}
}

// enqueue returns what to wait on, or nil if waiting is of no use.
func (n *Notes) enqueue(record audit.Record) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isStopped || len(n.waiting) >= maxWaiting {
		n.logLost(record)
		return nil
	}
	n.waiting = append(n.waiting, record)
	select {
	case n.wake <- struct{}{}:
	default:
	}
	if n.isAway {
		return nil
	}
	return n.stored
}

// Run stores entries until ctx ends, and then gives those that are left one more try.
func (n *Notes) Run(ctx context.Context) {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() {
		retry.Sleep(writing, notePatience)
		cancel()
	})
	defer stopWatching()
	for ctx.Err() == nil {
		select {
		case <-n.wake:
		case <-ctx.Done():
		}
		n.flush(writing)
	}
	n.mu.Lock()
	n.isStopped = true
	n.mu.Unlock()
	n.flush(writing)
}

func (n *Notes) flush(ctx context.Context) {
	n.mu.Lock()
	records := n.waiting
	stored := n.stored
	n.waiting = nil
	n.stored = make(chan struct{})
	n.mu.Unlock()
	defer close(stored)

	for len(records) > 0 {
		count, err := n.writePage(ctx, records)
		if err != nil {
			break
		}
		records = records[count:]
	}
	for _, record := range records {
		n.logLost(record)
	}
}

var untilStored = retry.Policy{Pause: 100 * time.Millisecond, MaxPause: time.Second}

func (n *Notes) writePage(ctx context.Context, records []audit.Record) (count int, err error) {
	page, count, err := n.log.encodePage(records)
	if err != nil {
		return 0, err
	}
	s := n.log.store
	msgs := []store.Message{{Topic: topicNotes, ID: event.NewID(), Data: page}}
	mayPass := func(error) bool { return s.Damage() == nil }
	err = untilStored.Do(ctx, mayPass, func() error {
		err := s.Damage() // a write would hide that the log has lost its end
		if err == nil {
			err = s.Audit.Append(ctx, msgs)
		}
		n.noteOutcome(err)
		return err
	})
	if err != nil {
		return 0, err
	}
	s.Audited.Add(records[:count])
	return count, nil
}

func (n *Notes) noteOutcome(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil && !n.isAway {
		n.logger.Error("cannot write the audit record just now", "error", err)
	}
	n.isAway = err != nil
}

func (n *Notes) logLost(r audit.Record) {
	n.logger.Error("the audit record lacks this entry",
		"at", r.Time, "user", r.User, "via", r.Via, "action", r.Action, "target", r.Target, "reason", r.Reason, "allowed", r.Allowed)
}
