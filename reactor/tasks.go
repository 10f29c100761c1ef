package reactor

import (
	"context"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/sinks"
)

// tasks runs each of the engine's tasks on a goroutine of its own. Its methods are the loop's.
type tasks struct {
	term     *term
	env      *step.Env
	inFlight map[uint64]context.CancelFunc // by token
	reports  chan engine.Report
}

func newTasks(t *term) *tasks {
	return &tasks{
		term:     t,
		inFlight: map[uint64]context.CancelFunc{},
		reports:  make(chan engine.Report, maxGather),
	}
}

// setSinks makes a new Env, as the tasks in flight still read the old one.
func (ts *tasks) setSinks(all []sinks.Sink) {
	r := ts.term.reactor
	ts.env = &step.Env{
		Events:   ts.term.events,
		Sinks:    map[string]sinks.Sink{},
		Relay:    r.cfg.Relay,
		Scrubber: r.store.Scrubber,
		URL:      func(id engine.RunID) string { return r.cfg.URL + "/runs/" + id.String() },
		Now:      now,
	}
	for _, sink := range all {
		ts.env.Sinks[sink.Kind().Name] = sink
	}
}

func (ts *tasks) launch(task *engine.Task) {
	ctx, cancel := context.WithCancel(ts.term.ctx)
	ts.inFlight[task.Token] = cancel
	env := ts.env
	ts.term.work.Go(func() { ts.carryOut(ctx, env, task) })
}

func (ts *tasks) carryOut(ctx context.Context, env *step.Env, task *engine.Task) {
	if !ts.term.committer.awaitProof(ctx) {
		return
	}
	began := time.Now()
	report := env.Do(ctx, task)
	if ctx.Err() != nil {
		return
	}
	ts.term.loop.observer.taskDone(ctx, report, time.Since(began))
	select {
	case ts.reports <- report:
	case <-ctx.Done():
	}
}

// forget stops a task, if it is still in flight.
func (ts *tasks) forget(token uint64) {
	if cancel := ts.inFlight[token]; cancel != nil {
		cancel()
		delete(ts.inFlight, token)
	}
}

func (ts *tasks) anyInFlight() bool { return len(ts.inFlight) > 0 }

// abandon stops waiting for the tasks in flight. They repeat in the next term.
func (ts *tasks) abandon() { clear(ts.inFlight) }
