package step

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// maxWith bounds the copy of a step's keys that is kept for display.
const maxWith = 8 << 10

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
