package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	// grace is how long the last call at a deadline may take.
	grace = time.Minute
	// maxWith bounds the copy of a step's keys that is kept for display.
	maxWith = 8 << 10
)

// A Task is one call of one step, or the news of a run's end for its couriers.
// It shares nothing with the engine, so Do may run on any goroutine.
type Task struct {
	Token uint64
	Run   *Run

	rule   *ruleset.Rule
	cursor uint64
	clock  time.Time
	repeat bool
}

// Step returns the step that the task calls, or nil.
func (t *Task) Step() *Step { return t.Run.current() }

// A Report is what came of a Task.
type Report struct {
	Task *Task
	// Err is why the call failed, and Unreachable says that it will be made again.
	Err         error
	Unreachable bool
	// Args are the step's keys as they were filled in, unmasked.
	Args sinks.Args

	began      time.Time
	skipped    bool
	final      bool // no retry could help
	unresolved bool
	with       json.RawMessage
	result     json.RawMessage
	links      []sinks.Link
	jobs       []string
	then       []Step
	events     []bus.Event
	park       *sinks.Park
	seen       uint64 // where the awaits of park start looking
}

// Emitted returns the events that an emit step made.
func (r Report) Emitted() []bus.Event { return r.events }

// Events gives tasks the stored events.
type Events interface {
	Get(ctx context.Context, seq uint64) (*ruleset.Event, error)
	Range(ctx context.Context, first, last uint64) iter.Seq2[bus.Event, error]
}

// An Env is the world that tasks act in.
type Env struct {
	Events Events
	Sinks  map[string]sinks.Sink // by kind
	// Relay fires the events of emit steps that say salt: true. It may be nil.
	Relay    sinks.Sink
	Scrubber *mask.Scrubber
	URL      func(RunID) string
	Now      func() time.Time
}

// Unknown is the Result for a stand-in sink to give when it cannot know the real
// one. Whatever depends on it is then unresolved, rather than wrong.
var Unknown unknown

type unknown struct{}

func isUnknown(result any) bool {
	_, is := result.(unknown)
	return is
}

// Do carries the task out. If ctx ends first, the report must be dropped.
func (t *Task) Do(ctx context.Context, env *Env) (r Report) {
	r = Report{Task: t, began: later(env.Now(), t.clock), seen: t.cursor}
	defer func() {
		if p := recover(); p != nil { // one sink's bug must not stop the fleet's other rules
			r = Report{Task: t, Err: fmt.Errorf("the step panicked: %v", p)}
		}
	}()
	if t.Step() == nil {
		t.close(ctx, env)
		return r
	}
	x := &execution{Task: t, env: env, step: t.Step(), def: definition(t.rule, t.Step()), report: &r}
	r.Err = x.run(ctx)
	_, r.Unreachable = errors.AsType[*sinks.UnreachableError](r.Err)
	if r.Err != nil {
		r.park = nil
	}
	return r
}

func (t *Task) identity(env *Env) sinks.Run {
	run := t.Run
	return sinks.Run{ID: run.ID.String(), Rule: run.Rule, Key: run.Key, Minion: run.Minion, URL: env.URL(run.ID), Depth: run.Depth()}
}

func (t *Task) close(ctx context.Context, env *Env) {
	told := map[string]bool{}
	for _, s := range t.Run.Steps {
		if courier, ok := env.Sinks[s.Kind].(sinks.Courier); ok && !told[s.Kind] {
			told[s.Kind] = true
			// It fails only when the ledger does, and then the next owner tells it again.
			_ = courier.End(ctx, sinks.End{Run: t.identity(env), Status: string(t.Run.Status), Reason: t.Run.Reason})
		}
	}
}

// An execution is a Task under way.
type execution struct {
	*Task
	env    *Env
	step   *Step
	def    *ruleset.Step
	scope  *ruleset.Scope
	report *Report
}

func (x *execution) run(ctx context.Context) error {
	if err := x.loadScope(ctx); err != nil {
		return err
	}
	attempt := x.step.Attempt
	if x.step.Attempts == 1 && attempt.State == nil {
		applies, err := x.def.Applies(x.scope)
		if !errors.Is(err, ruleset.ErrUnresolved) && !applies {
			x.report.skipped, x.report.final = err == nil, true
			return err
		}
	}
	args, err := x.fill()
	resolved := !errors.Is(err, ruleset.ErrUnresolved)
	if resolved && err != nil {
		x.report.final = true
		return err
	}
	x.report.Args = args
	if attempt.State == nil {
		x.report.with, _ = value.Trim(mask.Value(x.env.Scrubber.Value(map[string]any(args))), maxWith) // without it, only display suffers
	}
	call := sinks.Call{
		Run: x.scope.Run, Step: x.step.ID, Args: args, Key: x.Run.key(x.step.ID, x.step.Attempts), Repeat: x.repeat,
		Trigger: sinkEvent(x.scope.Triggers[len(x.scope.Triggers)-1].Event.Event),
		State:   attempt.State, Now: x.report.began, Timeout: x.def.Timeout, Deadline: attempt.Deadline,
	}
	awaited, err := x.awaited(ctx)
	if err != nil {
		return err
	}
	outcome := sinks.Outcome{Result: Unknown}
	if !isBuiltin(x.step.Kind) {
		outcome, err = x.callSink(ctx, x.env.Sinks[x.step.Kind], call, awaited)
	} else if resolved || x.step.Kind == ruleset.KindApprove { // whose text decides nothing
		outcome, err = x.builtin(ctx, call, awaited)
	}
	if err := errors.Join(err, x.take(outcome)); err != nil {
		return err
	}
	return x.expect(ctx)
}

func (x *execution) fill() (sinks.Args, error) {
	if x.step.Args == nil {
		return x.def.Fill(x.scope)
	}
	v, err := value.DecodeOrdered(x.step.Args)
	pairs, _ := v.(value.Map)
	args := sinks.Args{}
	for _, p := range pairs {
		args[p.Key] = p.Value
	}
	return args, err
}

func (x *execution) callSink(ctx context.Context, sink sinks.Sink, call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	if sink == nil {
		return sinks.Outcome{}, fmt.Errorf("nothing here carries out %s steps", x.step.Kind)
	}
	kind := sink.Kind()
	if kind.Unavailable != "" {
		x.report.final = true
		return sinks.Outcome{}, errors.New(kind.Unavailable)
	}
	if kind.Shown {
		call.Args, _ = x.env.Scrubber.Value(map[string]any(call.Args)).(map[string]any)
	}
	for _, event := range awaited {
		call.Events = append(call.Events, sinkEvent(event.Event))
	}
	left := call.Deadline.Sub(call.Now)
	if call.State != nil || left <= 0 {
		left = max(left, grace)
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	return sink.Do(ctx, call)
}

// take puts an outcome in the report.
func (x *execution) take(outcome sinks.Outcome) error {
	r := x.report
	r.jobs, r.links, r.park, r.unresolved = outcome.Jobs, outcome.Links, outcome.Park, isUnknown(outcome.Result)
	if r.park != nil && r.park.FromTrigger {
		r.seen = x.Run.Events[0].Seq
	}
	if outcome.Result != nil && !r.unresolved {
		text, err := value.Encode(outcome.Result)
		if err != nil {
			return fmt.Errorf("store the result: %w", err)
		}
		r.result = x.env.Scrubber.JSON(text)
	}
	for _, next := range outcome.Then {
		args, err := value.Encode(map[string]any(next.Args))
		if err != nil {
			return fmt.Errorf("store step %s: %w", next.ID, err)
		}
		r.then = append(r.then, Step{ID: next.ID, Kind: next.Kind, Status: Queued, Args: args})
	}
	return nil
}

// expect tests the result, if there is one yet.
func (x *execution) expect(ctx context.Context) error {
	r := x.report
	if r.park != nil || r.unresolved {
		return nil
	}
	err := x.def.Expect(x.scope, func() (any, error) { return Result(ctx, x.env.Events, &Step{Result: r.result, Links: r.links}) })
	if errors.Is(err, ruleset.ErrUnresolved) {
		return nil
	}
	return err
}

func sinkEvent(e bus.Event) sinks.Event {
	return sinks.Event{Seq: e.Seq, Tag: e.Tag, Data: e.Data, Time: e.Time, Source: string(e.Source), Minion: e.Minion}
}
