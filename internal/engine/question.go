package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
)

// This file takes an approve step from its question to its answers. The step's first
// call works the question out, and parks. Its last call makes the result.

// A Target says which question an answer is for. The zero Target fits only the first
// that the run has asked since it started or was retried. Otherwise:
//
//  1. A run asks at two steps, one after the other.
//  2. Someone approves it twice, or two people each approve what they have seen.
//  3. The second answer passes the second step, which nobody has seen.
type Target struct {
	// Question is the id of one, and Step that of a step of the run itself.
	Question string `json:"question,omitempty"`
	Step     string `json:"step,omitempty"`
	// Current takes whatever the run is asking. It is for programs and rehearsals.
	Current bool `json:"current,omitempty"`
}

// ErrNotAskedYet reports an approve step whose first call is under way.
var ErrNotAskedYet = errors.New("the run is just working out its question: try again")

// ask opens the question of an approve step that has just parked.
func (e *Engine) ask(run *openRun, q approval.Question) {
	s := run.current()
	q.ID = approval.ID(run.ID.String(), run.IdempotencyKey(s.ID, s.Attempts))
	q.Step = s.ID
	q.State = approval.Open
	q.Until = s.Attempt.wallTime(s.Attempt.Deadline)
	q.IsRenewed = s.IsReopened
	if len(q.By) > 0 {
		q.Starters = run.top().starters()
	}
	s.Question = &q
	s.Answerers = nil
	for r := run; r != nil && r.FirstQuestion == ""; r = r.parent {
		r.FirstQuestion = q.ID
		e.markDirty(r)
	}
}

// starters names those who have sent the run's events by hand.
func (r *Run) starters() []string {
	var names []string
	for _, ref := range r.Events {
		if ref.By != "" && !slices.Contains(names, ref.By) {
			names = append(names, ref.By)
		}
	}
	return names
}

// answer takes an approval or a denial.
func (e *Engine) answer(cmd Command, filed *Run) error {
	addressed := e.runs[cmd.Run]
	switch {
	case addressed == nil && filed == nil:
		return ErrNotOpen
	case addressed == nil:
		addressed = &openRun{Run: filed}
	}
	run, err := addressed.findAsking(cmd.Answers)
	if err != nil {
		return err
	}
	s := run.current()
	if err := s.Question.Admits(cmd.By); err != nil {
		return err
	}
	hasAnswered := func(fingerprint string) bool { return slices.Contains(s.Answerers, fingerprint) }
	if slices.ContainsFunc(cmd.By.Fingerprints, hasAnswered) {
		return &approval.AnsweredError{Question: s.Question}
	}
	now := e.cfg.Now()
	if !s.Attempt.OwnTime(now).Before(s.Attempt.Deadline) {
		return &approval.AnsweredError{Question: s.Question.Closed(approval.TimedOut, "")}
	}
	s.Question = s.Question.With(approval.Answer{
		By:         cmd.By.Name,
		At:         now,
		Via:        cmd.By.Via,
		Reason:     cmd.Reason,
		Denied:     cmd.Action == audit.Deny,
		Unverified: cmd.By.IsUnverified(),
	})
	s.Answerers = slices.Concat(s.Answerers, cmd.By.Fingerprints)
	e.recordCommand(run, cmd, Deed{Step: s.ID})
	if !s.Question.IsOpen() {
		s.Answerers = nil
		e.call(run)
	}
	return nil
}

// findAsking returns the run, or the only one below it, whose step has the question that target means.
func (run *openRun) findAsking(target Target) (*openRun, error) {
	if target.Question != "" || target.Step != "" {
		return run, run.checkAsks(target)
	}
	asking := run.asking()
	switch {
	case len(asking) == 0:
		return nil, run.notAsking()
	case len(asking) > 1:
		return nil, fmt.Errorf("%d parts of run %s are asking: answer each by its own id, such as %s", len(asking), run.ID, asking[0].ID)
	}
	asker := asking[0]
	q := asker.current().Question
	switch {
	case q == nil:
		return nil, ErrNotAskedYet
	case target.Current || q.ID == run.FirstQuestion:
		return asker, nil
	}
	const format = "run %s has come to another question, %q: to answer that one, give the id %s and --step %s"
	moved := fmt.Errorf(format, run.ID, q.Text, asker.ID, q.Step)
	return nil, run.withLastAnswer(moved, func(*approval.Question) bool { return true })
}

// checkAsks returns nil if the run itself is at the step, or the question, that target names.
func (run *openRun) checkAsks(target Target) error {
	fits := func(q *approval.Question) bool {
		return (target.Question == "" || q.ID == target.Question) && (target.Step == "" || q.Step == target.Step)
	}
	asking := run.asking()
	if slices.Contains(asking, run) {
		s := run.current()
		switch {
		case s.Question != nil && fits(s.Question):
			return nil
		case s.Question == nil && target.Question == "" && s.ID == target.Step:
			return ErrNotAskedYet
		}
	}
	switch closed := run.lastClosed(fits); {
	case closed != nil:
		return &approval.AnsweredError{Question: closed}
	case target.Question != "":
		return fmt.Errorf("run %s is not asking that question any more", run.ID)
	case len(asking) > 0:
		return fmt.Errorf("run %s is not asking at step %s: run %s is, at step %s", run.ID, target.Step, asking[0].ID, asking[0].current().ID)
	}
	return run.notAsking()
}

func (r *Run) notAsking() error {
	err := fmt.Errorf("run %s is %s, and not at an approve step", r.ID, r.Status)
	if r.Status.Final() {
		err = hasEnded(r)
	}
	return r.withLastAnswer(err, func(q *approval.Question) bool { return len(q.Answers) > 0 })
}

// withLastAnswer adds to a refusal how the last question that fits has ended, if there is one.
func (r *Run) withLastAnswer(refusal error, fits func(*approval.Question) bool) error {
	closed := r.lastClosed(fits)
	if closed == nil {
		return refusal
	}
	return fmt.Errorf("%w; %w", refusal, &approval.AnsweredError{Question: closed})
}

func (r *Run) lastClosed(fits func(*approval.Question) bool) *approval.Question {
	for _, q := range slices.Backward(r.questions()) {
		if !q.IsOpen() && fits(q) {
			return q
		}
	}
	return nil
}

// questions returns those of the run's earlier attempts, and then those of its steps.
func (r *Run) questions() []*approval.Question {
	var questions []*approval.Question
	for _, steps := range [][]Step{r.Tries, r.Steps} {
		for i := range steps {
			if q := steps[i].Question; q != nil {
				questions = append(questions, q)
			}
		}
	}
	return questions
}

// asking returns the run, or those below it, that are at an approve step.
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

// closeQuestion is for an attempt that ends with its question still open.
func (e *Engine) closeQuestion(s *Step, failure error) {
	if s.Question == nil || failure == nil {
		return
	}
	s.Answerers = nil
	if s.Attempt.OwnTime(e.now()).Before(s.Attempt.Deadline) {
		s.Question = s.Question.Closed(approval.Cancelled, e.cfg.Clean(failure.Error()))
		return
	}
	s.Question = s.Question.Closed(approval.TimedOut, "")
}

// QuestionsInSlack returns those that an approval.Follower is told of.
func (r *Run) QuestionsInSlack() []*approval.Question {
	if r.ID.IsRedelivery() { // it has a copy of another run's steps
		return nil
	}
	return slices.DeleteFunc(r.questions(), func(q *approval.Question) bool { return !q.Slack })
}

// withQuestionsOnly returns a copy for followers. A Clone would cost each commit of a rollout all its parts.
func (r *Run) withQuestionsOnly() *Run {
	c := *r
	c.Steps = nil
	c.Tries = nil
	for _, q := range r.QuestionsInSlack() {
		c.Steps = append(c.Steps, Step{Question: q})
	}
	return &c
}

func (e *Engine) hasFollowedQuestions(run *openRun) bool {
	return e.followsQuestions && len(run.QuestionsInSlack()) > 0
}

// adoptQuestion gives a question to an approve step that format 1 has left parked.
// That kept only a decision, as the step's state.
func (e *Engine) adoptQuestion(run *openRun) {
	s := run.current()
	if s == nil || s.Kind != ruleset.KindApprove || s.Question != nil || s.Attempt == nil || !s.Attempt.HasParked() {
		return
	}
	isAnswered := func(other Step) bool { return other.Kind == ruleset.KindApprove && other.Status.Final() }
	if i := slices.IndexFunc(run.Steps, isAnswered); i >= 0 {
		run.FirstQuestion = approval.ID(run.ID.String(), run.IdempotencyKey(run.Steps[i].ID, 1))
	}
	e.ask(run, approval.Question{Text: value.Field(s.With, "text"), Terms: approval.Terms{Count: 1}})
	e.markDirty(run)
	var decision struct {
		By       string `json:"by"`
		Approved bool   `json:"approved"`
	}
	_ = json.Unmarshal(s.Attempt.State, &decision) // without one, the question is open
	if decision.By != "" {
		answer := approval.Answer{By: decision.By, At: e.cfg.Now(), Via: "api", Denied: !decision.Approved, Unverified: true}
		s.Question = s.Question.With(answer)
	}
}
