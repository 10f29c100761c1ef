package engine

import (
	"fmt"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A candidate is a match that may become a run.
type candidate struct {
	pending
	// event, distinct and matchError are those of a single match. A group that a window
	// has released has none of them.
	event      event.Event
	distinct   string
	matchError error
	isGroup    bool
}

func (c *candidate) isManual() bool { return c.event.Source == event.SourceManual }

// admit is the order of admission. Each check that stops a candidate leaves a
// record of why, and those below it never see that candidate. A group that
// threshold or debounce releases comes back here, and joins at overlap.
//
// Loops that widen, and silences, are checked once more when the run's turn comes, and then stale_after: see start.
// Windows and freezes stop nothing, and only keep a run queued: see hold.
func (e *Engine) admit(c *candidate) {
	switch {
	case !c.isGroup && e.stopLoop(c):
	case !c.isGroup && e.stopSilenced(c):
	case !c.isGroup && e.stopUnmatchable(c):
	case !c.isGroup && !c.isManual() && e.holdInWindow(c): // threshold, then debounce
	case e.stopOverlapping(c):
	case e.stopThrottled(c):
	default:
		e.supersedeQueued(c)
		e.enqueue(c.pending)
	}
}

func (e *Engine) stopSilenced(c *candidate) bool {
	silence, isSilenced := e.silenceOf(c.pending, c.event.Minion, e.clock)
	if isSilenced {
		e.skip(c.pending, silence.reason())
	}
	return isSilenced
}

// stopUnmatchable fails a run whose rule could not evaluate its for_each, if or key.
func (e *Engine) stopUnmatchable(c *candidate) bool {
	if c.matchError == nil {
		return false
	}
	e.open(c.pending, func(run *openRun) {
		run.Failure = e.cfg.Clean(c.matchError.Error())
		e.end(run, Failed, run.Failure)
	})
	return true
}

func (e *Engine) stopOverlapping(c *candidate) bool {
	if c.version.limits().Overlap != ruleset.OverlapSkip || !e.queue(c.version.name).isTaken(c.key) {
		return false
	}
	e.skip(c.pending, "overlap: another run with this key had not ended")
	return true
}

// supersedeQueued is overlap: latest.
func (e *Engine) supersedeQueued(c *candidate) {
	if c.version.limits().Overlap != ruleset.OverlapLatest {
		return
	}
	for _, older := range e.queue(c.version.name).takeLane(c.key) {
		e.skip(older, fmt.Sprintf("overlap: run %s came later and took its place", c.id()))
	}
}

func (e *Engine) skip(p pending, reason string) {
	e.open(p, func(run *openRun) { e.end(run, Skipped, reason) })
}
