package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
)

// A MissingEventError says which event a retry must be given.
type MissingEventError struct{ Seq uint64 }

func (e *MissingEventError) Error() string { return fmt.Sprintf("event %d must be read first", e.Seq) }

// RetryOptions change what a retry does.
type RetryOptions struct {
	// All has a rollout repeat the items and minions that had succeeded, too.
	All bool `json:"all,omitempty"`
	// Now has the run go whether or not its rule's window is open.
	Now bool `json:"now,omitempty"`
}

func (o RetryOptions) describe() (text string) {
	if o.All {
		text += ", with --all"
	}
	if o.Now {
		text += ", with --now"
	}
	return text
}

// retry queues a failed run again from its failed step. It goes by the rule as
// it is now, since mending the rule is often what came before.
// It needs the run's event only if the run failed before its first step.
func (e *Engine) retry(cmd Command, found Lookups) error {
	id := cmd.Run
	opts := cmd.Retry
	if id.IsChild() {
		return notForAChild(id, "retry")
	}
	run, err := e.findFailed(id, found.Filed)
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
		err = e.rematch(rewound, rule, found.Trigger)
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
	rewound.FirstQuestion = ""
	failure := value.Shorten(run.Reason, maxTryError)

	e.timers.stop(&run.timer)
	run.Run = rewound
	run.version = e.version(rule)
	run.token = 0
	e.revise(run)
	e.recordCommand(run, cmd, Deed{Failure: failure})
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
	if last.Kind == ruleset.KindApprove {
		const format = "a question is not posted again: answer run %s in the console or by command, and dismiss %s"
		return fmt.Errorf(format, run.ID.sender(), run.ID)
	}
	run.keepTries(*last)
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
		if run.StepIndex(s.ID) < 0 && mayBeRenamed(s, rule.Steps[run.Next:]) {
			const format = "rule %s has no %s step with the id %s any more, so what had succeeded cannot be left out: give the step that id, or retry with --all"
			return fmt.Errorf(format, rule.Name, s.Kind, s.ID)
		}
	}
	return run.reopenApprovals(rule)
}

func (r *Run) failedIndex() int {
	if i := r.StepIndex(r.FailedStep); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Status == Cancelled }); i >= 0 {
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
	kept.Covers = failed.Covers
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
	if failed < run.Carried {
		return rewindToCarried(run, body)
	}
	needsStep := !run.Steps[failed].IsGenerated()
	// Generated steps do not depend on one another, so only those that failed go again.
	kept := failed
	for kept < len(run.Steps) && run.Steps[kept].IsGenerated() {
		if run.Steps[kept].Status == Failed {
			run.keepTries(run.Steps[kept])
			run.Steps[kept].reset()
		}
		kept++
	}
	run.keepTries(run.Steps[kept:]...)
	return run.goOnAfter(run.Steps[:kept], body) && (!needsStep || run.Next < len(body.Steps))
}

// goOnAfter keeps steps as done, and reports whether body still begins with them.
func (r *Run) goOnAfter(steps []Step, body *ruleset.Body) bool {
	done := slices.DeleteFunc(slices.Clone(steps), Step.IsGenerated)
	r.Steps = steps
	r.Next = len(done)
	r.FailedStep = ""
	r.Failure = ""
	isSame := func(s Step, def *ruleset.Step) bool { return s.ID == def.ID && s.Kind == def.Kind }
	return len(done) <= len(body.Steps) && slices.EqualFunc(done, body.Steps[:len(done)], isSame)
}
