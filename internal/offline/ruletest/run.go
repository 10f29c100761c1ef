package ruletest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/sinks"
)

// A Result says how a test went.
type Result struct {
	Name     string    `json:"name"`
	File     string    `json:"file"`
	Line     int       `json:"line"`
	Passed   bool      `json:"passed"`
	Failures []Failure `json:"failures"`
	// Notes help to explain a failure.
	Notes []string `json:"notes,omitempty"`
}

// A Failure is an expectation that did not hold.
type Failure struct {
	At   string `json:"at"` // file:line:col
	What string `json:"what"`
	Want string `json:"want"`
	Got  string `json:"got"`
}

// A trial is a Test under way.
type trial struct {
	*Test
	sim      *sim.Sim
	scrubber *mask.Scrubber
	result   Result
	answered map[answerKey]int      // calls so far
	args     map[stepKey]sinks.Args // as last filled in
}

type stepKey struct {
	run  engine.RunID
	step string
}

// Run carries the test out. It acts on nothing. The tests of one set of rules must take turns.
func (t *Test) Run(scrubber *mask.Scrubber) Result {
	x := &trial{
		Test:     t,
		scrubber: scrubber,
		answered: map[answerKey]int{},
		args:     map[stepKey]sinks.Args{},
		result:   Result{Name: t.Name, File: t.At.File, Line: t.At.Line, Failures: []Failure{}},
	}
	t.set.UseGrains(func(minion string) (map[string]any, error) { return t.grains[minion], nil })
	x.sim = sim.New(sim.Config{Rules: t.set, Start: t.start, Answer: x.answer, Scrubber: scrubber, Called: x.called})
	for _, in := range t.inputs {
		x.apply(in)
	}
	runs := slices.DeleteFunc(x.sim.Runs(), func(run *engine.Run) bool { return t.only != nil && !slices.Contains(t.only, run.Rule) })
	x.compareRuns(runs)
	x.checkItemsWereAsked()
	x.result.Passed = len(x.result.Failures) == 0
	if !x.result.Passed {
		x.explain(runs)
	}
	return x.result
}

func (x *trial) fail(at diagnostic.Pos, what, want, got string) {
	x.result.Failures = append(x.result.Failures, Failure{at.String(), what, want, got})
}

func (x *trial) apply(in input) {
	for _, e := range in.events {
		e.ID = event.DeriveID(strconv.Itoa(len(x.sim.Events()))) // the same every time
		x.sim.Send(e)
	}
	switch {
	case in.answer != nil:
		x.decide(in.at, in.answer)
	case in.retry != "":
		x.retry(in.at, in.retry)
	case in.silence != nil:
		silence := *in.silence
		silence.ID = in.at.String()
		silence.Until = x.sim.Now().Add(in.silenceFor)
		x.sim.Engine.AddSilence(silence)
	}
	x.sim.Advance(in.advance)
}

func (x *trial) retry(at diagnostic.Pos, rule string) {
	failed := x.sim.Picked(engine.Filter{Rule: rule, Status: engine.Failed})
	if len(failed) == 0 {
		x.fail(at, "retry", "a failed run of "+rule, "none")
		return
	}
	if err := x.sim.Retry(failed[0].ID, engine.RetryOptions{}); err != nil {
		x.fail(at, "retry", "a run that can be retried", err.Error())
	}
}

func (x *trial) called(report engine.Report) {
	if report.Args != nil {
		x.args[stepKey{report.Task.Run.ID, report.Task.Step().ID}] = report.Args
	}
}

// explain notes the usual causes of a test that surprises its author.
func (x *trial) explain(runs []*engine.Run) {
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(x.result.Notes, text) {
			x.result.Notes = append(x.result.Notes, text)
		}
	}
	for _, run := range runs {
		if !run.Status.Final() {
			note("a run of %s is still %s: time passes only with advance, as in `- advance: 10m`", run.Rule, run.Status)
		}
		for _, step := range run.Steps {
			if step.Unresolved && step.Kind == ruleset.KindEach {
				note("step %s of %s has unknown items: for a tgt, give its minions under results", step.ID, run.Rule)
			} else if step.Unresolved && x.isUsed(run.Rule, step.ID) {
				note("step %s of %s has nothing under results, so what depends on it is not filled in or tested", step.ID, run.Rule)
			}
		}
	}
	if len(runs) >= len(x.runs) {
		return
	}
	for _, e := range x.sim.Events() {
		listeners := x.set.For(e)
		if listeners == nil && e.Source != event.SourceNatron {
			note("no rule listens to %s", e.Tag)
		}
		for _, rule := range listeners {
			for _, match := range rule.Match(ruleset.NewEvent(e)) {
				if match.Reason != "" {
					note("%s does not match %s: %s", rule.Name, e.Tag, match.Reason)
				}
			}
		}
	}
}

// isUsed guesses whether a rule refers to a step's result.
func (x *trial) isUsed(rule, step string) bool {
	return bytes.Contains(x.set.Named(rule).Save(), []byte("steps."+step))
}
