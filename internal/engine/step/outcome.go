package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// This file puts what a call has given in the report, and tests it.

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
