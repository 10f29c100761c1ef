package engine

import (
	"errors"
	"fmt"
	"iter"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
)

// maxBusy bounds the runs of one rule that are calling a sink or failing to
// reach one. Behind a dead sink the rest stay queued, which costs far less.
// Runs that wait for an event or a time do not count.
const maxBusy = 512

// A pending is a queued run. There may be millions, so it is only a reference.
type pending struct {
	seq     uint64
	n       uint32
	item    uint32
	version *version
	key     string
	cause   *bus.Cause
	more    *pendingMore
}

// pendingMore is what few pendings have.
type pendingMore struct {
	part  uint32
	group []Ref
}

func (p pending) id() RunID {
	id := RunID{Seq: p.seq, N: p.n}
	if p.more != nil {
		id.Part = p.more.part
	}
	return id
}

func (p pending) refs() []Ref {
	if p.more != nil && p.more.group != nil {
		return p.more.group
	}
	return []Ref{{Seq: p.seq, Item: int(p.item)}}
}

// ordered reports whether runs of this rule and key go one at a time.
func ordered(v *version, key string) bool {
	return key != "" || v.rule != nil && v.rule.Overlap != ruleset.OverlapQueue
}

// A track holds the queued runs of one rule, in all its versions. A run moves
// from backlog to ready if its key is free, and otherwise to that key's lane. That
// happens only as room frees up, so a million keys do not make a million lanes.
type track struct {
	backlog fifo[pending]
	ready   fifo[pending]
	lanes   map[string]*fifo[pending] // of each key that a ready or active run holds
	active  int
	busy    int
	queued  int
	stirred bool // listed in changes.stirred
}

func (e *Engine) track(rule string) *track {
	t := e.tracks[rule]
	if t == nil {
		t = &track{lanes: map[string]*fifo[pending]{}}
		e.tracks[rule] = t
	}
	return t
}

// stir has the next Flush see whether t can start something.
func (e *Engine) stir(t *track) {
	if !t.stirred {
		t.stirred, e.changes.stirred = true, append(e.changes.stirred, t)
	}
}

func (e *Engine) enqueue(p pending) {
	t := e.track(p.version.name)
	t.backlog.push(p)
	t.queued++
	e.changes.queued = append(e.changes.queued, p)
	e.stir(t)
}

func (t *track) claim(p pending) {
	lane, held := t.lanes[p.key]
	switch {
	case !ordered(p.version, p.key):
		t.ready.push(p)
	case !held:
		t.lanes[p.key] = nil
		t.ready.push(p)
	case lane == nil:
		t.lanes[p.key] = new(fifo[pending])
		fallthrough
	default:
		t.lanes[p.key].push(p)
	}
}

func (t *track) claimAll() {
	for t.backlog.length > 0 {
		t.claim(t.backlog.pop())
	}
}

// release passes key on to the next run in its lane.
func (t *track) release(v *version, key string) {
	if !ordered(v, key) {
		return
	}
	if lane := t.lanes[key]; lane != nil && lane.length > 0 {
		t.ready.push(lane.pop())
	} else {
		delete(t.lanes, key)
	}
}

// takeQueued removes the runs that wait behind the one that holds key.
func (t *track) takeQueued(key string) []pending {
	var taken []pending
	for lane := t.lanes[key]; lane != nil && lane.length > 0; t.queued-- {
		taken = append(taken, lane.pop())
	}
	return taken
}

// take removes one queued run.
func (t *track) take(id RunID) (pending, bool) {
	is := func(p pending) bool { return p.id() == id }
	p, found := t.ready.take(is)
	if found {
		t.release(p.version, p.key)
	} else {
		p, found = t.backlog.take(is)
	}
	for _, lane := range t.lanes {
		if !found && lane != nil {
			p, found = lane.take(is)
		}
	}
	if found {
		t.queued--
	}
	return p, found
}

// all yields the queued runs, those of each key in order.
func (t *track) all() iter.Seq[pending] {
	return func(yield func(pending) bool) {
		queues := []*fifo[pending]{&t.ready}
		for _, lane := range t.lanes {
			if lane != nil {
				queues = append(queues, lane)
			}
		}
		for _, q := range append(queues, &t.backlog) {
			for p := range q.all() {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// pump starts as many of t's runs as there is room for. It leaves t stirred if
// it stops only to keep the commit small.
func (e *Engine) pump(t *track) {
	for turns := 0; t.busy < maxBusy && e.broken == nil; turns++ {
		if turns == 4*maxBusy {
			e.stir(t)
			return
		}
		queue := &t.ready
		if queue.length == 0 {
			queue = &t.backlog
		}
		if queue.length == 0 {
			return
		}
		if rule := queue.first().version.rule; rule != nil && rule.Concurrency > 0 && t.active >= rule.Concurrency {
			return
		}
		if p := queue.pop(); queue == &t.backlog {
			t.claim(p)
		} else {
			t.queued--
			e.start(t, p)
		}
	}
}

// start begins a run whose turn has come, unless it is no longer wanted.
func (e *Engine) start(t *track, p pending) {
	run := e.materialize(p)
	run.Status, run.Started = Running, e.cfg.Now()
	t.active++
	rule, age := p.version.rule, run.Started.Sub(run.Created)
	switch silence, silenced := e.silenced(p, run.Started); {
	case rule == nil:
		e.end(run, Failed, fmt.Sprintf("the rule that this run began with no longer loads: %v", p.version.err))
	case run.Revision > 0: // somebody asked for this one
		e.proceed(run)
	case silenced:
		e.end(run, Skipped, silence.reason())
	case rule.StaleAfter > 0 && age > rule.StaleAfter:
		e.end(run, Skipped, fmt.Sprintf("stale_after: the event was %s old when its turn came", duration.Format(age)))
	default:
		e.proceed(run)
	}
}

// materialize gives a queued run its full record.
func (e *Engine) materialize(p pending) *open {
	run := e.runs[p.id()] // there already if it is being retried
	if run == nil {
		run = &open{Run: e.describe(p), version: p.version}
		e.runs[run.ID] = run
	}
	e.touch(run)
	return run
}

func (e *Engine) describe(p pending) *Run {
	run := &Run{ID: p.id(), Rule: p.version.name, Hash: p.version.hash, Key: p.key, Status: Queued, Events: p.refs(), Cause: p.cause}
	last := &run.Events[len(run.Events)-1]
	event, err := e.cfg.Event(last.Seq)
	if err == nil {
		run.Tag, run.Minion, run.Created = event.Tag, event.Minion, event.Time
		if last.ID == "" {
			last.ID = event.ID
		}
	} else if !errors.Is(err, bus.ErrGone) {
		e.broken = err
	}
	return run
}

func (e *Engine) skip(p pending, reason string) *open {
	run := e.materialize(p)
	e.end(run, Skipped, reason)
	return run
}
