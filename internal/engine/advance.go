package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
)

// The pauses between calls to a sink that cannot be reached.
var reconnect = ruleset.Retry{Backoff: 250 * time.Millisecond, MaxBackoff: 15 * time.Second}

// generated stands for the definition of a step that another step worked out.
var generated = &ruleset.Step{Timeout: ruleset.DefaultTimeout, Retry: ruleset.Retry{Attempts: 1}}

func definition(rule *ruleset.Rule, s *Step) *ruleset.Step {
	for _, list := range [][]*ruleset.Step{rule.Steps, rule.OnFailure} {
		if i := slices.IndexFunc(list, func(def *ruleset.Step) bool { return def.ID == s.ID }); i >= 0 && s.Args == nil {
			return list[i]
		}
	}
	return generated
}

// proceed moves to the run's next step, or ends the run.
func (e *Engine) proceed(run *open) {
	if run.current() == nil {
		list := run.version.rule.Steps
		if run.FailedStep != "" {
			list = run.version.rule.OnFailure
		}
		if run.Next >= len(list) || run.ID.Part > 0 {
			e.conclude(run)
			return
		}
		run.Steps = append(run.Steps, Step{ID: list[run.Next].ID, Kind: list[run.Next].Kind, Status: Queued})
		run.Next++
	}
	s := run.current()
	s.Started, s.Place = e.cfg.Now(), e.cursor
	e.call(run)
}

func (e *Engine) conclude(run *open) {
	last := run.Steps[len(run.Steps)-1]
	switch {
	case run.ID.Part > 0 && last.Status == Failed:
		e.end(run, Failed, fmt.Sprintf("step %s: %s", last.ID, last.Error))
	case run.ID.Part == 0 && run.FailedStep != "":
		e.end(run, Failed, fmt.Sprintf("step %s: %s", run.FailedStep, run.Failure))
	case last.Kind == ruleset.KindRender:
		e.end(run, Skipped, "the reactor file gave no reactions for this event")
	default:
		e.end(run, Succeeded, "")
	}
}

// call issues the task for the current step, in a new attempt if none is under way.
func (e *Engine) call(run *open) {
	s := run.current()
	if s.Attempt == nil {
		now := e.cfg.Now()
		s.Attempts++
		s.Attempt = &Attempt{Began: now, Deadline: now.Add(definition(run.version.rule, s).Timeout)}
	}
	repeat := s.Attempt.Calling || s.Attempt.Misses > 0
	e.unwatch(run)
	e.timers.stop(&run.timer)
	s.Status, s.Wake, s.Attempt.Calling, run.Status = Running, time.Time{}, true, Running
	e.setBusy(run, true)
	task := e.issue(run)
	task.repeat = repeat
}

func (e *Engine) issue(run *open) *Task {
	e.tasks++
	run.token = e.tasks
	e.touch(run)
	task := &Task{Token: run.token, Run: run.Clone(), rule: run.version.rule, cursor: e.cursor, clock: e.clock}
	e.effects.Tasks = append(e.effects.Tasks, task)
	return task
}

func (e *Engine) setBusy(run *open, busy bool) {
	if run.busy == busy {
		return
	}
	t := e.track(run.Rule)
	if run.busy = busy; busy {
		t.busy++
	} else {
		t.busy--
		e.stir(t)
	}
}

// awaiting returns the task's run, or nil if that was cancelled or has moved on meanwhile.
func (e *Engine) awaiting(t *Task) *open {
	if run := e.runs[t.Run.ID]; run != nil && run.token == t.Token {
		return run
	}
	return nil
}

// Report takes in what a task did.
func (e *Engine) Report(r Report) {
	run := e.awaiting(r.Task)
	if run == nil {
		return
	}
	run.token = 0
	e.touch(run)
	if run.Status.Final() {
		run.Closing = false
		e.fileIfSettled(run)
		return
	}
	s := run.current()
	if r.with != nil {
		s.With = r.with
	}
	for _, name := range r.jobs {
		if !describes(name) && !slices.Contains(s.Jobs, name) {
			s.Jobs = append(slices.Clip(s.Jobs), name)
		}
		e.addJob(Job{name, run.asCause(), e.cfg.Now()})
	}
	for _, event := range r.events {
		e.send(event)
	}
	switch {
	case r.skipped:
		s.Attempts = 0
		e.finish(run, Skipped)
	case r.Unreachable:
		e.missed(run, r)
	case r.park != nil:
		e.park(run, r)
	default:
		e.attempted(run, r)
	}
}

// missed has the same call made again, while there is time.
func (e *Engine) missed(run *open, r Report) {
	s, now := run.current(), e.cfg.Now()
	a := s.Attempt
	if !now.Before(a.Deadline) {
		r.Err = fmt.Errorf("gave up after %s: %w", duration.Format(now.Sub(a.Began)), r.Err)
		e.attempted(run, r)
		return
	}
	a.Calling = false
	a.Misses++
	s.Error, s.Wake = e.cfg.Clean(r.Err.Error()), earlier(now.Add(reconnect.After(a.Misses)), a.Deadline)
	e.suspend(run)
}

func (e *Engine) park(run *open, r Report) {
	s, park := run.current(), r.park
	a := s.Attempt
	if !park.Deadline.IsZero() {
		a.Deadline = park.Deadline
	}
	if !r.Task.clock.Before(a.Deadline) && !park.Deadline.After(r.Task.clock) && a.State != nil {
		r.Err = fmt.Errorf("timed out after %s", duration.Format(a.Deadline.Sub(a.Began)))
		e.attempted(run, r)
		return
	}
	*a = Attempt{
		Began: a.Began, Deadline: a.Deadline, State: park.State,
		Await: park.Await, Counts: make([]int, len(park.Await)), Seen: r.seen,
	}
	s.Error, s.Wake = "", earlier(cmp.Or(park.Wake, a.Deadline), a.Deadline)
	if !park.Wake.IsZero() && !park.Wake.After(r.began) {
		e.watch(run)
		e.call(run)
		return
	}
	e.suspend(run)
}

// suspend leaves the current step until its wake time, or until its events come.
func (e *Engine) suspend(run *open) {
	s := run.current()
	s.Status, run.Status = Waiting, Waiting
	e.setBusy(run, s.Attempt != nil && s.Attempt.Misses > 0)
	e.timers.set(&run.timer, s.Wake, func() { e.call(run) })
	if e.watch(run) {
		e.call(run)
	}
}

// attempted ends an attempt, and then the step unless it is to be retried.
func (e *Engine) attempted(run *open, r Report) {
	s := run.current()
	def := definition(run.version.rule, s)
	s.Attempt, s.Error = nil, ""
	s.Result, s.Links, s.Unresolved = r.result, r.links, r.unresolved
	if r.Err == nil {
		if e.couriers[s.Kind] && s.Delivery == nil { // a quick receipt may have come first
			s.Delivery = &Delivery{State: deliveryPending}
		}
		run.Steps = append(run.Steps, r.then...)
		e.finish(run, Succeeded)
		return
	}
	s.Error = e.cfg.Clean(r.Err.Error())
	if s.Attempts < def.Retry.Attempts && !r.final {
		s.Wake = e.cfg.Now().Add(def.Retry.After(s.Attempts))
		e.suspend(run)
		return
	}
	if !def.ContinueOnError && run.FailedStep == "" && run.ID.Part == 0 {
		run.FailedStep, run.Failure, run.Next = s.ID, s.Error, 0
	}
	run.Steps = append(run.Steps, r.then...) // a reactor file's good reactions outlive a bad one
	e.finish(run, Failed)
}

func (e *Engine) finish(run *open, status Status) {
	s := run.current()
	s.Status, s.Ended, s.Attempt, s.Wake = status, e.cfg.Now(), nil, time.Time{}
	e.proceed(run)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
