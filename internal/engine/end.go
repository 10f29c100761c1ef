package engine

import (
	"cmp"
	"slices"

	"github.com/natron/natron/internal/approval"
)

// end makes a run final and frees its lane. It stays in the journal until its
// messages are delivered and history has it.
func (e *Engine) end(run *openRun, status Status, reason string) {
	if run.ID.isDetached() {
		e.endDetached(run, status)
		return
	}
	if run.rollout != nil {
		e.abandonRollout(run, reason)
		run.rollout = nil
	}
	if run.Status.isActive() {
		e.deactivate(run)
	}
	now := e.cfg.Now()
	for i := range run.Steps {
		if s := &run.Steps[i]; !s.Status.Final() {
			s.end(Cancelled, now)
			s.Answerers = nil
			s.Question = s.Question.Closed(approval.Cancelled, e.cfg.Clean(reason))
		}
	}
	run.Status = status
	run.Reason = e.cfg.Clean(reason)
	run.Ended = now
	e.markDirty(run)
	if run.ID.IsChild() {
		e.childEnded(run)
	} else {
		e.topEnded(run)
	}
	usedCourier := slices.ContainsFunc(run.Steps, func(s Step) bool { return e.couriers[s.Kind] })
	hasFollowers := e.isFollowed(run) || e.hasFollowedQuestions(run)
	run.Closing = usedCourier && !run.ID.IsRedelivery() || hasFollowers
	if run.Closing {
		e.issue(run)
	}
	e.fileIfDone(run)
	e.leaveTurns(run)
}

func (e *Engine) topEnded(run *openRun) {
	e.effects.Ended = append(e.effects.Ended, run.Clone())
	if run.Status == Failed {
		e.failed[run.ID] = run.Refs()
		e.announceFailure(run)
	}
}

func (e *Engine) deactivate(run *openRun) {
	e.endHold(run)
	e.stopWaiting(run)
	if run.ID.IsChild() {
		return
	}
	q := e.queue(run.Rule)
	q.active--
	q.release(run.version, run.Key)
	e.markQueueDirty(q)
}

// stopWaiting has a run wait no longer for an event, a time or a task.
func (e *Engine) stopWaiting(run *openRun) {
	e.unwatch(run)
	e.timers.stop(&run.timer)
	e.setBusy(run, false)
	if run.token != 0 {
		e.effects.Abort = append(e.effects.Abort, run.token)
		run.token = 0
	}
}

// closed takes the report of the task that told couriers of the run's end. If one
// could not take the news, it is told again, and the run is not filed meanwhile.
func (e *Engine) closed(run *openRun, r Report) {
	if r.Err == nil {
		run.Closing = false
		run.closeFailures = 0
		e.fileIfDone(run)
		return
	}
	run.closeFailures++
	due := e.cfg.Now().Add(reconnect.After(run.closeFailures))
	e.timers.set(&run.timer, due, func() { e.issue(run) })
}

func (e *Engine) announceFailure(run *openRun) {
	tag := runTag(run.Rule, "failed")
	if run.Tag == tag { // a rule that reports failures would report its own, and so on
		return
	}
	step := run.FailedStep
	failure := cmp.Or(run.Failure, run.Reason)
	if run.ID.IsRedelivery() {
		step = run.lastStep().ID
		failure = run.Reason
	}
	e.announce(run, tag, run.AsCause(), map[string]any{"step": step, "error": failure})
}

// fileIfDone hands a run to history once nothing more can happen to it.
func (e *Engine) fileIfDone(run *openRun) {
	if !run.Status.Final() || run.filing || run.Closing || len(run.children) > 0 {
		return
	}
	if slices.ContainsFunc(run.Steps, Step.awaitsDelivery) {
		return
	}
	run.filing = true
	e.effects.File = append(e.effects.File, run.Clone())
}

// Filed says that history now holds runs that Effects.File listed.
func (e *Engine) Filed(runs []*Run) {
	for _, filed := range runs {
		run := e.runs[filed.ID]
		if run == nil || run.Revision != filed.Revision {
			continue // it was retried or dismissed meanwhile
		}
		delete(e.runs, run.ID)
		e.changes.filed = append(e.changes.filed, run.ID)
		e.childFiled(run)
	}
}
