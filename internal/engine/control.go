package engine

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/lang/ruleset"
)

// ErrNotOpen reports that the engine does not hold a run: it is in history, or unknown.
var ErrNotOpen = errors.New("no such open run")

// Cancel ends a run that is queued or under way. Its on_failure does not run.
func (e *Engine) Cancel(id RunID, by string) error {
	cancel := func(run *openRun) { e.end(run, Cancelled, "cancelled by "+by) }
	run := e.runs[id]
	if run != nil && run.Status.Final() {
		return fmt.Errorf("run %s has already ended as %s", id, run.Status)
	}
	if run != nil && run.Status.isActive() {
		cancel(run)
		return nil
	}
	for _, q := range e.queues {
		if p, found := q.take(id); found {
			e.markQueueDirty(q)
			e.open(p, cancel)
			return nil
		}
	}
	for _, w := range e.windows {
		if p, found := w.take(id); found {
			e.open(p, cancel)
			e.review(w)
			return nil
		}
	}
	return ErrNotOpen
}

// Approve lets a run that waits at an approve step go on.
func (e *Engine) Approve(id RunID, by string) error {
	return e.decide(id, Decision{By: by, Approved: true})
}

// Deny fails the approve step that a run waits at.
func (e *Engine) Deny(id RunID, by string) error { return e.decide(id, Decision{By: by}) }

func (e *Engine) decide(id RunID, decision Decision) error {
	run, err := e.findAsking(id)
	if err != nil {
		return err
	}
	s := run.current()
	if !s.Attempt.OwnTime(e.cfg.Now()).Before(s.Attempt.Deadline) {
		return fmt.Errorf("the time to approve run %s has run out", id)
	}
	var earlier Decision
	_ = json.Unmarshal(s.Attempt.State, &earlier) // a step that has yet to park has no state
	if earlier.By != "" {
		return fmt.Errorf("%s has already answered run %s", earlier.By, id)
	}
	// The answer becomes the step's state, so it goes the way of any result.
	s.Attempt.State, _ = json.Marshal(decision) // always encodes
	e.call(run)                                 // the report of a call that is in flight is now stale
	return nil
}

// findAsking returns the run, or the only one below it, that waits at an approve step.
func (e *Engine) findAsking(id RunID) (*openRun, error) {
	run := e.runs[id]
	if run == nil {
		return nil, ErrNotOpen
	}
	asking := run.asking()
	switch len(asking) {
	case 0:
		return nil, fmt.Errorf("run %s is %s, and not at an approve step", id, run.Status)
	case 1:
		return asking[0], nil
	}
	return nil, fmt.Errorf("%d parts of run %s are asking: answer each by its own id, such as %s", len(asking), id, asking[0].ID)
}

func (run *openRun) asking() []*openRun {
	if !run.Status.isActive() {
		return nil
	}
	if s := run.current(); s != nil && s.Kind == ruleset.KindApprove && s.Attempt != nil {
		return []*openRun{run}
	}
	var found []*openRun
	for _, child := range run.sortedChildren() {
		found = append(found, child.asking()...)
	}
	return found
}

// Dismiss takes a failed run off the list of those that need attention. filed is
// its record in history, if it has one.
func (e *Engine) Dismiss(id RunID, filed *Run, by string) error {
	if id.IsChild() {
		return notForAChild(id, "dismiss")
	}
	run, err := e.findFailed(id, filed)
	if err != nil {
		return err
	}
	e.revise(run)
	run.Status = Cancelled
	run.Reason = fmt.Sprintf("dismissed by %s; it had failed: %s", by, run.Reason)
	run.Ended = e.cfg.Now()
	e.fileIfDone(run)
	return nil
}

func (e *Engine) findFailed(id RunID, filed *Run) (*openRun, error) {
	run := e.runs[id]
	if run == nil && filed == nil {
		return nil, ErrNotOpen
	}
	if run == nil {
		run = &openRun{Run: filed, version: &version{name: filed.Rule, hash: filed.Hash}}
	}
	if _, isFailed := e.failed[id]; !isFailed {
		return nil, fmt.Errorf("run %s is %s, not failed", id, run.Status)
	}
	return run, nil
}

// revise opens a failed run again, under a revision that outranks its record in history.
func (e *Engine) revise(run *openRun) {
	delete(e.failed, run.ID)
	e.runs[run.ID] = run
	run.Revision++
	run.filing = false
	run.saved = nil
	e.markDirty(run)
}
