package reactor

import (
	"context"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/store/values"
)

// A log that passes highWater percent of its size is cut back to lowWater.
const (
	highWater = 75
	lowWater  = 50
)

// warnedSweepEvery has a warning end soon after its cause.
const warnedSweepEvery = 2 * time.Second

// retention drops what is old, or in the way of new events. JetStream's own limits
// would do that without regard for what has been processed or is still needed.
type retention struct {
	bus         *bus.Bus
	store       *store.Store
	history     *history.History
	values      *values.Values
	log         *slog.Logger
	retainAudit time.Duration
	loop        *loop
	backlog     *backlog
	// clock is as the term began. Ages go by it unless the wall clock is behind, so
	// that a jump into next year does not drop all that is stored.
	clock store.Reading

	mu       sync.Mutex // held for a whole sweep
	sweptAt  time.Time
	wanted   int64     // the bytes of an event that waits for room
	backupAt time.Time // when a backup was last heard to be reading
}

func newRetention(r *Reactor, l *loop) *retention {
	return &retention{
		bus:         r.cfg.Bus,
		store:       r.store,
		history:     r.history,
		values:      r.values,
		log:         r.log,
		retainAudit: r.cfg.RetainAudit,
		loop:        l,
		backlog:     &backlog{store: r.store, sizes: map[string]int64{}},
		clock:       r.store.Clock.Read(),
	}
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

func (r *retention) isHeld() bool { return time.Since(r.backupAt) <= store.BackupHold }

// makeRoom sweeps until an event of so many bytes fits, and reports whether it does.
func (r *retention) makeRoom(ctx context.Context, bytes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wanted = bytes
	defer func() { r.wanted = 0 }()

	var sweptFrom uint64
	for {
		events, err := r.store.Events.State(ctx)
		if err != nil {
			return false
		}
		if r.shortfall(events) == 0 {
			return true
		}
		if events.First == sweptFrom || r.sweep(ctx) != nil {
			return false
		}
		sweptFrom = events.First
	}
}

// shortfall returns how many bytes of events must go for the one that waits for room.
func (r *retention) shortfall(events store.State) int64 {
	return max(events.Bytes+r.wanted-r.store.MaxSize, 0)
}

func (r *retention) sweepIfDue(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	every := min(r.store.Retain/10, r.retainAudit/10, time.Minute)
	if r.isWarned() {
		every = min(every, warnedSweepEvery)
	}
	isDue := time.Since(r.sweptAt) > every
	if (r.isHeld() || !isDue) && !r.needsRoom(ctx) {
		return nil
	}
	r.sweptAt = time.Now()
	return r.sweep(ctx)
}

func (r *retention) isWarned() bool { return backlogWarning(r.store, r.backlog.bytes.Load()) != "" }

func (r *retention) needsRoom(ctx context.Context) bool {
	u, err := r.usage(ctx)
	return err == nil && (u.events.excess > 0 || u.runs.excess > 0 || u.values.excess > 0)
}

// A logUsage is a log's state, and how many of its bytes must go to make room.
type logUsage struct {
	store.State
	excess int64
}

type usage struct{ events, runs, values logUsage }

// usage gives events one max_size, and finished runs another, which they share
// with large values. The larger of those two makes the room.
func (r *retention) usage(ctx context.Context) (u usage, err error) {
	u.events.State, err = r.store.Events.State(ctx)
	if err != nil {
		return u, err
	}
	u.runs.State, err = r.store.History.State(ctx)
	if err != nil {
		return u, err
	}
	u.values.State, err = r.store.Values.State(ctx)
	if err != nil {
		return u, err
	}
	u.events.excess = max(r.excess(u.events.Bytes), r.shortfall(u.events.State))
	larger := &u.runs
	if u.values.Bytes > u.runs.Bytes {
		larger = &u.values
	}
	larger.excess = r.excess(u.runs.Bytes + u.values.Bytes)
	return u, nil
}

func (r *retention) excess(bytes int64) int64 {
	if bytes <= r.store.MaxSize/100*highWater {
		return 0
	}
	return bytes - r.store.MaxSize/100*lowWater
}

// roomCutoff returns the sequence number below which messages must go to make room.
func (u logUsage) roomCutoff() uint64 {
	if u.excess == 0 {
		return 0
	}
	shareToDrop := min(float64(u.excess)/float64(u.Bytes), 1)
	return u.First + uint64(math.Ceil(shareToDrop*float64(u.Messages)))
}
