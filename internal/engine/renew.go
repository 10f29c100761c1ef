package engine

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// An approval holds only for the steps as they were when it was given. Otherwise:
//
//  1. Someone approves a job for one host, and the job fails.
//  2. The rule is edited to target every host.
//  3. A retry goes by the rule as it is now, and on from the failed step.
//
// So a retry reopens the approval where it stands, among the steps that are done.
// Once it has been given again, the run goes on from the failed step, and repeats nothing.

// coverage returns the digest of all that an approval in a run's step lets happen:
// that step and what follows it, and the same for each step around it.
func coverage(rule *ruleset.Rule, id RunID, stepID string) string {
	digests := []string{rule.Premises}
	body := &rule.Body
	for outerID, part := range id.levels() {
		digests = append(digests, body.DigestFrom(outerID))
		body = body.Step(outerID).Part(part)
	}
	return event.DeriveID(append(digests, body.DigestFrom(stepID))...)
}

// reopenApprovals is for a run that has been rewound, and is to go on under rule.
func (r *Run) reopenApprovals(rule *ruleset.Rule) error {
	body := bodyOf(rule, r.ID)
	r.Carried = 0
	for i := range r.Steps {
		s := &r.Steps[i]
		def := definition(body, s)
		wasPutOff := s.IsReopened && s.Covers == ""
		if !wasPutOff && (!def.Asks || r.isCovered(s, rule)) {
			continue
		}
		if err := r.reopen(s, def); err != nil {
			return err
		}
		if s.Status == Queued {
			r.Carried = len(r.Steps)
		}
	}
	r.Earlier = slices.Clone(r.Earlier)
	for i := range r.Earlier {
		s := &r.Earlier[i]
		if s.Kind == ruleset.KindParallel && s.Nest != nil && !s.Nest.hasSucceeded() && !r.isCovered(s, rule) {
			s.Nest = s.Nest.reopened()
		}
	}
	return nil
}

func (r *Run) isCovered(s *Step, rule *ruleset.Rule) bool {
	if s.Covers == "" { // format 1 has none
		return s.Kind != ruleset.KindApprove || r.Hash == rule.Hash
	}
	return s.Covers == coverage(rule, r.ID, s.ID)
}

// reopen has a finished step ask again. A call or a parallel does so through its
// child runs, each of which repeats only its approvals.
func (r *Run) reopen(s *Step, def *ruleset.Step) error {
	switch {
	case s.Nest == nil && s.Kind != ruleset.KindApprove && !s.IsReopened:
		return nil // it never began
	case s.Nest == nil:
	case def.Each != nil || !s.Nest.hasSucceeded():
		const format = "the approvals inside step %s were given before the rule was edited, " +
			"and cannot be asked for again without repeating that step: undo the edit, or start the rule anew"
		return fmt.Errorf(format, s.ID)
	default:
		r.dropEarlier(s.ID)
		r.Earlier = append(slices.Clip(r.Earlier), Step{ID: s.ID, Kind: s.Kind, Status: s.Status, With: s.With, Nest: s.Nest.reopened()})
	}
	r.keepTries(*s)
	s.reset()
	s.IsReopened = true
	return nil
}

func (n *Nest) hasSucceeded() bool {
	return !n.PartsLost && !slices.ContainsFunc(n.Parts, func(p Part) bool { return p.Status != Succeeded })
}

// reopened returns the nest with those of its parts queued whose runs can be taken up again.
func (n *Nest) reopened() *Nest {
	next := n.clone()
	for i := range next.Parts {
		if part := &next.Parts[i]; part.Status == Succeeded && len(part.Kept.Runs) > 0 {
			part.Status = Queued
		}
	}
	return next
}

// putOffReopened keeps a run that has failed from asking on. The next retry does that.
func (e *Engine) putOffReopened(run *openRun) {
	for i := range run.Steps {
		if s := &run.Steps[i]; s.IsReopened && s.Status == Queued {
			s.end(Cancelled, e.cfg.Now())
		}
	}
}

// rewindToCarried is rewindSteps for a run that has failed at an approval that was reopened.
func rewindToCarried(run *Run, body *ruleset.Body) bool {
	failed := &run.Steps[run.failedIndex()]
	run.keepTries(*failed)
	failed.reset()
	failed.IsReopened = true
	run.keepTries(run.Steps[run.Carried:]...)
	return run.goOnAfter(run.Steps[:run.Carried], body)
}
