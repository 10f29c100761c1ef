package reactor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/store/values"
)

// A sweep is what one pass of retention goes by.
type sweep struct {
	usage
	needs       engine.Needs
	valuesFloor uint64          // from here on, values may belong to calls in flight
	kept        map[string]bool // the topics of the copies that are kept aside
	now         time.Time       // by which ages go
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
	now := duration.Earlier(r.clock.Now(), r.store.Clock.Now())
	s := &sweep{now: now, since: now.Add(-r.store.Retain)}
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

const maxKeptAtOnce = 32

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
	for seqs := range slices.Chunk(toKeep, maxKeptAtOnce) {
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
	return auditlog.New(r.store).DropOlder(ctx, s.now.Add(-r.retainAudit))
}
