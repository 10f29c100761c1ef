package reactor

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/values"
	"github.com/natron/natron/sinks"
)

// tasks runs each of the engine's tasks on a goroutine of its own. Its methods are the loop's.
type tasks struct {
	term     *term
	env      step.Env
	inFlight map[uint64]*flight // by token
	reports  chan engine.Report
	draining atomic.Bool
}

// A flight is a task whose report the engine has yet to get.
type flight struct {
	cancel context.CancelFunc
	values *values.Values
	// valuesFloor is set once the task begins to store values, which nothing refers
	// to yet. None of them has a lower sequence number.
	valuesFloor atomic.Uint64
}

func (f *flight) Put(ctx context.Context, data []byte) (*engine.ValueRef, error) {
	f.valuesFloor.CompareAndSwap(0, f.values.Next())
	return f.values.Put(ctx, data)
}

func (f *flight) Get(ctx context.Context, ref *engine.ValueRef) ([]byte, error) {
	return f.values.Get(ctx, ref)
}

func newTasks(t *term) *tasks {
	return &tasks{
		term:     t,
		inFlight: map[uint64]*flight{},
		reports:  make(chan engine.Report, maxGather),
	}
}

// setSinks makes a new map, as the tasks in flight still read the old one.
func (ts *tasks) setSinks(all []sinks.Sink) {
	r := ts.term.reactor
	ts.env = step.Env{
		Events:    ts.term.events,
		Sinks:     map[string]sinks.Sink{},
		Relay:     r.cfg.Relay,
		Scrubber:  r.store.Scrubber,
		JobCopies: r.store.JobCopies,
		URL:       func(id engine.RunID) string { return r.cfg.URL + "/runs/" + id.String() },
		MayAct:    ts.mayAct,
	}
	for _, sink := range all {
		ts.env.Sinks[sink.Kind().Name] = sink
	}
}

func (ts *tasks) launch(task *engine.Task, clock store.Reading) {
	ctx, cancel := context.WithCancel(ts.term.ctx)
	f := &flight{cancel: cancel, values: ts.term.reactor.values}
	ts.inFlight[task.Token] = f
	env := ts.env
	env.Now = clock.Now
	env.Values = f
	ts.term.work.Go(func() { ts.carryOut(ctx, &env, task) })
}

// mayAct holds back a call whose turn comes during a stop, as that would only cut it short.
func (ts *tasks) mayAct(ctx context.Context) bool {
	if ts.draining.Load() {
		<-ctx.Done()
		return false
	}
	return ts.term.committer.awaitProof(ctx)
}

func (ts *tasks) drain() { ts.draining.Store(true) }

// valuesFloor returns the first value that a task in flight may have stored.
func (ts *tasks) valuesFloor() uint64 {
	floor := uint64(math.MaxUint64)
	for _, f := range ts.inFlight {
		if first := f.valuesFloor.Load(); first > 0 {
			floor = min(floor, first)
		}
	}
	return floor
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
	ts.term.reactor.peers.tellCopies(report)
	ts.term.loop.observer.taskDone(ctx, report, time.Since(began))
	select {
	case ts.reports <- report:
	case <-ctx.Done():
	}
}

// forget stops a task, if it is still in flight.
func (ts *tasks) forget(token uint64) {
	if f := ts.inFlight[token]; f != nil {
		f.cancel()
		delete(ts.inFlight, token)
	}
}

func (ts *tasks) anyInFlight() bool { return len(ts.inFlight) > 0 }

// abandon stops waiting for the tasks in flight. They repeat in the next term.
func (ts *tasks) abandon() { clear(ts.inFlight) }
