package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
)

// ErrNotOpen reports that the engine does not hold a run: it is in history, or unknown.
var ErrNotOpen = errors.New("no such open run")

// Cancel ends a run that is queued or under way. Its on_failure does not run.
func (e *Engine) Cancel(id RunID, by string) error {
	reason := "cancelled by " + by
	run := e.runs[id]
	if run != nil && run.Status.Final() {
		return fmt.Errorf("run %s has already ended as %s", id, run.Status)
	}
	if run != nil && run.Status != Queued {
		e.end(run, Cancelled, reason)
		return nil
	}
	for _, t := range e.tracks {
		if p, found := t.take(id); found {
			e.stir(t)
			e.end(e.materialize(p), Cancelled, reason)
			return nil
		}
	}
	for _, w := range e.windows {
		for _, held := range []*[]Held{&w.Counted, &w.Gathered} {
			if len(*held) > 0 && w.group((*held)[:1]).id() == id {
				e.end(e.materialize(w.group(*held)), Cancelled, reason)
				*held = nil
				e.settle(w)
				return nil
			}
		}
	}
	return ErrNotOpen
}

// Approve lets a run that waits at an approve step go on.
func (e *Engine) Approve(id RunID, by string) error {
	return e.decide(id, decision{By: by, Approved: true})
}

// Deny fails the approve step that a run waits at.
func (e *Engine) Deny(id RunID, by string) error { return e.decide(id, decision{By: by}) }

func (e *Engine) decide(id RunID, d decision) error {
	run := e.runs[id]
	if run == nil {
		return ErrNotOpen
	}
	s := run.current()
	if s == nil || s.Kind != ruleset.KindApprove || s.Attempt == nil || run.Status == Queued {
		return fmt.Errorf("run %s is %s, and not at an approve step", id, run.Status)
	}
	if !e.cfg.Now().Before(s.Attempt.Deadline) {
		return fmt.Errorf("the time to approve run %s has run out", id)
	}
	if was := (decision{}); json.Unmarshal(s.Attempt.State, &was) == nil && was.By != "" {
		return fmt.Errorf("%s has already answered run %s", was.By, id)
	}
	// The answer becomes the step's state, so it goes the way of any result.
	s.Attempt.State, _ = json.Marshal(d) // always encodes
	e.call(run)                          // the report of a call that is in flight is now stale
	return nil
}

// reopen takes back a failed run. filed is its record in history, if it has one.
func (e *Engine) reopen(id RunID, filed *Run) (*open, error) {
	run := e.runs[id]
	if run == nil && filed == nil {
		return nil, ErrNotOpen
	}
	if run == nil {
		run = &open{Run: filed, version: &version{name: filed.Rule, hash: filed.Hash}}
	}
	if _, failed := e.failed[id]; !failed {
		return nil, fmt.Errorf("run %s is %s, not failed", id, run.Status)
	}
	return run, nil
}

func (e *Engine) revise(run *open) {
	delete(e.failed, run.ID)
	e.runs[run.ID] = run
	run.Revision++
	run.filing = false
	e.touch(run)
}

// Dismiss takes a failed run off the list of those that need attention.
func (e *Engine) Dismiss(id RunID, filed *Run, by string) error {
	run, err := e.reopen(id, filed)
	if err != nil {
		return err
	}
	e.revise(run)
	run.Status, run.Reason = Cancelled, fmt.Sprintf("dismissed by %s; it had failed: %s", by, run.Reason)
	run.Ended = e.cfg.Now()
	e.fileIfSettled(run)
	return nil
}

// Retry queues a failed run again from its failed step. It goes by the rule as
// it is now, since mending the rule is often what came before.
func (e *Engine) Retry(id RunID, filed *Run) error {
	run, err := e.reopen(id, filed)
	if err != nil {
		return err
	}
	rule := e.currentRule(run.Rule)
	if rule == nil {
		return fmt.Errorf("there is no rule named %s any more", run.Rule)
	}
	retry := run.Clone()
	if err := e.rewind(retry, rule); err != nil {
		return err
	}
	retry.Status, retry.Reason, retry.Ended, retry.Closing, retry.Hash = Queued, "", time.Time{}, false, rule.Hash
	run.Run, run.version, run.token = retry, e.version(rule), 0
	e.revise(run)
	e.enqueue(pending{seq: id.Seq, n: id.N, version: run.version, key: run.Key, cause: run.Cause, more: &pendingMore{id.Part, run.Events}})
	return nil
}

// rewind undoes the record of a run's failure.
func (e *Engine) rewind(run *Run, rule *ruleset.Rule) error {
	again := func(s *Step) { *s = Step{ID: s.ID, Kind: s.Kind, Args: s.Args, Status: Queued} }
	failed := run.stepIndex(run.FailedStep)
	switch {
	case len(run.Steps) == 0:
		return e.rematch(run, rule)
	case run.ID.Part > 0:
		last := &run.Steps[len(run.Steps)-1]
		if again(last); definition(rule, last).Kind != last.Kind {
			return fmt.Errorf("rule %s no longer has the %s step %s", rule.Name, last.Kind, last.ID)
		}
		return nil
	case failed < 0:
		failed = len(run.Steps) - 1
	}
	isGenerated := func(s Step) bool { return s.Args != nil }
	done, from := slices.DeleteFunc(slices.Clone(run.Steps[:failed]), isGenerated), run.Steps[failed]
	if len(rule.Steps) < len(done) || len(rule.Steps) == len(done) && !isGenerated(from) ||
		!slices.EqualFunc(done, rule.Steps[:len(done)], func(s Step, def *ruleset.Step) bool { return s.ID == def.ID && s.Kind == def.Kind }) {
		return fmt.Errorf("the steps of rule %s have changed too much to go on from %s: send the event again instead", rule.Name, from.ID)
	}
	// Generated steps do not depend on one another, so only those that failed go again.
	kept := failed
	for ; kept < len(run.Steps) && isGenerated(run.Steps[kept]); kept++ {
		if run.Steps[kept].Status == Failed {
			again(&run.Steps[kept])
		}
	}
	run.Steps, run.Next, run.FailedStep, run.Failure = run.Steps[:kept], len(done), "", ""
	return nil
}

// rematch is for a run that failed in its rule's own expressions.
func (e *Engine) rematch(run *Run, rule *ruleset.Rule) error {
	last := run.Events[len(run.Events)-1]
	event, err := e.cfg.Event(last.Seq)
	if err != nil {
		return err
	}
	matches := rule.Match(event)
	switch match := matches[min(last.Item, len(matches)-1)]; {
	case match.Err != nil:
		return fmt.Errorf("the rule still fails on this event: %s", e.cfg.Clean(match.Err.Error()))
	case match.Reason != "":
		return fmt.Errorf("the rule does not match this event now, so dismiss the run: %s", match.Reason)
	case len(matches) > 1 && strings.HasPrefix(run.Failure, "for_each:"):
		return errors.New("the event now gives several runs: send it again instead")
	default:
		run.Key, run.Failure = match.Key, ""
		return nil
	}
}
