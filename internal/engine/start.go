package engine

import (
	"fmt"

	"github.com/natron/natron/internal/duration"
)

const (
	// maxBusy bounds the runs of one rule that are calling a sink or failing to
	// reach one. Behind a dead sink the rest stay queued, which costs far less.
	// Runs that wait for an event or a time do not count.
	maxBusy = 512
	// maxMoves bounds what one queue adds to one commit.
	maxMoves = 4 * maxBusy
	// minMoves is what each queue may add however large the commit is, so that none starves.
	minMoves = 2
)

// canMove reports whether a child run, or the run that is first in line, has room.
func (q *queue) canMove() bool {
	if q.busy >= maxBusy {
		return false
	}
	if q.nextParent() != nil {
		return true
	}
	p, exists := q.next()
	if !exists {
		return false
	}
	limit := p.version.limits().Concurrency
	return limit == 0 || q.active < limit
}

// commitHasRoomFor allows starts as much again as the inputs before them may have taken.
func (e *Engine) commitHasRoomFor(q *queue) bool {
	if q.moves < minMoves {
		return true
	}
	return q.moves < maxMoves && e.changes.size < 2*maxCommitSize
}

// startQueued starts as many of q's runs as there is room for. If it is blocked,
// it adds what it needs to missing.
func (e *Engine) startQueued(q *queue, missing *Missing) {
	for ; e.commitHasRoomFor(q) && q.canMove(); q.moves++ {
		if parent := q.nextParent(); parent != nil {
			if id, isBlocked := e.startPart(parent); isBlocked {
				missing.Runs = append(missing.Runs, id)
				return
			}
			continue
		}
		if q.ready.length == 0 {
			q.claimNext()
			continue
		}
		if e.holdQueued(q) {
			continue
		}
		p := q.ready.first()
		if e.runs[p.id()] == nil && !e.headers.has(p.lastSeq()) {
			missing.Events = append(missing.Events, p.lastSeq())
			return
		}
		q.ready.pop()
		q.queued--
		q.active++
		e.open(p, func(run *openRun) { e.start(run, p) })
	}
}

// start begins a run whose turn has come, unless it is no longer wanted.
func (e *Engine) start(run *openRun, p pending) {
	run.Status = Running
	run.Started = e.cfg.Now()

	rule := p.version.rule
	age := run.Started.Sub(run.Created)
	silence, isSilenced := e.silenceOf(p, run.Minion, run.Started)
	switch {
	case rule == nil:
		e.end(run, Failed, p.version.whyUnusable())
	case run.Revision > 0: // somebody asked for this one
		e.proceed(run)
	case e.widensLoop(p):
		e.endLoop(run, whyWidening)
	case isSilenced:
		e.end(run, Skipped, silence.reason())
	case rule.StaleAfter > 0 && age > rule.StaleAfter:
		e.end(run, Skipped, fmt.Sprintf("stale_after: the event was %s old when its turn came", duration.Format(age)))
	default:
		e.proceed(run)
	}
}

func (e *Engine) setBusy(run *openRun, busy bool) {
	if run.busy == busy {
		return
	}
	run.busy = busy
	q := e.queue(run.Rule)
	if busy {
		q.busy++
		return
	}
	q.busy--
	e.markQueueDirty(q)
}
