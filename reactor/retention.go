package reactor

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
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

// A sweep is what one pass of retention goes by.
type sweep struct {
	usage
	needs       engine.Needs
	valuesFloor uint64          // from here on, values may belong to calls in flight
	kept        map[string]bool // the topics of the copies that are kept aside
	since       time.Time       // what is younger stays
	cursor      uint64
	allowance   *allowance
	// isBlocked says that events which open runs need are in the way of making room.
	isBlocked bool
}

// sweep looks at the logs before it asks what is needed. The other way round:
//
//  1. The engine says what is needed.
//  2. A run fails and is filed, or another owner keeps an event aside.
//  3. The sweep finds that in the logs, takes it for unneeded, and drops it.
func (r *retention) sweep(ctx context.Context) (err error) {
	s := &sweep{since: duration.Earlier(r.clock.Now(), r.store.Clock.Now()).Add(-r.store.Retain)}
	s.kept, err = r.keptTopics(ctx)
	if err != nil {
		return err
	}
	s.usage, err = r.usage(ctx)
	if err != nil {
		return err
	}
	var failed map[engine.RunID]engine.Refs
	err = r.loop.do(ctx, func() {
		r.loop.mustCommit = r.loop.dirty // the cursor must be durable before events behind it go
		s.needs = r.loop.engine.Needs()
		s.cursor = r.loop.engine.Cursor()
		s.valuesFloor = r.loop.tasks.valuesFloor()
		failed = r.loop.engine.FailedRefs()
	})
	if err != nil {
		return err
	}
	eventTopics, valueTopics := neededOnlyByOpenRuns(s.needs, failed)
	s.allowance, err = r.backlog.measure(ctx, s.kept, eventTopics, valueTopics)
	if err != nil {
		return err
	}
	for _, drop := range []func(context.Context, *sweep) error{r.dropEvents, r.dropRuns, r.dropValues, r.dropKept, r.dropAudit} {
		if err := drop(ctx, s); err != nil {
			return err
		}
	}
	return r.noteBacklog(ctx, s)
}

func (r *retention) noteBacklog(ctx context.Context, s *sweep) error {
	bytes := s.allowance.eventBytes + s.allowance.valueBytes
	if s.isBlocked {
		events, err := r.store.Events.State(ctx)
		if err != nil {
			return err
		}
		bytes += events.Bytes
	}
	wasWarned := r.isWarned()
	r.backlog.bytes.Store(bytes)
	if r.isWarned() && !wasWarned {
		r.log.Warn("open runs are filling the store", "advice", backlogWarning(r.store, bytes))
	}
	return nil
}

func (r *retention) keptTopics(ctx context.Context) (map[string]bool, error) {
	topics, err := r.store.Kept.Topics(ctx)
	kept := map[string]bool{}
	for _, topic := range topics {
		kept[topic] = true
	}
	return kept, err
}

func (r *retention) dropEvents(ctx context.Context, s *sweep) error {
	firstYoung, err := r.bus.Search(ctx, s.since)
	if err != nil {
		return err
	}
	byAge := min(firstYoung, s.needs.Floor)
	forRoom := min(s.events.roomCutoff(), s.needs.HardFloor)
	first, err := r.dropSparing(ctx, s, cut{
		log:       r.store.Events,
		first:     s.events.First,
		before:    max(byAge, forRoom),
		needed:    s.needs.Events,
		keptTopic: store.KeptEvent,
	})
	s.isBlocked = first < s.events.roomCutoff() && first <= s.cursor
	return err
}

func (r *retention) dropValues(ctx context.Context, s *sweep) error {
	firstYoung, err := r.values.Search(ctx, s.since)
	if err != nil {
		return err
	}
	_, err = r.dropSparing(ctx, s, cut{
		log:       r.store.Values,
		first:     s.values.First,
		before:    min(max(firstYoung, s.values.roomCutoff()), s.values.Last+1, s.valuesFloor),
		needed:    s.needs.Values,
		keptTopic: values.KeptTopic,
	})
	return err
}

// A cut is the messages of a log from first up to before, of which runs still need some.
type cut struct {
	log           *store.Log
	first, before uint64
	needed        map[uint64]bool
	keptTopic     func(seq uint64) string
}

// dropSparing copies aside what open and failed runs need, so that one old run pins
// nothing else. It stops at what it may not copy, and returns where the log then begins.
func (r *retention) dropSparing(ctx context.Context, s *sweep, c cut) (first uint64, err error) {
	var toKeep []uint64
	for seq := range c.needed {
		isDoomed := c.first <= seq && seq < c.before
		if isDoomed && !s.kept[c.keptTopic(seq)] {
			toKeep = append(toKeep, seq)
		}
	}
	slices.Sort(toKeep)
	first = c.before
	for seqs := range slices.Chunk(toKeep, 32) {
		left, err := r.keep(ctx, s, c, seqs)
		if err != nil {
			return c.first, err
		}
		if len(left) > 0 {
			first = left[0]
			break
		}
	}
	if first <= c.first {
		return c.first, nil
	}
	return first, c.log.DropBefore(ctx, first)
}

// keep copies messages aside for as long as the allowance lasts, and returns those that are left.
func (r *retention) keep(ctx context.Context, s *sweep, c cut, seqs []uint64) (left []uint64, err error) {
	var copies []store.Message
	for i, seq := range seqs {
		topic := c.keptTopic(seq)
		for m, err := range c.log.Range(ctx, seq, seq) {
			if err != nil {
				return nil, err
			}
			size := int64(len(m.Data))
			if !s.allowance.permits(topic, size) {
				return seqs[i:], r.store.Kept.Append(ctx, copies)
			}
			s.allowance.count(topic, size)
			r.backlog.sizes[topic] = size
			copies = append(copies, store.Message{Topic: topic, Data: m.Data})
		}
	}
	return nil, r.store.Kept.Append(ctx, copies)
}

// dropRuns copies aside the runs that await a retry or a dismissal.
func (r *retention) dropRuns(ctx context.Context, s *sweep) error {
	firstYoung, err := r.history.Search(ctx, s.since)
	if err != nil {
		return err
	}
	before := min(max(firstYoung, s.runs.roomCutoff()), s.runs.Last+1)
	if before <= s.runs.First {
		return nil
	}
	return r.history.Drop(ctx, s.runs.First, before, s.needs.Runs)
}

// dropKept removes the copies that nothing needs any more.
func (r *retention) dropKept(ctx context.Context, s *sweep) error {
	if r.isHeld() { // the journal that the backup has read may still need them
		return nil
	}
	for seq := range s.needs.Events {
		delete(s.kept, store.KeptEvent(seq))
	}
	for seq := range s.needs.Values {
		delete(s.kept, values.KeptTopic(seq))
	}
	for id := range s.needs.Runs {
		delete(s.kept, history.KeptTopic(id))
	}
	return r.store.Kept.DropTopics(ctx, slices.Collect(maps.Keys(s.kept)))
}

// dropAudit goes by age alone. Otherwise a flood of entries could push out those that someone wants gone.
func (r *retention) dropAudit(ctx context.Context, s *sweep) error {
	if r.isHeld() {
		return nil
	}
	now := s.since.Add(r.store.Retain)
	return auditlog.New(r.store).DropOlder(ctx, now.Add(-r.retainAudit))
}
