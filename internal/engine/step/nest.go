package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// maxGiven bounds the items of an each together, and the inputs of a call, in bytes of JSON.
const maxGiven = 2 << 20

// planNest is the first call of a call, each or parallel step. It works out the
// parts, and the engine then runs them.
func (x *execution) planNest(ctx context.Context, call sinks.Call) error {
	if earlier := x.run.EarlierTry(x.step); earlier != nil && earlier.Nest != nil && earlier.Nest.PartsLost {
		x.report.Final = true
		return errors.New("the record of which parts had succeeded was too large to keep: retry with --all to repeat every one")
	}
	plan := x.planBranches
	switch {
	case x.def.Flow != nil:
		plan = x.planCall
	case x.def.Each != nil:
		plan = func() (*engine.Nest, error) { return x.planEach(ctx, call) }
	}
	nest, err := plan()
	if err != nil {
		return err
	}
	nest.HasTimeout = x.def.HasTimeout
	nest.Since = x.waitStart()
	x.report.Nest = nest
	return nil
}

// again returns what an earlier try at the step leaves to do, or nil. The step's own
// retry starts each failed part over, and a person's goes on where it failed.
func (x *execution) again() *engine.Nest {
	if x.step.Nest != nil {
		return x.step.Nest.Again(false)
	}
	if earlier := x.run.EarlierTry(x.step); earlier != nil && earlier.Nest != nil {
		return earlier.Nest.Again(true)
	}
	return nil
}

func (x *execution) planCall() (*engine.Nest, error) {
	flow := x.def.Flow
	inputs, err := x.def.Inputs(x.scope)
	if err != nil {
		x.report.Final = !isUnreachable(err)
		return nil, err
	}
	text, err := value.Encode(inputs)
	if err != nil {
		return nil, err
	}
	if len(text) > maxGiven {
		return nil, errors.New("with: the inputs are larger than the limit of 2 MiB")
	}
	return x.atOnce([]engine.Part{{
		Name:   ruleset.ItemPart(0),
		Title:  ruleset.FlowPrefix + flow.Name,
		Value:  x.env.Scrubber.JSON(text),
		Minion: flow.Inputs.Minion(inputs),
		Status: engine.Queued,
	}}), nil
}

func (x *execution) planBranches() (*engine.Nest, error) {
	var parts []engine.Part
	for _, branch := range x.def.Branches {
		parts = append(parts, engine.Part{Name: branch.Part, Title: "branch " + branch.Name, Status: engine.Queued})
	}
	return x.atOnce(parts), nil
}

// atOnce returns a nest whose parts all go in one wave. Those that have succeeded
// before do not go again, unless all have: it was then the step's expect that failed.
func (x *execution) atOnce(parts []engine.Part) *engine.Nest {
	nest := &engine.Nest{Parts: parts, Sizes: waves.Sizes{len(parts)}}
	earlier := x.again()
	isLeft := func(p engine.Part) bool { return p.Status == engine.Queued }
	if earlier == nil || !slices.ContainsFunc(earlier.Parts, isLeft) {
		return nest
	}
	for i := range parts {
		isSame := func(p engine.Part) bool { return p.Name == parts[i].Name && p.Title == parts[i].Title }
		if j := slices.IndexFunc(earlier.Parts, isSame); j >= 0 {
			was := &earlier.Parts[j]
			parts[i].Status = was.Status
			parts[i].Error = was.Error
			parts[i].EarlierError = was.EarlierError
			parts[i].HasBegun = was.HasBegun
			parts[i].Results = was.Results
			parts[i].Kept = was.Kept
		}
	}
	return nest
}

func (x *execution) planEach(ctx context.Context, call sinks.Call) (*engine.Nest, error) {
	nest := x.again()
	if nest == nil || x.mayHaveOtherItems() {
		parts, mastersAway, err := x.listItems(ctx, call)
		if err != nil {
			return nil, err
		}
		nest = cmp.Or(nest, &engine.Nest{})
		nest.Relist(parts)
		nest.MastersAway = mastersAway
		nest.OfMinions = x.def.Each.Targets != nil || x.def.Each.Item.Binds == "minion"
	}
	if x.def.Each.Between == nil { // it may have been taken out of the rule since
		nest.Parts = nest.Items()
	}
	batch, badBatch := waves.ParseBatch(call.Args["batch"])
	limit, badLimit := waves.ParseLimit(call.Args["max_failures"])
	if err := errors.Join(badBatch, badLimit); err != nil && !x.isUnresolved {
		x.report.Final = true
		return nil, err
	}
	total := len(nest.Items())
	nest.Sizes = batch.Sizes(total)
	nest.MaxFailures = limit.Of(total)
	return nest, nil
}

// mayHaveOtherItems reports whether a person's retry may come after an edit of the
// items. The minions of a target that is unchanged are not listed again, unless a master was away.
func (x *execution) mayHaveOtherItems() bool {
	earlier := x.run.EarlierTry(x.step)
	if x.step.Nest != nil || earlier == nil {
		return false
	}
	if earlier.Nest != nil && len(earlier.Nest.MastersAway) > 0 {
		return true
	}
	type target struct {
		Expr any    `json:"tgt"`
		Type string `json:"tgt_type"`
	}
	var was, is target
	err := errors.Join(json.Unmarshal(earlier.With, &was), json.Unmarshal(x.report.With, &is))
	isMasked := strings.Contains(fmt.Sprint(is.Expr), mask.Hidden) // and so may differ unseen
	return err != nil || is.Expr == nil || isMasked || !reflect.DeepEqual(was, is)
}

// unknownItem stands for all the items of an each, where a rehearsal cannot know them.
var unknownItem = engine.Part{Name: ruleset.ItemPart(0), Title: "each item", Status: engine.Queued}

func (x *execution) listItems(ctx context.Context, call sinks.Call) (parts []engine.Part, mastersAway []string, err error) {
	listed := call.Args["items"]
	if x.def.Each.Targets != nil {
		outcome, err := x.callSink(ctx, x.env.Sinks[ruleset.KindTargets], call, nil)
		if err != nil {
			return nil, nil, err
		}
		x.noteJobs(outcome.Jobs)
		listing, _ := outcome.Result.(verdict.Listing) // a rehearsal may have none
		mastersAway = listing.Away
		listed, err = MinionsIn(outcome, call.Args)
		if err != nil {
			return nil, nil, err
		}
	}
	parts, err = ItemParts(listed, x.env.Scrubber, x.copies())
	x.report.Final = err != nil
	return parts, mastersAway, err
}

// ItemParts returns the parts of an each with these items. What is no list stands
// for items that a rehearsal cannot know.
func ItemParts(listed any, scrubber *mask.Scrubber, copies mask.Copies) ([]engine.Part, error) {
	items, isList := listed.([]any)
	if !isList {
		return []engine.Part{unknownItem}, nil
	}
	if len(items) > ruleset.MaxEachItems {
		return nil, fmt.Errorf("there are %d items, past the limit of %d", len(items), ruleset.MaxEachItems)
	}
	parts := make([]engine.Part, len(items))
	size := 0
	for i, item := range items {
		text, err := value.Encode(item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		size += len(text)
		if size > maxGiven {
			return nil, errors.New("the items are larger than the limit of 2 MiB together: take only the fields that the steps need")
		}
		parts[i] = engine.Part{Name: ruleset.ItemPart(i), Value: scrubber.JSON(text), Status: engine.Queued}
		parts[i].Retitle(copies)
	}
	return parts, refuseTwins(parts)
}

// refuseTwins keeps two runs from working on one host, perhaps at once.
func refuseTwins(parts []engine.Part) error {
	isTaken := map[string]bool{}
	for _, part := range parts {
		if isTaken[string(part.Value)] {
			return fmt.Errorf("the item %s is listed twice: uniq() leaves out repeats", part.Label())
		}
		isTaken[string(part.Value)] = true
	}
	return nil
}

// MinionsIn returns, in order, the ids that the sink which lists minions gave for a
// target. It returns nil if a rehearsal cannot know them.
func MinionsIn(outcome sinks.Outcome, target sinks.Args) (any, error) {
	if outcome.Result == engine.Unknown {
		return nil, nil
	}
	listing, _ := outcome.Result.(verdict.Listing)
	ids := listing.Minions
	if len(ids) == 0 {
		return nil, fmt.Errorf("no minion matches %v", target["tgt"])
	}
	var items []any
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		items = append(items, id)
	}
	return items, nil
}
