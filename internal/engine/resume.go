package engine

import (
	"cmp"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
)

// This file has each recovered run go on from where it was.

// reactivate gives a run that was under way its key back, and a child its parent.
func (e *Engine) reactivate(run *openRun) {
	if run.ID.IsChild() {
		if parent := e.runs[run.ID.Parent()]; parent != nil {
			parent.adopt(run)
		}
		return
	}
	if !run.Status.isActive() || run.ID.isDetached() {
		return
	}
	q := e.queue(run.Rule)
	e.turns.join(run.ID, run.version, q)
	q.active++
	if isOrdered(run.version, run.Key) {
		q.lanes[run.Key] = nil
	}
}

func (e *Engine) resume(run *openRun) {
	isOrphan := run.ID.IsChild() && !run.rejoinParent()
	switch {
	case run.Status == Queued:
	case run.Closing:
		e.issue(run)
	case run.Status.Final():
		e.fileIfDone(run)
	case run.version.rule == nil:
		e.end(run, Failed, run.version.whyUnusable())
	case isOrphan:
		e.end(run, Cancelled, "the run that it was a part of has ended")
	case !run.current().Held.IsZero():
		e.restartClock(run) // it is held anew, if it still must be
		e.resumeHeld(run)
	case run.current().isSupervising():
		e.supervise(run)
	case run.Status == Waiting:
		e.restoreLostTime(run)
		e.suspend(run)
	default: // a call was in flight
		e.restoreLostTime(run)
		e.watch(run)
		e.call(run)
	}
}

func (e *Engine) resumeHeld(run *openRun) {
	if run.current().isSupervising() {
		e.supervise(run)
		return
	}
	e.watch(run)
	e.call(run)
}

// restoreLostTime moves the deadline of a step that was trying to act when the
// last owner stopped. Its timeout is time to act in, and an outage is none:
//
//  1. A command with a timeout of a minute is committed, and the process dies.
//  2. It starts again after an hour.
//  3. Without this, the step would be out of time, though it never ran.
//
// A step that waits for an event, a time or a person loses nothing to an outage.
func (e *Engine) restoreLostTime(run *openRun) {
	s := run.current()
	a := s.Attempt
	if a == nil || !s.callsASink() {
		return
	}
	now := e.cfg.Now()
	var lost time.Duration
	switch {
	case a.Calling:
		lost = a.OwnTime(now).Sub(cmp.Or(a.Called, a.Began))
	case a.Misses > 0:
		lost = now.Sub(s.Wake)
	}
	if lost <= 0 {
		return
	}
	a.excuse(lost)
	s.Wake = now
	e.markDirty(run)
}

func (s *Step) callsASink() bool {
	onlyWaits := s.Kind == ruleset.KindWait || s.Kind == ruleset.KindSleep || s.Kind == ruleset.KindApprove
	return !onlyWaits && s.Nest == nil
}
