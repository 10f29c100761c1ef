package engine

import (
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
)

// maxTurnWait is how long a reaction waits for a run that does not move.
const maxTurnWait = 30 * time.Second

// turns has the unfinished runs of reactor files, by event. Salt sorts the
// reactions of all an event's files together, so these runs take turns.
type turns map[uint64][]sibling

type sibling struct {
	id    RunID
	queue *queue
}

func (t turns) join(id RunID, v *version, q *queue) {
	if v.limits().SharesOrder && !id.IsRedelivery() {
		t[id.Seq] = append(t[id.Seq], sibling{id: id, queue: q})
	}
}

func (e *Engine) leaveTurns(run *openRun) {
	seq := run.ID.Seq
	e.turns[seq] = slices.DeleteFunc(e.turns[seq], func(s sibling) bool { return s.id == run.ID })
	if len(e.turns[seq]) == 0 {
		delete(e.turns, seq)
	}
	e.wakeSiblings(seq)
}

// passTurn is for a run that has finished a step.
func (e *Engine) passTurn(run *openRun) {
	if run.version.limits().SharesOrder {
		e.queue(run.Rule).isLate = false
		e.wakeSiblings(run.ID.Seq)
	}
}

func (e *Engine) wakeSiblings(seq uint64) {
	for _, s := range e.turns[seq] {
		if run := e.runs[s.id]; run != nil && run.Status == Waiting && run.takesTurns() {
			e.call(run)
		}
	}
}

// takesTurns reports whether the run's next step is a reaction that has yet to begin. A retry goes alone.
func (run *openRun) takesTurns() bool {
	s := run.current()
	return s.Order != "" && s.Attempts == 0 && run.Revision == 0 && run.version.limits().SharesOrder
}

// awaitTurn suspends a run whose next reaction must follow another file's, and
// reports whether it did. A rule that has kept one waiting for too long is late,
// and none waits for it until it has finished a step.
func (e *Engine) awaitTurn(run *openRun) bool {
	if !run.takesTurns() {
		return false
	}
	s := run.current()
	for _, other := range e.turns[run.ID.Seq] {
		if other.id == run.ID || other.queue.isLate || !goesFirst(e.runs[other.id], run) {
			continue
		}
		due := duration.Later(s.Started, e.lastMove(e.runs[other.id])).Add(maxTurnWait)
		if !due.After(e.clock) {
			other.queue.isLate = true
			continue
		}
		if run.Status != Waiting {
			e.markDirty(run)
		}
		s.Wake = due
		e.suspend(run)
		return true
	}
	return false
}

// goesFirst reports whether other, which is nil while it is queued, has a reaction
// that comes before run's next, or may yet have one.
func goesFirst(other, run *openRun) bool {
	if other == nil {
		return true
	}
	s := other.current()
	switch {
	case other.Revision > 0 || other.isHeld || s == nil:
		return false
	case !s.IsGenerated(): // a file that cannot be had stops no other
		return s.Attempt == nil || s.Attempt.Misses == 0
	case s.Order == run.current().Order:
		return other.ID.N < run.ID.N
	}
	return s.Order < run.current().Order
}

// lastMove returns when a run last tried its step. One that awaits its own turn,
// or a master that the others need too, is not to blame.
func (e *Engine) lastMove(run *openRun) time.Time {
	if run == nil {
		return time.Time{}
	}
	a := run.current().Attempt
	if a == nil || a.Misses > 0 {
		return duration.Later(e.clock, e.cfg.Now())
	}
	return a.wallTime(a.Called)
}
