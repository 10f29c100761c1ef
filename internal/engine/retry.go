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

// RetryOptions change what a retry does.
type RetryOptions struct {
	// All has a rollout repeat the items and minions that had succeeded, too.
	All bool `json:"all,omitempty"`
	// Now has the run go whether or not its rule's window is open.
	Now bool `json:"now,omitempty"`
}

// Retry queues a failed run again from its failed step. It goes by the rule as
// it is now, since mending the rule is often what came before.
//
// filed is the run's record in history, if it has one. trigger may be nil unless
// the run failed before its first step; a MissingEventError then names it.
func (e *Engine) Retry(id RunID, filed *Run, trigger *ruleset.Event, opts RetryOptions) error {
	if id.IsChild() {
		return notForAChild(id, "retry")
	}
	run, err := e.findFailed(id, filed)
	if err != nil {
		return err
	}
	rule := e.cfg.Rules.Named(run.Rule)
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
		err = rewindRun(rewound, rule, opts)
	}
	if err != nil {
		return err
	}
	rewound.Status = Queued
	rewound.Reason = ""
	rewound.Ended = time.Time{}
	rewound.Closing = false
	rewound.Hash = rule.Hash
	rewound.IgnoresWindow = opts.Now && rule.HasWindow()
	rewound.Children = 0
	rewound.Rounds++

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
		extra:   &pendingExtra{part: id.Part, path: id.Path, group: run.Events, ignoresWindow: run.IgnoresWindow},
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
	run.Key = string(match.Key)
	run.Failure = ""
	return nil
}

func rewindDelivery(run *Run, rule *ruleset.Rule) error {
	last := run.lastStep()
	last.reset()
	body := bodyOf(rule, run.ID)
	if body == nil || !last.IsGenerated() && definition(body, last).Kind != last.Kind {
		return fmt.Errorf("rule %s no longer has the %s step %s", rule.Name, last.Kind, last.ID)
	}
	return nil
}

func rewindRun(run *Run, rule *ruleset.Rule, opts RetryOptions) error {
	failed := run.Steps[run.failedIndex()].ID
	run.keepProgress()
	if opts.All {
		run.Earlier = nil
	}
	if !rewindSteps(run, &rule.Body) {
		const format = "the steps of rule %s have changed too much to go on from %s: send the event again instead"
		return fmt.Errorf(format, rule.Name, failed)
	}
	for _, s := range run.Earlier {
		if mayBeRenamed(s, rule.Steps[run.Next:]) {
			const format = "rule %s has no %s step with the id %s any more, so what had succeeded cannot be left out: give the step that id, or retry with --all"
			return fmt.Errorf(format, rule.Name, s.Kind, s.ID)
		}
	}
	return nil
}

func (r *Run) failedIndex() int {
	if i := r.StepIndex(r.FailedStep); i >= 0 {
		return i
	}
	return len(r.Steps) - 1
}

// keepProgress notes how far the failed step had got, before its record is undone.
func (r *Run) keepProgress() {
	if len(r.Steps) == 0 {
		return
	}
	index := r.failedIndex()
	for _, done := range r.Steps[:index] {
		r.dropEarlier(done.ID)
	}
	failed := r.Steps[index]
	hasResult := failed.Result != nil || failed.ResultRef != nil
	kept := Step{ID: failed.ID, Kind: failed.Kind, Status: failed.Status}
	switch {
	case failed.Nest != nil:
		kept.Nest = failed.Nest
	case hasResult && failed.Kind == ruleset.KindSalt && !failed.IsGenerated():
		kept = failed.result()
	default:
		return
	}
	kept.With = failed.With
	r.dropEarlier(failed.ID)
	r.Earlier = append(slices.Clip(r.Earlier), kept)
}

// dropEarlier reports whether there was an earlier try at the step.
func (r *Run) dropEarlier(stepID string) bool {
	i := slices.IndexFunc(r.Earlier, func(s Step) bool { return s.ID == stepID })
	if i >= 0 {
		r.Earlier = slices.Concat(r.Earlier[:i], r.Earlier[i+1:])
	}
	return i >= 0
}

// EarlierTry returns the record that a step had when the run was retried, or nil.
func (r *Run) EarlierTry(s *Step) *Step {
	for i := range r.Earlier {
		if earlier := &r.Earlier[i]; earlier.ID == s.ID && earlier.Kind == s.Kind {
			return earlier
		}
	}
	return nil
}

// mayBeRenamed reports whether the steps to come lack s, and have another of its kind.
func mayBeRenamed(s Step, toCome []*ruleset.Step) bool {
	isOfKind := func(def *ruleset.Step) bool { return def.Kind == s.Kind }
	isSame := func(def *ruleset.Step) bool { return def.ID == s.ID && isOfKind(def) }
	return slices.ContainsFunc(toCome, isOfKind) && !slices.ContainsFunc(toCome, isSame)
}

// rewindSteps undoes the record of the failed step, and of all after it. It reports
// false if body has changed too much to go on from there.
func rewindSteps(run *Run, body *ruleset.Body) bool {
	failed := run.failedIndex()
	done := slices.DeleteFunc(slices.Clone(run.Steps[:failed]), Step.IsGenerated)
	if !canGoOn(body, done, run.Steps[failed]) {
		return false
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
	return true
}

// canGoOn reports whether body still begins with the steps that are done, and has one to go on with.
func canGoOn(body *ruleset.Body, done []Step, failed Step) bool {
	needed := len(done)
	if !failed.IsGenerated() {
		needed++
	}
	if len(body.Steps) < needed {
		return false
	}
	isSame := func(s Step, def *ruleset.Step) bool { return s.ID == def.ID && s.Kind == def.Kind }
	return slices.EqualFunc(done, body.Steps[:len(done)], isSame)
}
