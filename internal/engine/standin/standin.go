// Package standin replaces sinks with ones that act on nothing, for dry runs,
// tests of rules, backtests and the demo.
package standin

import (
	"context"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

// An Answer gives the outcome of a call to a step of some kind.
type Answer func(kind string, call sinks.Call) (sinks.Outcome, error)

// Unknown answers that the step succeeded, with a result that is not known.
func Unknown(string, sinks.Call) (sinks.Outcome, error) {
	return sinks.Outcome{Result: engine.Unknown}, nil
}

// For returns a sink whose steps are checked and escaped like those of original,
// and then handed to answer.
func For(original sinks.Sink, answer Answer) sinks.Sink {
	kind := original.Kind()
	kind.Unavailable = ""
	return standIn{kind, answer}
}

type standIn struct {
	kind   sinks.Kind
	answer Answer
}

func (s standIn) Kind() sinks.Kind { return s.kind }

func (s standIn) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	return s.answer(s.kind.Name, call)
}
