package reactor

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
)

// A log that passes highWater percent of its size is cut back to lowWater.
const (
	highWater = 75
	lowWater  = 50
)

// retention drops what is old, or in the way of new events. JetStream's own limits
// would do that without regard for what has been processed or is still needed.
type retention struct {
	bus     *bus.Bus
	store   *store.Store
	history *history.History
	log     *slog.Logger
	loop    *loop

	mu       sync.Mutex // held for a whole sweep
	sweptAt  time.Time
	backupAt time.Time // when a backup was last heard to be reading
}

func newRetention(r *Reactor, l *loop) *retention {
	return &retention{bus: r.cfg.Bus, store: r.store, history: r.history, log: r.log, loop: l}
}

func (r *retention) run(ctx context.Context) {
	for retry.Sleep(ctx, time.Second) {
		err := r.sweepIfDue(ctx)
		if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot drop old events and runs", "error", err)
		}
	}
}

// holdForBackup puts off dropping by age. Making room still goes first.
func (r *retention) holdForBackup([]byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.backupAt = time.Now()
	return []byte{}
}

func (r *retention) sweepIfDue(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	isHeld := time.Since(r.backupAt) <= store.BackupHold
	isDue := time.Since(r.sweptAt) > min(r.store.Retain/10, time.Minute)
	if (isHeld || !isDue) && !r.needsRoom(ctx) {
		return nil
	}
	r.sweptAt = time.Now()
	return r.sweep(ctx)
}

func (r *retention) needsRoom(ctx context.Context) bool {
	for _, log := range []*store.Log{r.store.Events, r.store.History} {
		state, err := log.State(ctx)
		if err == nil && r.isCrowded(state) {
			return true
		}
	}
	return false
}

func (r *retention) isCrowded(state store.State) bool {
	return state.Bytes > r.store.MaxSize/100*highWater
}

// cutoff returns the sequence number below which a log's messages should go,
// given the first that is young enough to stay.
func (r *retention) cutoff(state store.State, firstYoung uint64) uint64 {
	if !r.isCrowded(state) {
		return firstYoung
	}
	shareToDrop := 1 - float64(r.store.MaxSize/100*lowWater)/float64(state.Bytes)
	messagesToDrop := uint64(math.Ceil(shareToDrop * float64(state.Messages)))
	return max(firstYoung, state.First+messagesToDrop)
}

// sweep looks at the logs before it asks what is needed. The other way round:
//
//  1. The engine says what is needed.
//  2. A run fails and is filed, or another owner keeps an event aside.
//  3. The sweep finds that in the logs, takes it for unneeded, and drops it.
func (r *retention) sweep(ctx context.Context) error {
	kept, err := r.keptTopics(ctx)
	if err != nil {
		return err
	}
	filed, err := r.store.History.State(ctx)
	if err != nil {
		return err
	}
	since := time.Now().Add(-r.store.Retain)
	needs, err := r.needs(ctx)
	if err != nil {
		return err
	}
	if err := r.dropEvents(ctx, since, needs, kept); err != nil {
		return err
	}
	if err := r.dropRuns(ctx, since, needs, filed); err != nil {
		return err
	}
	return r.dropKept(ctx, needs, kept)
}

func (r *retention) keptTopics(ctx context.Context) (map[string]bool, error) {
	topics, err := r.store.Kept.Topics(ctx)
	kept := map[string]bool{}
	for _, topic := range topics {
		kept[topic] = true
	}
	return kept, err
}

func (r *retention) needs(ctx context.Context) (engine.Needs, error) {
	var needs engine.Needs
	err := r.loop.do(ctx, func() {
		r.loop.mustCommit = r.loop.dirty // the cursor must be durable before events behind it go
		needs = r.loop.engine.Needs()
	})
	if err != nil {
		return engine.Needs{}, err
	}
	return needs, nil
}

// dropEvents copies aside what open and failed runs need, so that one old run pins nothing else.
func (r *retention) dropEvents(ctx context.Context, since time.Time, needs engine.Needs, kept map[string]bool) error {
	state, err := r.store.Events.State(ctx)
	if err != nil {
		return err
	}
	firstYoung, err := r.bus.Search(ctx, since)
	if err != nil {
		return err
	}
	cutoff := min(r.cutoff(state, firstYoung), needs.Floor)
	if cutoff <= state.First {
		return nil
	}
	var toKeep []uint64
	for seq := range needs.Events {
		isDoomed := state.First <= seq && seq < cutoff
		if isDoomed && !kept[store.KeptEvent(seq)] {
			toKeep = append(toKeep, seq)
		}
	}
	for seqs := range slices.Chunk(toKeep, 32) {
		if err := r.keepEvents(ctx, seqs); err != nil {
			return err
		}
	}
	return r.store.Events.DropBefore(ctx, cutoff)
}

func (r *retention) keepEvents(ctx context.Context, seqs []uint64) error {
	var copies []store.Message
	for _, seq := range seqs {
		for m, err := range r.store.Events.Range(ctx, seq, seq) {
			if err != nil {
				return err
			}
			copies = append(copies, store.Message{Topic: store.KeptEvent(seq), Data: m.Data})
		}
	}
	return r.store.Kept.Append(ctx, copies)
}

// dropRuns copies aside the runs that await a retry or a dismissal.
func (r *retention) dropRuns(ctx context.Context, since time.Time, needs engine.Needs, state store.State) error {
	firstYoung, err := r.history.Search(ctx, since)
	if err != nil {
		return err
	}
	cutoff := min(r.cutoff(state, firstYoung), state.Last+1)
	if cutoff <= state.First {
		return nil
	}
	return r.history.Drop(ctx, state.First, cutoff, needs.Runs)
}

// dropKept removes the copies that nothing needs any more.
func (r *retention) dropKept(ctx context.Context, needs engine.Needs, kept map[string]bool) error {
	for seq := range needs.Events {
		delete(kept, store.KeptEvent(seq))
	}
	for id := range needs.Runs {
		delete(kept, history.KeptTopic(id))
	}
	for topic := range kept {
		if err := r.store.Kept.DropTopic(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}
