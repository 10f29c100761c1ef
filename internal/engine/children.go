package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
)

// A child run does one part of its parent's step. It never queues, holds no key,
// and counts for nothing but the calls that its rule may have in flight. A parent
// stays in the journal until history has all its children.

// top returns the run that has no parent, of those that run belongs to.
func (run *openRun) top() *openRun {
	for run.parent != nil {
		run = run.parent
	}
	return run
}

func (run *openRun) sortedChildren() []*openRun {
	return slices.SortedFunc(maps.Values(run.children), compareRuns)
}

func (run *openRun) adopt(child *openRun) {
	if run.children == nil {
		run.children = map[RunID]*openRun{}
	}
	run.children[child.ID] = child
	child.parent = run
}

// bodyOf returns the steps that the run with this id goes through, or nil if rule has none for it.
func bodyOf(rule *ruleset.Rule, id RunID) *ruleset.Body {
	body := &rule.Body
	for stepID, part := range id.levels() {
		def := body.Step(stepID)
		if def == nil {
			return nil
		}
		body = def.Part(part)
		if body == nil {
			return nil
		}
	}
	return body
}

// body returns nil if the run's rule no longer loads.
func (run *openRun) body() *ruleset.Body {
	if run.version.rule == nil {
		return nil
	}
	return bodyOf(run.version.rule, run.ID)
}

func (run *openRun) definition(s *Step) *ruleset.Step { return definition(run.body(), s) }

// outerOf returns what the children of one of the run's steps see.
func (run *openRun) outerOf(stepID string) *Outer {
	before := run.Steps
	var copies mask.Copies
	if i := run.StepIndex(stepID); i >= 0 {
		copies = before[i].Copies
		before = before[:i]
	}
	body := run.body()
	if def := body.Step(stepID); def != nil && def.Flow != nil {
		return &Outer{Copies: copies}
	}
	around := Outer{Events: run.Events}
	if run.outer != nil {
		around = *run.outer
	}
	around.Copies = copies
	around.Steps = slices.Concat(around.Steps, resultsOf(before))
	if body.Binds != "" {
		values := map[string]json.RawMessage{}
		maps.Copy(values, around.Values)
		values[body.Binds] = run.Value
		around.Values = values
	}
	if run.FailedStep != "" {
		around.FailedStep = run.FailedStep
		around.Failure = run.Failure
	}
	return &around
}

// offerParts has Dispatch start the parts of a run that are due.
func (e *Engine) offerParts(run *openRun) {
	if len(run.rollout.starting) == 0 {
		return
	}
	q := e.queue(run.Rule)
	q.parents.push(run)
	e.markQueueDirty(q)
}

// nextParent returns the first run that has a part to start, or nil.
func (q *queue) nextParent() *openRun {
	for q.parents.length > 0 {
		run := q.parents.first()
		if run.rollout != nil && len(run.rollout.starting) > 0 {
			return run
		}
		q.parents.pop()
	}
	return nil
}

// startPart starts the next child of parent. If it is blocked, it returns the id of
// the failed run that it needs from history.
func (e *Engine) startPart(parent *openRun) (missing RunID, isBlocked bool) {
	r := parent.rollout
	index := r.starting[0]
	id := parent.ID.Child(parent.current().ID, r.Parts[index].Name)
	resumes := len(r.Parts[index].Kept.Runs) > 0
	failed, isKnown := e.recordOf(id)
	mayHavePast := r.Parts[index].HasBegun || r.def.Asks && parent.top().Rounds > 0
	if (resumes || mayHavePast) && !isKnown {
		return id, true
	}
	r.starting = r.starting[1:]
	if reason := r.Parts[index].WhyHeld(e.heldMinions(parent)); reason != "" {
		e.endPart(parent, index, Skipped, reason)
		e.advanceRollout(parent)
		return RunID{}, false
	}
	part := e.changePart(parent, index)
	r.mark(part, Running)
	part.HasBegun = true
	part.Error = ""
	part.EarlierError = ""
	part.Kept = Refs{}

	record := e.childRecord(parent, id, part)
	if failed != nil {
		record.inherit(failed)
	}
	child := e.openChild(parent, record)
	switch {
	case child.body() == nil:
		e.end(child, Failed, "the rule no longer has these steps")
	case !resumes:
		e.proceed(child)
	case failed == nil:
		e.end(child, Failed, "the record of its last try is gone, so another retry will start from its first step")
	default:
		e.resumeChild(child, failed)
	}
	e.changes.size += record.size()
	return RunID{}, false
}

// recordOf returns a run's latest record, as far as that is known without reading history.
func (e *Engine) recordOf(id RunID) (record *Run, isKnown bool) {
	if run := e.runs[id]; run != nil {
		return run.Run, true
	}
	record, isKnown = e.headers.filed[id]
	return record, isKnown
}

// SupplyRun gives the engine a run that Dispatch asked for, or nil if history lacks it.
func (e *Engine) SupplyRun(id RunID, filed *Run) {
	if e.headers.filed == nil {
		e.headers.filed = map[RunID]*Run{}
	}
	e.headers.filed[id] = filed
}

func (e *Engine) childRecord(parent *openRun, id RunID, part *Part) *Run {
	minion := part.Minion
	if parent.rollout.OfMinions && !part.IsGate {
		minion, _ = part.text()
	}
	now := e.cfg.Now()
	return &Run{
		ID:       id,
		Rule:     parent.Rule,
		Hash:     parent.Hash,
		Key:      parent.Key,
		Status:   Running,
		Events:   []Ref{*parent.LastEvent()},
		Tag:      parent.Tag,
		Minion:   cmp.Or(minion, parent.Minion),
		Cause:    parent.Cause,
		Created:  now,
		Started:  now,
		Revision: parent.top().Rounds,
		Label:    part.Label(),
		Value:    part.Value,
		Since:    parent.rollout.Since,
	}
}

// openChild puts a record in the place of any that an earlier round has left.
func (e *Engine) openChild(parent *openRun, record *Run) *openRun {
	child := e.runs[record.ID]
	if child == nil {
		child = new(openRun)
		e.runs[record.ID] = child
	}
	e.stopWaiting(child)
	child.Run = record
	child.version = parent.version
	child.outer = parent.rollout.outer
	child.filing = false
	child.saved = nil
	parent.adopt(child)
	e.markDirty(child)
	return child
}

// resumeChild gives a new child the steps that its earlier record had finished.
func (e *Engine) resumeChild(child *openRun, earlier *Run) {
	const advice = "another retry will start from its first step"
	rewound := earlier.Clone()
	canGoOn := rewindChild(rewound, child.body())
	child.Earlier = rewound.Earlier
	if !canGoOn {
		e.end(child, Failed, "its steps have changed too much to go on where it was, so "+advice)
		return
	}
	if err := rewound.reopenApprovals(child.version.rule); err != nil {
		e.end(child, Failed, fmt.Sprintf("%v; %s", err, advice))
		return
	}
	child.Steps = rewound.Steps
	child.Next = rewound.Next
	child.Earlier = rewound.Earlier
	child.Carried = rewound.Carried
	child.Tries = rewound.Tries
	e.proceed(child)
}

// rewindChild is rewindSteps for any child. One that has succeeded is there only to
// ask again, and then to work out its result anew.
func rewindChild(run *Run, body *ruleset.Body) bool {
	if run.Status == Succeeded {
		isResult := func(s Step) bool { return s.ID == ruleset.ResultStep }
		return run.goOnAfter(slices.DeleteFunc(run.Steps, isResult), body)
	}
	run.keepProgress()
	return len(run.Steps) == 0 || rewindSteps(run, body)
}

// childEnded tells the parent.
func (e *Engine) childEnded(child *openRun) {
	parent := child.parent
	if parent == nil || parent.rollout == nil { // its rule no longer loads, or its record is lost
		return
	}
	r := parent.rollout
	_, name := child.ID.Place()
	index := r.indexOf(name)
	part := &r.Parts[index]
	mayAskAgain := r.def.Asks && r.def.Each == nil
	if child.Status != Succeeded || mayAskAgain {
		part.Kept = child.Refs()
		part.Kept.Runs = append(part.Kept.Runs, child.ID)
	}
	if r.def.Each == nil {
		part.Results = resultsFor(r.def, child.Run)
	}
	status := child.Status
	if part.IsGate && status == Skipped { // a check that could not be made has not passed
		status = Failed
	}
	e.endPart(parent, index, status, child.Reason)
	e.changes.size += part.outcomeSize()
	e.advanceRollout(parent)
}

// resultsFor returns the steps of a child that its parent's result is made of.
func resultsFor(def *ruleset.Step, child *Run) []Step {
	if def.Flow == nil {
		return resultsOf(child.Steps)
	}
	if i := child.StepIndex(ruleset.ResultStep); i >= 0 {
		return resultsOf(child.Steps[i : i+1])
	}
	return nil
}

// childFiled lets a parent follow its last child to history.
func (e *Engine) childFiled(child *openRun) {
	if parent := child.parent; parent != nil {
		delete(parent.children, child.ID)
		e.fileIfDone(parent)
	}
}

// rejoinParent is for a child that has been recovered, once its parent has resumed.
// It reports whether the parent awaits it.
func (run *openRun) rejoinParent() bool {
	parent := run.parent
	stepID, _ := run.ID.Place()
	switch {
	case parent == nil || parent.body() == nil:
		return false
	case parent.rollout != nil && parent.current().ID == stepID:
		run.outer = parent.rollout.outer
		return true
	}
	run.outer = parent.outerOf(stepID) // for a message that it may yet lose
	return false
}

func notForAChild(id RunID, verb string) error {
	return fmt.Errorf("run %s is a part of run %s: %s that one", id, id.Top(), verb)
}
