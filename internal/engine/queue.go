package engine

import (
	"iter"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A pending is a queued run. There may be millions, so it is only a reference.
type pending struct {
	seq     uint64
	n       uint32
	item    uint32
	version *version
	key     string
	cause   *event.Cause
	extra   *pendingExtra
}

// pendingExtra is what few pendings have.
type pendingExtra struct {
	part          uint32
	path          string
	group         []Ref
	ignoresWindow bool
}

func (p pending) id() RunID {
	id := RunID{Seq: p.seq, N: p.n}
	if p.extra != nil {
		id.Part = p.extra.part
		id.Path = p.extra.path
	}
	return id
}

func (p pending) ignoresWindow() bool { return p.extra != nil && p.extra.ignoresWindow }

// group returns the run's events, or nil if it has only the one at seq.
func (p pending) group() []Ref {
	if p.extra == nil {
		return nil
	}
	return p.extra.group
}

func (p pending) refs() []Ref {
	if group := p.group(); group != nil {
		return group
	}
	return []Ref{{Seq: p.seq, Item: int(p.item)}}
}

func (p pending) lastSeq() uint64 {
	if group := p.group(); group != nil {
		return group[len(group)-1].Seq
	}
	return p.seq
}

// outline returns the run's record, without the details of its events.
func (p pending) outline() *Run {
	return &Run{
		ID:     p.id(),
		Rule:   p.version.name,
		Hash:   p.version.hash,
		Key:    p.key,
		Status: Queued,
		Events: p.refs(),
		Cause:  p.cause,

		IgnoresWindow: p.ignoresWindow(),
	}
}

// isOrdered reports whether runs of this rule and key go one at a time.
func isOrdered(v *version, key string) bool {
	return key != "" || v.limits().Overlap != ruleset.OverlapQueue
}

// A queue holds the queued runs of one rule, in all its versions. A run moves
// from backlog to ready if its key is free, and otherwise to that key's lane. That
// happens only as room frees up, so a million keys do not make a million lanes.
type queue struct {
	backlog line
	ready   line
	// held has the runs that were ready, and that a hold keeps back until timer.
	held  line
	timer timer
	// parents has the runs whose children are due. They go before all that is queued.
	parents fifo[*openRun]
	// lanes has an entry for each key that a ready, held or active run holds. It is nil
	// until a second run waits behind that one.
	lanes map[string]*line

	queued int
	active int // running or waiting
	busy   int // of those, calling a sink or failing to reach one

	isLate bool // see awaitTurn

	dirty bool // listed in changes.queues
	moves int  // made since the last Flush
}

func (e *Engine) queue(rule string) *queue {
	q := e.queues[rule]
	if q == nil {
		q = &queue{lanes: map[string]*line{}}
		e.queues[rule] = q
	}
	return q
}

// markQueueDirty has the next Dispatch see whether q can start something.
func (e *Engine) markQueueDirty(q *queue) {
	if !q.dirty {
		q.dirty = true
		e.changes.queues = append(e.changes.queues, q)
	}
}

func (e *Engine) enqueue(p pending) {
	e.requeue(p)
	e.indexKeys(p.version, e.cursor+1)
	e.changes.size += p.size()
	e.changes.queued = append(e.changes.queued, p)
}

// requeue is enqueue for a run that the journal already has.
func (e *Engine) requeue(p pending) {
	q := e.queue(p.version.name)
	q.backlog.push(p)
	q.queued++
	e.turns.join(p.id(), p.version, q)
	e.markQueueDirty(q)
}

// claimNext moves the first run of the backlog to ready, or to its key's lane.
func (q *queue) claimNext() {
	p := q.backlog.pop()
	if !isOrdered(p.version, p.key) {
		q.ready.push(p)
		return
	}
	lane, isHeld := q.lanes[p.key]
	if !isHeld {
		q.lanes[p.key] = nil
		q.ready.push(p)
		return
	}
	if lane == nil {
		lane = new(line)
		q.lanes[p.key] = lane
	}
	lane.push(p)
	if p.ignoresWindow() {
		q.overtake(p.key, lane)
	}
}

// overtake puts the runs of a key that ignore the window before those that wait for it.
func (q *queue) overtake(key string, lane *line) {
	holder, isQueued := q.held.takeHolder(key)
	if !isQueued {
		holder, isQueued = q.ready.takeHolder(key)
	}
	waiting := slices.Collect(lane.all())
	if isQueued {
		waiting = slices.Insert(waiting, 0, holder)
	}
	*lane = line{}
	for _, goesFirst := range []bool{true, false} {
		for _, p := range waiting {
			if p.ignoresWindow() == goesFirst {
				lane.push(p)
			}
		}
	}
	if isQueued {
		q.ready.push(lane.pop())
	}
}

func (q *queue) claimAll() {
	for q.backlog.length > 0 {
		q.claimNext()
	}
}

// isTaken reports whether a run with key is queued or under way.
func (q *queue) isTaken(key string) bool {
	q.claimAll()
	_, isHeld := q.lanes[key]
	return isHeld
}

// release passes key on to the next run in its lane.
func (q *queue) release(v *version, key string) {
	if !isOrdered(v, key) {
		return
	}
	lane := q.lanes[key]
	if lane == nil || lane.length == 0 {
		delete(q.lanes, key)
		return
	}
	q.ready.push(lane.pop())
}

// takeLane removes the runs that wait behind the one that holds key, and that one if it is held.
func (q *queue) takeLane(key string) []pending {
	q.claimAll()
	lane, isTaken := q.lanes[key]
	if !isTaken {
		return nil
	}
	var taken []pending
	if holder, isHeld := q.held.takeHolder(key); isHeld {
		taken = append(taken, holder)
		delete(q.lanes, key)
	}
	for lane != nil && lane.length > 0 {
		taken = append(taken, lane.pop())
	}
	q.queued -= len(taken)
	return taken
}

// take removes one queued run.
func (q *queue) take(id RunID) (pending, bool) {
	for list := range q.lists {
		p, found := list.takeRun(id)
		if !found {
			continue
		}
		q.queued--
		if list == &q.ready || list == &q.held {
			q.release(p.version, p.key)
		}
		return p, true
	}
	return pending{}, false
}

// lists yields all that holds runs, in an order that keeps that of each key.
func (q *queue) lists(yield func(*line) bool) {
	if !yield(&q.held) || !yield(&q.ready) {
		return
	}
	for _, lane := range q.lanes {
		if lane != nil && !yield(lane) {
			return
		}
	}
	yield(&q.backlog)
}

// all yields the queued runs, those of each key in order.
func (q *queue) all() iter.Seq[pending] {
	return func(yield func(pending) bool) {
		for list := range q.lists {
			for p := range list.all() {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// next returns the run that is first in line, in ready or else in the backlog.
func (q *queue) next() (pending, bool) {
	switch {
	case q.ready.length > 0:
		return q.ready.first(), true
	case q.backlog.length > 0:
		return q.backlog.first(), true
	}
	return pending{}, false
}
