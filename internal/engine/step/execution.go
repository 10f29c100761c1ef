package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	// grace is how long the last call at a deadline may take.
	grace = time.Minute
	// maxWith bounds the copy of a step's keys that is kept for display.
	maxWith = 8 << 10
)

// An execution is one call of one step, under way.
type execution struct {
	env     *Env
	task    *engine.Task
	run     *engine.Run
	step    *engine.Step
	def     *ruleset.Step
	scope   *ruleset.Scope
	report  *engine.Report
	state   json.RawMessage // what the step parked with
	release func()          // gives back the turn that a limited sink gave
	// isUnresolved says that the step's keys depend on a result that is not known.
	isUnresolved bool
	// verdicts stand in for the data of awaited returns, by sequence number.
	verdicts map[uint64]json.RawMessage
}

// now reads the attempt's own clock.
func (x *execution) now() time.Time {
	return x.step.Attempt.OwnTime(duration.Later(x.env.Now(), x.task.Clock))
}

// timeOf returns when an event was stored, by the attempt's own clock.
func (x *execution) timeOf(ev event.Event) time.Time {
	return x.step.Attempt.OwnTime(x.task.Corrections.TimeOf(ev))
}

func (x *execution) carryOut(ctx context.Context) error {
	if err := x.loadScope(ctx); err != nil {
		return err
	}
	if err := x.testCondition(); err != nil || x.report.Skipped {
		return err
	}
	if err := x.fillIn(); err != nil {
		return err
	}
	if err := x.fillInTimeout(); err != nil {
		return err
	}
	if err := x.loadState(ctx); err != nil {
		return err
	}
	defer x.releaseTurn()
	err := x.act(ctx)
	if isUnreachable(err) {
		return err
	}
	if err != nil {
		x.report.Park = nil
		x.report.Nest = nil
	}
	return errors.Join(err, x.storeLarge(ctx))
}

func (x *execution) act(ctx context.Context) error {
	awaited, err := x.awaited(ctx)
	if err != nil {
		return err
	}
	for _, ev := range awaited {
		x.addCopies(ev.Copies())
	}
	outcome, err := x.call(ctx, awaited)
	err = errors.Join(err, x.record(outcome), x.traceReturns(ctx))
	x.traceReactions(err)
	if err != nil {
		return err
	}
	return x.testResult(ctx)
}

// testCondition evaluates the step's if, on its very first call. In a rehearsal,
// one that cannot be told counts as true.
func (x *execution) testCondition() error {
	if x.step.Attempts > 1 || x.step.Attempt.HasParked() {
		return nil
	}
	applies, err := x.def.Applies(x.scope)
	switch {
	case errors.Is(err, ruleset.ErrUnresolved):
		return nil
	case err != nil:
		x.report.Final = true
		return err
	}
	x.report.Skipped = !applies
	return nil
}

func (x *execution) fillIn() error {
	if x.def.Nests() && x.step.Attempt.HasParked() {
		return nil // its parts are fixed
	}
	args, err := x.arguments()
	x.isUnresolved = errors.Is(err, ruleset.ErrUnresolved)
	if err != nil && !x.isUnresolved {
		x.report.Final = !isUnreachable(err)
		return err
	}
	x.report.Args = args
	if !x.step.Attempt.HasParked() {
		shown := ruleset.MaskKeys(x.step.Kind, x.env.Scrubber.Value(map[string]any(args)), x.copies())
		x.report.With, _ = value.Trim(shown, maxWith) // without it, only display suffers
	}
	return nil
}

// fillInTimeout moves the deadline, which the engine has set by the default.
func (x *execution) fillInTimeout() error {
	if x.step.Attempt.HasParked() {
		return nil
	}
	timeout, err := x.def.FillTimeout(x.scope)
	if err != nil {
		x.report.Final = !isUnreachable(err)
		return err
	}
	if timeout != x.def.Timeout {
		x.report.Extension = timeout - x.step.Attempt.Timeout()
	}
	return nil
}

func (x *execution) arguments() (sinks.Args, error) {
	if !x.step.IsGenerated() {
		return x.def.Fill(x.scope)
	}
	decoded, err := value.DecodeOrdered(x.step.Args)
	if err != nil {
		return nil, err
	}
	pairs, _ := decoded.(value.Map)
	args := sinks.Args{}
	for _, pair := range pairs {
		args[pair.Key] = pair.Value
	}
	return args, nil
}

func (x *execution) call(ctx context.Context, awaited []*ruleset.Event) (sinks.Outcome, error) {
	trigger := x.scope.Triggers[len(x.scope.Triggers)-1]
	call := sinks.Call{
		Run:      x.scope.Run,
		Step:     x.step.ID,
		Args:     x.report.Args,
		Key:      x.run.IdempotencyKey(x.step.ID, x.step.Attempts),
		Repeat:   x.task.Repeat,
		Reaction: x.step.Order != "",
		Trigger:  x.sinkEvent(trigger.Event.Event),
		State:    x.state,
		Now:      x.report.Began,
		Timeout:  x.step.Attempt.Timeout() + x.report.Extension,
		Deadline: x.step.Attempt.Deadline.Add(x.report.Extension),
		Held:     x.task.Held,
	}
	switch kind := x.step.Kind; {
	case x.def.Nests() && x.step.Attempt.HasParked():
		return x.concludeNest(ctx)
	case x.def.Nests():
		return sinks.Outcome{}, x.planNest(ctx, call)
	case kind == ruleset.KindFail && x.env.Sinks[kind] == nil:
		return sinks.Outcome{}, errors.New(call.Args.String(ruleset.FailKey))
	case kind == ruleset.KindApprove: // whose text decides nothing, so it need not be resolved
		return x.approve(call)
	case isBuiltin(kind) && x.isUnresolved:
		return sinks.Outcome{Result: engine.Unknown}, nil
	case kind == ruleset.KindResult:
		return sinks.Outcome{Result: call.Args[ruleset.ResultKey]}, nil
	case kind == ruleset.KindEmit:
		return x.emit(ctx, call, awaited)
	case kind == ruleset.KindWait:
		return x.wait(call, awaited)
	case kind == ruleset.KindSleep:
		return sleep(call, x.step.Attempt.Began), nil
	}
	return x.callSink(ctx, x.env.Sinks[x.step.Kind], call, awaited)
}

func (x *execution) callSink(ctx context.Context, sink sinks.Sink, call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	if sink == nil {
		return sinks.Outcome{}, fmt.Errorf("nothing here carries out %s steps", x.step.Kind)
	}
	kind := sink.Kind()
	if kind.Unavailable != "" {
		x.report.Final = true
		return sinks.Outcome{}, errors.New(kind.Unavailable)
	}
	if kind.Shown {
		call.Args, _ = x.env.Scrubber.Value(map[string]any(call.Args)).(map[string]any)
		call.Run.Key = x.run.ShownKey()
	}
	call.Owners = x.owners(kind, call.Args)
	if err := x.loadEarlier(ctx, &call); err != nil {
		return sinks.Outcome{}, err
	}
	for _, ev := range awaited {
		handed := x.sinkEvent(ev.Event)
		handed.Verdict = x.verdicts[ev.Seq]
		call.Events = append(call.Events, handed)
		x.report.Handed = append(x.report.Handed, ev.Seq)
	}
	if limited, isLimited := sink.(sinks.Limited); isLimited {
		if err := x.awaitTurn(ctx, limited, &call); err != nil {
			return sinks.Outcome{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeAllowed(call))
	defer cancel()
	outcome, err := sink.Do(ctx, call)
	x.report.TimedOut = err != nil && ctx.Err() != nil
	return outcome, err
}

func (x *execution) owners(kind sinks.Kind, args sinks.Args) (owners map[string]string) {
	for _, key := range kind.Keys {
		stepID := args.String(key.Name)
		if key.Type != sinks.StepID || stepID == "" {
			continue
		}
		if owners == nil {
			owners = map[string]string{}
		}
		owners[stepID] = x.task.OwnerOf(stepID).String()
	}
	return owners
}

// loadEarlier gives a step that is being retried the result that it had failed with.
func (x *execution) loadEarlier(ctx context.Context, call *sinks.Call) error {
	earlier := x.run.EarlierTry(x.step)
	if earlier == nil || earlier.Nest != nil {
		return nil
	}
	loaded, err := LoadResult(ctx, x.env.Values, earlier)
	if err != nil {
		return err
	}
	call.Earlier = &sinks.Earlier{With: earlier.With, Result: loaded.Result, Links: loaded.Links}
	return nil
}

// awaitTurn waits until the sink has room, and moves the call's deadline by as long as that took.
func (x *execution) awaitTurn(ctx context.Context, sink sinks.Limited, call *sinks.Call) error {
	release, err := sink.Acquire(ctx, *call)
	if err != nil {
		return err
	}
	x.release = release
	if x.env.MayAct != nil && !x.env.MayAct(ctx) {
		return ctx.Err()
	}
	x.report.Began = x.now()
	x.report.Waited = x.report.Began.Sub(call.Now)
	call.Now = x.report.Began
	call.Deadline = call.Deadline.Add(x.report.Waited)
	return nil
}

func (x *execution) releaseTurn() {
	if x.release != nil {
		x.release()
	}
}

// timeAllowed is what is left until the deadline. A step that resumes gets at
// least grace, and the last try at a sink that never answered gets up to that.
func timeAllowed(call sinks.Call) time.Duration {
	left := call.Deadline.Sub(call.Now)
	switch {
	case call.State != nil:
		return max(left, grace)
	case left <= 0:
		return min(call.Timeout, grace)
	}
	return left
}

// record puts an outcome in the report.
func (x *execution) record(outcome sinks.Outcome) error {
	r := x.report
	r.Links = outcome.Links
	r.Park = outcome.Park
	r.Held = outcome.Held
	if r.Park != nil && r.Park.FromTrigger {
		r.Seen = x.run.Events[0].Seq
	}
	x.noteJobs(outcome.Jobs)
	if err := x.recordResult(outcome.Result); err != nil {
		return fmt.Errorf("store the result: %w", err)
	}
	for _, next := range outcome.Then {
		args, err := value.Encode(map[string]any(next.Args))
		if err != nil {
			return fmt.Errorf("store step %s: %w", next.ID, err)
		}
		r.Then = append(r.Then, engine.Step{ID: next.ID, Kind: next.Kind, Status: engine.Queued, Args: args, Order: next.Order})
	}
	return nil
}

func (x *execution) noteJobs(names []string) {
	for _, name := range names {
		x.report.Jobs = append(x.report.Jobs, engine.ParseJobName(name))
		x.env.JobCopies.Note(name, x.copies())
	}
}

func (x *execution) recordResult(result any) error {
	switch result.(type) {
	case nil:
		return nil
	case engine.UnknownResult:
		x.report.Unresolved = true
		return nil
	}
	text, err := value.Encode(result)
	if err != nil {
		return err
	}
	x.report.Result = x.env.Scrubber.JSON(text)
	return nil
}

// testResult evaluates the step's expect, if there is a result yet.
func (x *execution) testResult(ctx context.Context) error {
	r := x.report
	if r.Park != nil || r.Nest != nil || r.Unresolved || r.Held != "" {
		return nil
	}
	err := x.def.Expect(x.scope, func() (any, error) {
		return Result(ctx, x.env.Events, &engine.Step{Result: r.Result, Links: r.Links})
	})
	if errors.Is(err, ruleset.ErrUnresolved) {
		return nil
	}
	return err
}

func (x *execution) sinkEvent(e event.Event) sinks.Event {
	return sinks.Event{Seq: e.Seq, Tag: e.Tag, Data: e.Data, Time: x.timeOf(e), Source: string(e.Source), Minion: e.Minion, Master: e.Master}
}
