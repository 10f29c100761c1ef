package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/retry"
)

// reconnect gives the pauses between calls to a sink that cannot be reached.
var reconnect = retry.Policy{Pause: 250 * time.Millisecond, MaxPause: 15 * time.Second}

// generated stands for the definition of a step that another step worked out.
var generated = &ruleset.Step{Timeout: ruleset.DefaultTimeout, Retry: ruleset.Retry{Attempts: 1}}

func definition(body *ruleset.Body, s *Step) *ruleset.Step {
	if s.IsGenerated() {
		return generated
	}
	return cmp.Or(body.Step(s.ID), generated)
}

// proceed moves to the run's next step, or ends the run.
func (e *Engine) proceed(run *openRun) {
	if run.current() == nil && !run.reachNextStep() {
		e.conclude(run)
		return
	}
	e.noteStart(run.current())
	e.call(run)
}

func (e *Engine) noteStart(s *Step) {
	s.Started = e.cfg.Now()
	s.Cursor = e.cursor
}

// reachNextStep adds the rule's next step to the run, and reports whether there is one.
func (run *openRun) reachNextStep() bool {
	body := run.body()
	list := body.Steps
	if run.FailedStep != "" {
		list = body.OnFailure
	}
	if run.Next >= len(list) || run.ID.IsRedelivery() {
		return false
	}
	def := list[run.Next]
	run.Steps = append(run.Steps, Step{ID: def.ID, Kind: def.Kind, Status: Queued})
	run.Next++
	return true
}

func (e *Engine) conclude(run *openRun) {
	last := run.lastStep()
	switch {
	case run.ID.IsRedelivery() && last.Status == Failed:
		e.end(run, Failed, fmt.Sprintf("step %s: %s", last.ID, last.Error))
	case !run.ID.IsRedelivery() && run.FailedStep != "":
		e.end(run, Failed, fmt.Sprintf("step %s: %s", run.FailedStep, run.Failure))
	case last.Kind == ruleset.KindRender:
		e.end(run, Skipped, "the reactor file gave no reactions for this event")
	default:
		e.end(run, Succeeded, "")
	}
}

// call issues the task for the current step, in a new attempt if none is under way.
func (e *Engine) call(run *openRun) {
	if e.leaveIfHeld(run) || e.holdStep(run) || e.awaitTurn(run) {
		return
	}
	s := run.current()
	now := e.cfg.Now()
	if s.Attempt == nil {
		run.beginAttempt(s, now)
	}
	if !s.Attempt.HasParked() {
		s.Attempt.rejoinWallClock()
	}
	s.Attempt.Called = s.Attempt.OwnTime(now)
	isRepeat := s.Attempt.Calling || s.Attempt.Misses > 0
	e.unwatch(run)
	e.timers.stop(&run.timer)
	e.setBusy(run, true)
	run.Status = Running
	s.Status = Running
	s.Wake = time.Time{}
	s.Attempt.Calling = true
	e.markDirty(run)
	e.issue(run).Repeat = isRepeat
}

func (run *openRun) beginAttempt(s *Step, now time.Time) {
	def := run.definition(s)
	s.Attempts++
	s.Attempt = &Attempt{Began: now, Deadline: now.Add(def.Timeout)}
	if def.Asks {
		s.Covers = coverage(run.version.rule, run.ID, s.ID)
	}
}

// resumeOnEvents is for a parked step whose awaits are met.
func (e *Engine) resumeOnEvents(run *openRun) {
	if run.current().Kind != ruleset.KindWait {
		e.call(run)
		return
	}
	// Its timer must not overtake the events that come meanwhile. The report sets it again.
	e.timers.stop(&run.timer)
	e.unwatch(run)
	e.issue(run).Recheck = true
}

func (e *Engine) issue(run *openRun) *Task {
	e.lastToken++
	run.token = e.lastToken
	task := &Task{
		Token:       run.token,
		Run:         run.Clone(),
		Rule:        run.version.rule,
		Cursor:      e.cursor,
		Clock:       e.clock,
		Corrections: e.corrections,
		Outer:       cmp.Or(run.outer, run.Outer, &Outer{}),
		Held:        e.heldMinions(run),
	}
	if run.Closing && e.isFollowed(run) {
		task.Progress = new(run.progress())
	}
	e.effects.Tasks = append(e.effects.Tasks, task)
	return task
}

// runAwaiting returns the task's run, or nil if that was cancelled or has moved on meanwhile.
func (e *Engine) runAwaiting(t *Task) *openRun {
	run := e.runs[t.Run.ID]
	if run == nil || run.token != t.Token {
		return nil
	}
	return run
}

// Report takes in what a task did.
func (e *Engine) Report(r Report) {
	run := e.runAwaiting(r.Task)
	if run == nil {
		return
	}
	run.token = 0
	if r.Task.Recheck && r.Park != nil {
		e.keepWaiting(run)
		return
	}
	e.markDirty(run)
	e.changes.size += r.size()
	if run.Status.Final() {
		e.closed(run, r)
		return
	}
	s := run.current()
	if r.With != nil {
		s.With = r.With
	}
	s.Copies = s.Copies.With(r.Copies)
	s.Attempt.excuse(r.Waited)
	s.Attempt.Deadline = s.Attempt.Deadline.Add(r.Extension)
	e.noteJobs(run, r.Jobs)
	for _, ev := range r.Emitted {
		e.sendFrom(run, ev)
	}
	switch {
	case r.Skipped:
		s.Attempts = 0
		e.finishStep(run, Skipped)
	case r.Unreachable:
		e.callAgainLater(run, r)
	case r.Nest != nil:
		e.beginNest(run, r)
	case r.Park != nil:
		e.park(run, r)
	default:
		e.endAttempt(run, r)
	}
}

// keepWaiting is for a wait that none of its events has ended. The journal is not
// told: after a crash those events are tested again, to the same effect.
func (e *Engine) keepWaiting(run *openRun) {
	a := run.current().Attempt
	a.Matches = nil
	a.Unseen = Span{}
	clear(a.Counts)
	e.suspend(run)
}

func (e *Engine) noteJobs(run *openRun, names []JobName) {
	s := run.current()
	for _, name := range names {
		if !name.IsDescription && !slices.Contains(s.Jobs, name.Text) {
			s.Jobs = append(slices.Clip(s.Jobs), name.Text)
		}
		e.addJob(e.jobOf(run, name))
	}
}

// callAgainLater is for a call that reached nobody, while there is time.
func (e *Engine) callAgainLater(run *openRun, r Report) {
	s := run.current()
	a := s.Attempt
	now := a.OwnTime(e.cfg.Now())
	if !now.Before(a.Deadline) {
		r.Err = fmt.Errorf("gave up after %s: %w", duration.Format(a.Timeout()), r.Err)
		e.endAttempt(run, r)
		return
	}
	a.Calling = false
	a.Misses++
	s.Error = e.cfg.Clean(r.Err.Error())
	s.Wake = a.wallTime(duration.Earlier(now.Add(reconnect.After(a.Misses)), a.Deadline))
	e.suspend(run)
}

func (e *Engine) park(run *openRun, r Report) {
	s := run.current()
	a := s.Attempt
	park := r.Park
	if !park.Deadline.IsZero() {
		a.Deadline = park.Deadline
	}
	if a.HasParked() && !r.Task.OwnClock().Before(a.Deadline) {
		r.Err = fmt.Errorf("timed out after %s", duration.Format(a.Timeout()))
		e.endAttempt(run, r)
		return
	}
	s.Handed = append(s.Handed, r.Handed...)
	*a = Attempt{
		Began:    a.Began,
		Deadline: a.Deadline,
		Jumped:   a.Jumped,
		Excused:  a.Excused,
		NextWave: park.NextWave,
		State:    park.State,
		StateRef: r.StateRef,
		Tracked:  a.Tracked || !a.HasParked(),
		Key:      r.AwaitKey,
		Await:    park.Await,
		Counts:   make([]int, len(park.Await)),
		Seen:     r.Seen,
	}
	if r.Question != nil {
		e.ask(run, *r.Question)
	}
	s.Error = ""
	s.Wake = a.wallTime(a.Deadline)
	if !park.Wake.IsZero() {
		s.Wake = a.wallTime(duration.Earlier(park.Wake, a.Deadline))
	}
	switch {
	case park.Detach && !run.ID.isDetached():
		e.detach(run, r)
	case park.Wake.IsZero() || park.Wake.After(r.Began):
		e.suspend(run)
	default: // it parked only to have its state on record
		e.watch(run)
		e.call(run)
	}
}

// suspend leaves the current step until its wake time, or until its events come.
func (e *Engine) suspend(run *openRun) {
	s := run.current()
	s.Status = Waiting
	run.Status = Waiting
	isReconnecting := s.Attempt != nil && s.Attempt.Misses > 0
	e.setBusy(run, isReconnecting)
	e.timers.set(&run.timer, s.Wake, func() { e.call(run) })
	e.watch(run)
	if run.watching && s.Attempt.isMet() {
		e.resumeOnEvents(run)
	}
}

// endAttempt ends an attempt, and then the step unless it is to be retried.
func (e *Engine) endAttempt(run *openRun, r Report) {
	s := run.current()
	if r.TimedOut && s.Attempt.Misses > 0 && !strings.Contains(r.Err.Error(), s.Error) {
		r.Err = fmt.Errorf("%w; before that: %s", r.Err, s.Error)
	}
	e.closeQuestion(s, r.Err)
	began := s.Attempt.wallTime(s.Attempt.Began)
	s.Attempt = nil
	s.Result = r.Result
	s.Links = r.Links
	s.ResultRef = r.ResultRef
	s.Linked = r.Linked
	s.Unresolved = r.Unresolved
	if r.Err == nil && r.Held != "" {
		e.endHeldStep(run, r)
		return
	}
	if r.Err == nil {
		e.succeedStep(run, r)
		return
	}
	s.Error = e.cfg.Clean(r.Err.Error())
	def := run.definition(s)
	if s.Attempts < def.Retry.Attempts && !r.Final {
		e.keepFailedAttempt(run, began)
		s.Wake = e.cfg.Now().Add(def.Retry.After(s.Attempts))
		e.suspend(run)
		return
	}
	failsTheRun := !def.ContinueOnError && run.FailedStep == "" && !run.ID.IsRedelivery()
	if failsTheRun {
		run.FailedStep = s.ID
		run.Failure = s.Error
		run.Next = 0
		e.putOffReopened(run)
	}
	run.Steps = append(run.Steps, r.Then...) // a reactor file's good reactions outlive a bad one
	e.finishStep(run, Failed)
}

func (e *Engine) succeedStep(run *openRun, r Report) {
	s := run.current()
	s.Error = ""
	if e.couriers[s.Kind] && s.Delivery == nil { // a quick receipt may have come first
		s.Delivery = &Delivery{State: DeliveryPending}
	}
	run.Steps = append(run.Steps, r.Then...)
	e.finishStep(run, Succeeded)
}

func (e *Engine) finishStep(run *openRun, status Status) {
	run.current().end(status, e.cfg.Now())
	e.proceed(run)
	e.passTurn(run)
}
