package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
)

// A MissingEventError says which event Retry must be given.
type MissingEventError struct{ Seq uint64 }

func (e *MissingEventError) Error() string { return fmt.Sprintf("event %d must be read first", e.Seq) }

// Retry queues a failed run again from its failed step. It goes by the rule as
// it is now, since mending the rule is often what came before.
//
// filed is the run's record in history, if it has one. trigger may be nil unless
// the run failed before its first step; a MissingEventError then names it.
func (e *Engine) Retry(id RunID, filed *Run, trigger *ruleset.Event) error {
	run, err := e.findFailed(id, filed)
	if err != nil {
		return err
	}
	rule := e.currentRule(run.Rule)
	if rule == nil {
		return fmt.Errorf("there is no rule named %s any more", run.Rule)
	}
	rewound := run.Clone()
	switch {
	case len(run.Steps) == 0:
		err = e.rematch(rewound, rule, trigger)
	case id.IsRedelivery():
		err = rewindDelivery(rewound, rule)
	default:
		err = rewindSteps(rewound, rule)
	}
	if err != nil {
		return err
	}
	rewound.Status = Queued
	rewound.Reason = ""
	rewound.Ended = time.Time{}
	rewound.Closing = false
	rewound.Hash = rule.Hash

	e.timers.stop(&run.timer)
	run.Run = rewound
	run.version = e.version(rule)
	run.token = 0
	e.revise(run)
	e.enqueue(pending{
		seq:     id.Seq,
		n:       id.N,
		version: run.version,
		key:     run.Key,
		cause:   run.Cause,
		extra:   &pendingExtra{part: id.Part, group: run.Events},
	})
	return nil
}

// rematch is for a run that failed in its rule's own expressions.
func (e *Engine) rematch(run *Run, rule *ruleset.Rule, trigger *ruleset.Event) error {
	last := run.LastEvent()
	if trigger == nil {
		return &MissingEventError{Seq: last.Seq}
	}
	matches := rule.Match(trigger)
	match := matches[min(last.Item, len(matches)-1)]
	failedInForEach := strings.HasPrefix(run.Failure, "for_each:")
	switch {
	case match.Err != nil:
		return fmt.Errorf("the rule still fails on this event: %s", e.cfg.Clean(match.Err.Error()))
	case match.Reason != "":
		return fmt.Errorf("the rule does not match this event now, so dismiss the run: %s", match.Reason)
	case failedInForEach && len(matches) > 1:
		return errors.New("the event now gives several runs: send it again instead")
	}
	run.Key = match.Key
	run.Failure = ""
	return nil
}

func rewindDelivery(run *Run, rule *ruleset.Rule) error {
	last := run.lastStep()
	last.reset()
	if !last.IsGenerated() && definition(rule, last).Kind != last.Kind {
		return fmt.Errorf("rule %s no longer has the %s step %s", rule.Name, last.Kind, last.ID)
	}
	return nil
}

// rewindSteps undoes the record of the failed step, and of all after it.
func rewindSteps(run *Run, rule *ruleset.Rule) error {
	failed := run.StepIndex(run.FailedStep)
	if failed < 0 {
		failed = len(run.Steps) - 1
	}
	done := slices.DeleteFunc(slices.Clone(run.Steps[:failed]), Step.IsGenerated)
	if !canGoOn(rule, done, run.Steps[failed]) {
		const format = "the steps of rule %s have changed too much to go on from %s: send the event again instead"
		return fmt.Errorf(format, rule.Name, run.Steps[failed].ID)
	}
	// Generated steps do not depend on one another, so only those that failed go again.
	kept := failed
	for kept < len(run.Steps) && run.Steps[kept].IsGenerated() {
		if run.Steps[kept].Status == Failed {
			run.Steps[kept].reset()
		}
		kept++
	}
	run.Steps = run.Steps[:kept]
	run.Next = len(done)
	run.FailedStep = ""
	run.Failure = ""
	return nil
}

// canGoOn reports whether rule still begins with the steps that are done, and has one to go on with.
func canGoOn(rule *ruleset.Rule, done []Step, failed Step) bool {
	needed := len(done)
	if !failed.IsGenerated() {
		needed++
	}
	if len(rule.Steps) < needed {
		return false
	}
	isSame := func(s Step, def *ruleset.Step) bool { return s.ID == def.ID && s.Kind == def.Kind }
	return slices.EqualFunc(done, rule.Steps[:len(done)], isSame)
}
