package engine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/waves"
)

// This file works out what a waves.Follower is told. None of it is stored: a
// recovery tells it all again, and so does the task that tells of a run's end.

// isFollowed reports whether followers hear of the run.
func (e *Engine) isFollowed(run *openRun) bool {
	if len(e.followers) == 0 || run.ID.IsRedelivery() {
		return false
	}
	hasNest := func(s Step) bool { return s.Nest != nil }
	if !run.ID.IsChild() && !slices.ContainsFunc(run.Steps, hasNest) && !slices.ContainsFunc(run.Earlier, hasNest) {
		return false
	}
	rule := run.version.rule
	return rule == nil || slices.ContainsFunc(e.followers, rule.HasStepOf)
}

// noteProgress has followers told how runs stand.
func (e *Engine) noteProgress(runs []*openRun) {
	for _, run := range runs {
		isNews := !run.Status.Final() || run.Closing
		if isNews && e.isFollowed(run) {
			e.effects.Progress = append(e.effects.Progress, run.progress())
		}
		if isNews && e.hasFollowedQuestions(run) {
			e.effects.Asking = append(e.effects.Asking, run.withQuestionsOnly())
		}
	}
}

func (run *openRun) progress() waves.Progress {
	p := waves.Progress{
		Run:    run.ID.String(),
		Top:    run.ID.Top().String(),
		Item:   itemAround(run.version.rule, run.ID).String(),
		Label:  cmp.Or(run.Label, run.Minion, run.ShownKey()),
		Status: string(run.Status),
		Reason: run.Reason,
	}
	p.Name = p.Label
	if bytes.HasPrefix(run.Value, []byte("{")) || bytes.HasPrefix(run.Value, []byte("[")) {
		if _, part := run.ID.Place(); ruleset.IsItemPart(part) {
			p.Name = "item " + part
		}
	}
	if !run.Status.Final() {
		p.Status = string(Running)
	}
	if run.Status == Queued {
		p.Reason = "queued for a retry"
	}
	if run.rollout != nil {
		p.Counts = run.rollout.counts
	} else {
		p.Counts = run.countItems()
	}
	return p
}

// itemAround returns what waves.Progress calls the Item of a run. rule may be nil.
func itemAround(rule *ruleset.Rule, id RunID) RunID {
	for ; rule != nil && id.IsChild(); id = id.Parent() {
		stepID, _ := id.Place()
		body := bodyOf(rule, id.Parent())
		if body == nil {
			continue
		}
		if def := body.Step(stepID); def != nil && def.Each != nil {
			return id
		}
	}
	return id.Top()
}

// countItems counts those of all the run's each steps, and of any that a retry has yet to go on with.
func (r *Run) countItems() (counts waves.Counts) {
	for _, s := range slices.Concat(r.Steps, r.Earlier) {
		if s.Kind != ruleset.KindEach || s.Nest == nil {
			continue
		}
		for _, part := range s.Nest.Items() {
			*countOf(&counts, part.Status)++
		}
	}
	return counts
}

func countOf(counts *waves.Counts, status Status) *int {
	switch status {
	case Queued:
		return &counts.Queued
	case Running, Waiting:
		return &counts.Running
	case Succeeded:
		return &counts.Succeeded
	case Cancelled:
		return &counts.Cancelled
	case Skipped:
		return &counts.Skipped
	default:
		return &counts.Failed
	}
}

// mark gives a part a new status, and keeps the counts true.
func (r *rollout) mark(part *Part, status Status) {
	if r.def.Each != nil && !part.IsGate {
		*countOf(&r.counts, part.Status)--
		*countOf(&r.counts, status)++
	}
	part.Status = status
}

// OwnerOf returns the run whose step the task's own means by stepID: its own run, or one around that.
func (t *Task) OwnerOf(stepID string) RunID {
	id := t.Run.ID.sender()
	from := t.Step().ID
	for id.IsChild() && !bodyOf(t.Rule, id).HasBefore(stepID, from) {
		from, _ = id.Place()
		id = id.Parent()
	}
	return id
}
