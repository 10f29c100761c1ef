// Package step carries out the tasks that the engine issues: it fills in a step's
// keys, calls its sink, and tests the result. All the I/O that a run needs is here.
package step

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// Events gives tasks the stored events.
type Events interface {
	Get(ctx context.Context, seq uint64) (*ruleset.Event, error)
	// Stored and Range do not read the events' data.
	Stored(ctx context.Context, seq uint64) (event.Stored, error)
	Range(ctx context.Context, first, last uint64) iter.Seq2[event.Stored, error]
}

// An Env is the world that tasks act in.
type Env struct {
	Events Events
	// Values may be nil, and large values then stay in their runs.
	Values Values
	Sinks  map[string]sinks.Sink // by kind
	// Relay fires the events of emit steps that say salt: true. It may be nil.
	Relay     sinks.Sink
	Scrubber  *mask.Scrubber
	JobCopies *mask.JobCopies // may be nil
	URL       func(engine.RunID) string
	Now       func() time.Time
	// MayAct, if set, is asked before a call that has waited for its turn. It blocks
	// until this process may act, or ctx ends.
	MayAct func(ctx context.Context) bool
}

// A PanicError reports a bug in a sink. It fails the step, and stops no other rule.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("the step panicked: %v", e.Value) }

// Do carries a task out, on any goroutine. If ctx ends first, the report must be dropped.
func (env *Env) Do(ctx context.Context, task *engine.Task) (report engine.Report) {
	defer func() {
		if p := recover(); p != nil {
			report = engine.Report{Task: task, Err: &PanicError{Value: p, Stack: debug.Stack()}}
		}
	}()
	report = engine.Report{Task: task, Seen: task.Cursor}
	if task.Step() == nil {
		report.Err = env.tellCouriers(ctx, task)
		return report
	}
	x := &execution{env: env, task: task, run: task.Run, step: task.Step(), def: task.Definition(), report: &report}
	report.Began = x.now()
	err := x.carryOut(ctx)
	report.Copies = x.copies()
	report.Err = report.Copies.MaskError(err)
	report.Unreachable = isUnreachable(report.Err)
	return report
}

func isUnreachable(err error) bool {
	_, is := errors.AsType[*sinks.UnreachableError](err)
	return is
}

// Follow tells the sinks that follow rollouts how runs stand.
func (env *Env) Follow(news ...waves.Progress) {
	if len(news) == 0 {
		return
	}
	for _, sink := range env.Sinks {
		if follower, isFollower := sink.(waves.Follower); isFollower {
			for _, progress := range news {
				follower.Follow(progress)
			}
		}
	}
}

// FollowQuestions tells the sinks that follow approvals how those of runs stand.
func (env *Env) FollowQuestions(runs ...*engine.Run) {
	if len(runs) == 0 {
		return
	}
	for _, sink := range env.Sinks {
		if follower, isFollower := sink.(approval.Follower); isFollower {
			for _, news := range env.NewsOf(runs...) {
				follower.FollowQuestion(news)
			}
		}
	}
}

// NewsOf returns what an approval.Follower is told of runs.
func (env *Env) NewsOf(runs ...*engine.Run) (news []approval.News) {
	for _, run := range runs {
		asker := env.identify(run)
		asker.Key = run.ShownKey()
		for _, q := range run.QuestionsInSlack() {
			news = append(news, approval.News{Run: asker, Question: *q})
		}
	}
	return news
}

// tellCouriers tells of a run's end to each courier that it used, or that follows it.
func (env *Env) tellCouriers(ctx context.Context, task *engine.Task) error {
	run := task.Run
	if task.Progress != nil {
		env.Follow(*task.Progress)
	}
	env.FollowQuestions(run)
	end := sinks.End{Run: env.identify(run), Status: string(run.Status), Reason: run.Reason}
	end.Run.Key = run.ShownKey()
	var errs []error
	for kind, sink := range env.Sinks {
		courier, isCourier := sink.(sinks.Courier)
		if !isCourier || !hearsOfEnd(kind, courier, task) {
			continue
		}
		if err := courier.End(ctx, end); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", kind, err))
		}
	}
	return errors.Join(errs...)
}

// hearsOfEnd reports whether the task's run has used a courier, or is followed by it.
func hearsOfEnd(kind string, courier sinks.Courier, task *engine.Task) bool {
	_, followsRollouts := courier.(waves.Follower)
	_, followsQuestions := courier.(approval.Follower)
	switch {
	case followsRollouts && task.Progress != nil:
		return true
	case followsQuestions && len(task.Run.QuestionsInSlack()) > 0:
		return true
	}
	return slices.ContainsFunc(task.Run.Steps, func(s engine.Step) bool { return s.Kind == kind })
}

func (env *Env) identify(run *engine.Run) sinks.Run {
	return sinks.Run{
		Top:    engine.RunID{Seq: run.ID.Seq, N: run.ID.N}.String(),
		Part:   run.Label,
		ID:     run.ID.String(),
		Rule:   run.Rule,
		Key:    ruleset.Key(run.Key).Plain(),
		Minion: run.Minion,
		URL:    env.URL(run.ID),
		Depth:  run.Depth(),
	}
}
