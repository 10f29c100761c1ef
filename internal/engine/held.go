package engine

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A silence can hold minions. Sinks leave them out of jobs, and this file leaves
// them out of rollouts.

// HeldMinions returns those that silences keep from the runs of a rule and a key at a time.
func HeldMinions(silences iter.Seq[Silence], rule, key string, at time.Time) sinks.Holds {
	var held sinks.Holds
	for _, s := range inForce(silences, rule, key, at) {
		if s.Minion != "" {
			held = append(held, sinks.Hold{Minions: s.Minion, Reason: s.reason()})
		}
	}
	return held
}

func (e *Engine) heldMinions(run *openRun) sinks.Holds {
	return HeldMinions(maps.Values(e.silences), run.Rule, run.Key, e.now())
}

// WhyHeld returns why a part is left out, or "". Any item of an each that is text
// counts as a minion's id, since a list of hosts is often given as items.
func (p *Part) WhyHeld(held sinks.Holds) string {
	if len(held) == 0 {
		return ""
	}
	item, _ := p.text()
	minion := cmp.Or(p.Minion, item)
	if minion == "" {
		return ""
	}
	return held.Reason(minion)
}

// leaveIfHeld ends a child that is about to begin a step for a minion which has been
// held since the child started, and reports whether it did. Without that:
//
//  1. A host is drained, and then held.
//  2. Its patch leaves it out, which is no failure.
//  3. It is put back unpatched, and its item has succeeded.
func (e *Engine) leaveIfHeld(run *openRun) bool {
	s := run.current()
	if !run.canBeLeft() || s.Attempt != nil || s.Kind == ruleset.KindResult {
		return false
	}
	held := e.heldMinions(run)
	for r := run; len(held) > 0 && r.parent != nil; r = r.parent {
		_, name := r.ID.Place()
		nest := r.parent.rollout
		if reason := nest.Parts[nest.indexOf(name)].WhyHeld(held); reason != "" {
			e.leave(run, reason)
			return true
		}
	}
	return false
}

// canBeLeft reports false for a run that has failed, which must still end as that.
func (run *openRun) canBeLeft() bool { return run.ID.IsChild() && run.FailedStep == "" }

// leave ends a child as skipped, at its current step.
func (e *Engine) leave(run *openRun, reason string) {
	s := run.current()
	s.end(Skipped, e.cfg.Now())
	s.Error = reason
	e.end(run, Skipped, fmt.Sprintf("left at step %s: %s", s.ID, reason))
}

// endHeldStep is for a step that has done nothing, as all its minions are held.
func (e *Engine) endHeldStep(run *openRun, r Report) {
	s := run.current()
	switch {
	case run.canBeLeft():
		e.leave(run, r.Held)
	case s.Nest != nil:
		s.Error = r.Held
		e.finishStep(run, Skipped)
	default: // its result has the reason for each minion
		e.succeedStep(run, r)
	}
}
