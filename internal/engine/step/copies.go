package step

import (
	"context"
	"maps"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// A step hides the masked values that it copies itself, and all that the steps before it
// did: what one has written to a file, the next may print.

// inheritedCopies returns those of the run so far, and of the runs around it.
func (x *execution) inheritedCopies(trigger *ruleset.Event) mask.Copies {
	outer := x.task.Outer
	given := slices.Collect(maps.Values(x.given()))
	copies := outer.Copies.In(given...) // an item needs only its own
	for _, s := range slices.Concat(outer.Steps, x.run.Steps) {
		copies = copies.With(s.Copies)
	}
	return copies.With(trigger.Copies()).With(ruleset.Key(x.run.Key).Copies())
}

// copies returns all that the step knows of.
func (x *execution) copies() mask.Copies {
	if x.scope == nil {
		return x.step.Copies
	}
	return x.scope.Copies
}

func (x *execution) addCopies(copies mask.Copies) { x.scope.Copies = x.scope.Copies.With(copies) }

// traceReactions finds the masked values that a reactor file has taken from its event.
// Its template is not ours to evaluate twice, so they are looked for as they are.
func (x *execution) traceReactions(failure error) {
	if x.step.Kind != ruleset.KindRender {
		return
	}
	var args []any
	for _, next := range x.report.Then {
		args = append(args, next.Args)
	}
	x.addCopies(CopiesOfRender(x.scope.Triggers[len(x.scope.Triggers)-1].Event, args, failure))
}

// CopiesOfRender returns the masked values of an event that stand in the keys of a
// reactor file's reactions, or in why it failed.
func CopiesOfRender(e *ruleset.Event, args []any, failure error) mask.Copies {
	hidden := e.Hides()
	if len(hidden) == 0 {
		return nil
	}
	if failure != nil {
		args = append(args, failure.Error())
	}
	text, _ := value.Encode(args) // they are event data
	return hidden.In(text)
}

// traceReturns is for a Salt function that is called for a credential, such as sdb.get.
// Its result does not say so.
func (x *execution) traceReturns(ctx context.Context) error {
	r := x.report
	if r.Result == nil || !mask.ReturnsSecret(r.Args) {
		return nil
	}
	result, err := Result(ctx, x.env.Events, &engine.Step{Result: r.Result, Links: r.Links})
	if err != nil {
		return err
	}
	value.Rewriter{
		Leaf: func(leaf any) any { return leaf },
		Entry: func(key string, v any) (any, bool) {
			if key != "return" || err != nil {
				return nil, false
			}
			v, err = value.LoadAll(v)
			x.addCopies(mask.Between(v, nil))
			return nil, true
		},
	}.Rewrite(result)
	return err
}
