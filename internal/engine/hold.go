package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A hold keeps work back for a while, and loses none. It comes of a rule's window
// or of a silence that defers, and is asked for at three points:
//
//   - before a queued run starts, where both count;
//   - before a wave, where both count too, unless that is inside another wave;
//   - before any other step acts, where only a silence does.
//
// The zero hold holds nothing.
type hold struct {
	until  time.Time
	reason string
}

func (h hold) isZero() bool { return h.until.IsZero() }

func longer(a, b hold) hold {
	if b.until.After(a.until) {
		return b
	}
	return a
}

// now is never before the time of a timer that has fired.
func (e *Engine) now() time.Time { return duration.Later(e.cfg.Now(), e.clock) }

// windowHold goes by the rule as it is now, so that mending a window takes effect at once.
func (e *Engine) windowHold(v *version) hold {
	return holdOfWindow(cmp.Or(e.cfg.Rules.Named(v.name), v.limits()), e.now())
}

func holdOfWindow(rule *ruleset.Rule, at time.Time) hold {
	opens, isClosed := rule.ClosedUntil(at)
	if !isClosed {
		return hold{}
	}
	return hold{until: opens, reason: "window: closed until " + opens.UTC().Format(time.RFC3339)}
}

func (e *Engine) holdOfQueued(p pending) hold {
	frozen := e.freeze(p.version.name, p.key)
	if p.ignoresWindow() || p.id().IsRedelivery() {
		return frozen
	}
	return longer(frozen, e.windowHold(p.version))
}

func (e *Engine) holdOfWave(run *openRun) hold {
	frozen := e.freeze(run.Rule, run.Key)
	if run.top().IgnoresWindow || run.isInsideWave() {
		return frozen
	}
	return longer(frozen, e.windowHold(run.version))
}

func (run *openRun) isInsideWave() bool {
	for parent := run.parent; parent != nil; parent = parent.parent {
		if parent.rollout.def.Each != nil {
			return true
		}
	}
	return false
}

// holdQueued sets the first ready run aside if it must wait, and reports whether it did.
func (e *Engine) holdQueued(q *queue) bool {
	h := e.holdOfQueued(q.ready.first())
	if h.isZero() {
		return false
	}
	q.held.push(q.ready.pop())
	if !q.timer.isSet() || h.until.Before(q.timer.due) {
		e.timers.set(&q.timer, h.until, func() { e.releaseQueued(q) })
	}
	return true
}

// releaseQueued puts the runs that were set aside first in line again.
func (e *Engine) releaseQueued(q *queue) {
	if q.held.length == 0 {
		return
	}
	e.timers.stop(&q.timer)
	for q.ready.length > 0 {
		q.held.push(q.ready.pop())
	}
	q.ready = q.held
	q.held = line{}
	e.markQueueDirty(q)
}

// holdWave reports whether the next wave of a run's nest must wait, and has it do so.
func (e *Engine) holdWave(run *openRun) bool {
	if run.rollout.def.Each == nil {
		return e.applyHold(run, hold{})
	}
	return e.applyHold(run, e.holdOfWave(run))
}

// holdStep is holdWave for the next call of a run's step.
func (e *Engine) holdStep(run *openRun) bool {
	s := run.current()
	a := s.Attempt
	var h hold
	switch {
	case s.Kind == ruleset.KindResult || run.ID.isDetached():
	case a != nil && a.NextWave:
		h = e.holdOfWave(run)
	case a == nil || s.callsASink() && (a.Calling || a.Misses > 0):
		h = e.freeze(run.Rule, run.Key)
	}
	return e.applyHold(run, h)
}

// applyHold reports whether h holds anything. The time that it does is not taken
// from the timeout of the run's step, nor from those of the steps around it.
func (e *Engine) applyHold(run *openRun, h hold) bool {
	if h.isZero() {
		e.endHold(run)
		return false
	}
	for r := run; r != nil; r = r.parent {
		if !run.isHeld {
			r.holds++
		}
		e.stopClock(r, h)
	}
	run.isHeld = true
	run.Status = Waiting
	run.current().Status = Waiting
	e.setBusy(run, false)
	e.timers.set(&run.timer, h.until, func() { e.goOn(run) })
	return true
}

func (e *Engine) stopClock(run *openRun, h hold) {
	if run.Reason == h.reason {
		return
	}
	s := run.current()
	if s.Held.IsZero() {
		s.Held = e.now()
		e.timers.stop(&run.timer)
	}
	s.Wake = h.until
	run.Reason = h.reason
	e.markDirty(run)
}

func (e *Engine) endHold(run *openRun) {
	if !run.isHeld {
		return
	}
	run.isHeld = false
	e.timers.stop(&run.timer)
	for r := run; r != nil; r = r.parent {
		r.holds--
		if r.holds == 0 {
			e.restartClock(r)
		}
	}
}

func (e *Engine) restartClock(run *openRun) {
	s := run.current()
	if s.Attempt != nil {
		s.Attempt.excuse(max(e.now().Sub(s.Held), 0))
	}
	if s.Attempts == 0 {
		e.noteStart(s)
	}
	s.Held = time.Time{}
	run.Reason = ""
	e.markDirty(run)
	if run.rollout != nil {
		e.watchDeadline(run)
	}
}

// goOn has a run that was held ask again.
func (e *Engine) goOn(run *openRun) {
	if run.rollout != nil {
		e.advanceRollout(run)
		return
	}
	e.call(run)
}

// reviewHolds is for when a silence, a rule or the clock has changed.
func (e *Engine) reviewHolds() {
	for _, name := range slices.Sorted(maps.Keys(e.queues)) {
		e.releaseQueued(e.queues[name])
	}
	var held []*openRun
	for _, run := range e.runs {
		if run.isHeld {
			held = append(held, run)
		}
	}
	slices.SortFunc(held, compareRuns)
	for _, run := range held {
		e.goOn(run)
	}
}
