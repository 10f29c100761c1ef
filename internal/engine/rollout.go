package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/internal/waves"
)

// This file takes a Nest through its waves. The step's first call works the nest
// out, and the step then stays parked. Its last call makes the result.

// maxChildren bounds the child runs below one run, at all depths together.
const maxChildren = 200_000

// A rollout is the progress of the nest that a run is parked at. It can all be
// worked out again from the Nest.
type rollout struct {
	*Nest
	def   *ruleset.Step
	outer *Outer // for its children

	next     int   // no part before this one awaits a wave
	wave     []int // the parts of the latest wave
	starting []int // the parts that are due, and have yet to start
	open     int   // those, and the parts that are under way
	failures int
	counts   waves.Counts // see Run.countItems
}

// beginNest parks a step whose first call has worked out its parts.
func (e *Engine) beginNest(run *openRun, r Report) {
	s := run.current()
	top := run.top()
	e.markDirty(top)
	top.Children += len(r.Nest.Parts)
	if top.Children > maxChildren {
		r.Err = fmt.Errorf("with its %d parts, run %s would pass the limit of %d child runs", len(r.Nest.Parts), top.ID, maxChildren)
		r.Final = true
		e.endAttempt(run, r)
		return
	}
	if s.Attempts > 1 {
		top.Rounds++
	}
	if run.dropEarlier(s.ID) {
		run.saved = nil
	}
	s.Nest = r.Nest
	s.Error = ""
	s.Attempt.State = json.RawMessage("{}")
	s.Attempt.Calling = false
	s.Attempt.Misses = 0
	e.supervise(run)
}

// isSupervising reports whether a step is parked until its child runs have ended.
func (s *Step) isSupervising() bool {
	a := s.Attempt
	return s.Nest != nil && a != nil && a.HasParked() && !a.Calling && a.Misses == 0
}

func (e *Engine) supervise(run *openRun) {
	s := run.current()
	s.Status = Waiting
	run.Status = Waiting
	run.rollout = newRollout(run)
	e.setBusy(run, false)
	e.watchDeadline(run)
	e.offerParts(run)
	e.advanceRollout(run)
}

func newRollout(run *openRun) *rollout {
	s := run.current()
	r := &rollout{Nest: s.Nest, def: run.definition(s), outer: run.outerOf(s.ID), counts: run.countItems()}
	for i := range r.Parts {
		part := &r.Parts[i]
		if part.Wave == r.Waves && part.Wave > 0 && !part.IsGate {
			r.wave = append(r.wave, i)
		}
		switch {
		case part.HasFailed():
			r.failures++
		case part.Status == Running:
			r.open++
		case part.Status == Queued && part.Wave > 0:
			r.release(i)
		}
	}
	return r
}

func (r *rollout) release(index int) {
	r.starting = append(r.starting, index)
	r.open++
}

func (e *Engine) watchDeadline(run *openRun) {
	s := run.current()
	s.Wake = time.Time{}
	if !s.Nest.HasTimeout {
		return
	}
	s.Wake = s.Attempt.wallTime(s.Attempt.Deadline)
	e.timers.set(&run.timer, s.Wake, func() {
		e.abandonRollout(run, "timed out after "+duration.Format(s.Attempt.Timeout()))
		e.concludeRollout(run)
	})
}

// advanceRollout goes on once a wave, or a gate, has ended.
func (e *Engine) advanceRollout(run *openRun) {
	r := run.rollout
	switch {
	case r.open > 0 || r.IsCut:
	case r.Stopped != "" || !r.hasMore():
		e.concludeRollout(run)
	case r.Gated < r.Waves && r.def.Each != nil && r.def.Each.Between != nil:
		e.beginGate(run)
	case e.holdWave(run):
	default:
		e.beginWave(run)
		e.advanceRollout(run) // every item that was left may have been held
	}
}

func (r *rollout) hasMore() bool {
	for r.next < len(r.Parts) && r.Parts[r.next].Status != Queued {
		r.next++
	}
	return r.next < len(r.Parts)
}

func (e *Engine) beginWave(run *openRun) {
	r := run.rollout
	size := r.Sizes.Of(r.Waves - r.EarlierWaves)
	held := e.heldMinions(run)
	r.wave = nil
	for len(r.wave) < size && r.hasMore() {
		part := e.changePart(run, r.next)
		if reason := part.WhyHeld(held); reason != "" {
			r.mark(part, Skipped)
			part.Error = reason
		} else {
			part.Wave = r.Waves + 1
			r.wave = append(r.wave, r.next)
			r.release(r.next)
		}
		r.next++
	}
	if len(r.wave) == 0 {
		return
	}
	if r.Waves > r.EarlierWaves {
		r.Since = Position{Seq: e.cursor, Time: e.cfg.Now()}
	}
	r.Waves++
	e.offerParts(run)
}

// GateAfter returns the part that follows a wave, which is counted from 1.
func GateAfter(wave int, parts []Part) Part {
	items := make([]json.RawMessage, len(parts))
	for i := range parts {
		items[i] = parts[i].Value
	}
	given, _ := json.Marshal(map[string]any{"number": wave, "items": items}) // the items are JSON already
	return Part{
		Name:   ruleset.GatePart(wave),
		Title:  fmt.Sprintf("between waves %d and %d", wave, wave+1),
		Value:  given,
		IsGate: true,
		Status: Queued,
		Wave:   wave,
	}
}

func (e *Engine) beginGate(run *openRun) {
	r := run.rollout
	wave := make([]Part, len(r.wave))
	for i, index := range r.wave {
		wave[i] = r.Parts[index]
	}
	r.Gated = r.Waves
	r.Parts = append(r.Parts, GateAfter(r.Waves, wave))
	index := len(r.Parts) - 1
	e.changes.size += len(e.changePart(run, index).Value)
	r.release(index)
	e.offerParts(run)
}

// changePart returns a part that is about to be changed.
func (e *Engine) changePart(run *openRun, index int) *Part {
	r := run.rollout
	r.changed = append(r.changed, index)
	e.changes.size += partSize
	e.markDirty(run)
	return &r.Parts[index]
}

// The first failures of a nest have more room for their errors than the rest, so
// that its record stays small. Each child's own record has the whole.
const (
	maxLongErrors = 100
	maxLongError  = 2000
	maxShortError = 100
)

// endPart notes how a part has ended, and stops the rollout if it must.
func (e *Engine) endPart(run *openRun, index int, status Status, reason string) {
	r := run.rollout
	part := e.changePart(run, index)
	r.mark(part, status)
	r.open--
	part.Error = value.Shorten(reason, maxLongError)
	if !part.HasFailed() {
		return
	}
	r.failures++
	if r.failures > maxLongErrors {
		part.Error = value.Shorten(reason, maxShortError)
	}
	switch {
	case part.IsGate:
		e.stopRollout(run, "the steps "+part.Title+" failed")
	case r.def.Each != nil && r.failures > r.MaxFailures:
		e.stopRollout(run, fmt.Sprintf("more than max_failures (%d) had failed", r.MaxFailures))
	}
}

// stopRollout skips the parts that have not started. Those under way go on.
func (e *Engine) stopRollout(run *openRun, reason string) {
	r := run.rollout
	if r.Stopped != "" {
		return
	}
	r.Stopped = reason
	r.open -= len(r.starting)
	r.starting = nil
	e.markDirty(run)
	for i := range r.Parts {
		if r.Parts[i].Status == Queued {
			r.mark(e.changePart(run, i), Skipped)
		}
	}
}

// abandonRollout also cancels the parts that are under way.
func (e *Engine) abandonRollout(run *openRun, reason string) {
	r := run.rollout
	e.stopRollout(run, reason)
	r.Stopped = reason
	r.IsCut = true
	for _, child := range run.sortedChildren() {
		if child.Status.isActive() {
			e.end(child, Cancelled, fmt.Sprintf("run %s: %s", run.ID, reason))
		}
	}
}

// concludeRollout makes the step's last call.
func (e *Engine) concludeRollout(run *openRun) {
	e.endHold(run)
	run.rollout = nil
	a := run.current().Attempt
	deadline := a.OwnTime(e.cfg.Now()).Add(ruleset.DefaultTimeout) // to outlast a store that is away
	a.excuse(deadline.Sub(a.Deadline))
	e.call(run)
}
