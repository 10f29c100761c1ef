package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// listTimeout bounds the wait for the master to list a target's minions.
const listTimeout = 20 * time.Second

// A filledStep is a step of the plan, with what it was made from.
type filledStep struct {
	*Step
	def      *ruleset.Step
	args     sinks.Args
	isFilled bool // nothing in args is unresolved
	scope    ruleset.Scope
}

// nest adds a step's parts and waves, if it has any.
func (p planner) nest(ctx context.Context, s filledStep) error {
	switch {
	case s.def.Flow != nil:
		return p.call(ctx, s)
	case s.def.Each != nil:
		return p.each(ctx, s)
	case s.def.Kind == ruleset.KindSalt && s.args["batch"] != nil:
		items, err := p.minions(ctx, s)
		if err != nil {
			s.Note = err.Error() // it is the step's to say whether that fails it
		}
		p.divide(s, items)
	}
	for _, branch := range s.def.Branches {
		if err := p.part(ctx, s, branch.Body, engine.Part{Title: "branch " + branch.Name}); err != nil {
			return err
		}
	}
	return nil
}

func (p planner) call(ctx context.Context, s filledStep) error {
	inputs, err := s.def.Inputs(&s.scope)
	if err != nil {
		return err
	}
	given, err := value.Encode(inputs)
	if err != nil {
		return err
	}
	s.scope.Given = nil
	s.scope.Done = nil
	child := engine.Part{Title: ruleset.FlowPrefix + s.def.Flow.Name, Value: given, Minion: s.def.Flow.Inputs.Minion(inputs)}
	if reason := child.WhyHeld(p.held); reason != "" {
		s.Held = []string{child.Minion + ": " + reason}
		return nil
	}
	return p.part(ctx, s, &s.def.Flow.Body, child)
}

// part plans one child run of s.
func (p planner) part(ctx context.Context, s filledStep, body *ruleset.Body, child engine.Part) error {
	scope := s.scope
	if body.Binds != "" {
		scope.Given = map[string]json.RawMessage{}
		maps.Copy(scope.Given, s.scope.Given)
		scope.Given[body.Binds] = child.Value
	}
	part, err := p.body(ctx, body, scope)
	part.Title = child.Label()
	if !p.onlyChecks {
		s.Parts = append(s.Parts, part)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", part.Title, err)
	}
	return nil
}

func (p planner) each(ctx context.Context, s filledStep) error {
	if p.onlyChecks {
		return nil
	}
	items, err := p.items(ctx, s)
	if err != nil {
		return err
	}
	inWaves := p.divide(s, items)
	for i, item := range slices.Concat(inWaves...) {
		checker := p
		checker.onlyChecks = i > 0
		if err := checker.part(ctx, s, s.def.Each.Item, item); err != nil {
			return err
		}
	}
	switch {
	case s.def.Each.Between == nil:
		return nil
	case s.Waves == nil && inWaves != nil:
		return p.part(ctx, s, s.def.Each.Between, engine.Part{Title: "between waves"})
	case len(inWaves) > 1:
		return p.part(ctx, s, s.def.Each.Between, engine.GateAfter(1, inWaves[0]))
	}
	return nil
}

func (p planner) items(ctx context.Context, s filledStep) ([]engine.Part, error) {
	if s.def.Each.Targets != nil {
		return p.minions(ctx, s)
	}
	return step.ItemParts(s.args["items"], p.Scrubber, s.scope.Copies)
}

// minions returns one unknown item if it cannot list them.
func (p planner) minions(ctx context.Context, s filledStep) ([]engine.Part, error) {
	sink := p.sink(ruleset.KindTargets)
	if !p.ListsMinions {
		s.Note = "only the master knows the minions: --connect asks it"
	}
	if !p.ListsMinions && p.Withholds {
		s.Note = "only an admin may have the master list the minions of a pasted event"
	}
	if sink == nil || !p.ListsMinions || !s.isFilled || p.onlyChecks {
		return step.ItemParts(nil, nil, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	outcome, err := sink.Do(ctx, sinks.Call{Args: s.args, Now: s.scope.Now})
	if err != nil {
		s.Note = "cannot list the minions: " + err.Error()
		return step.ItemParts(nil, nil, nil)
	}
	listed, err := step.MinionsIn(outcome, s.args)
	if err != nil {
		return nil, err
	}
	return step.ItemParts(listed, p.Scrubber, nil)
}

// divide notes the waves of s, as they go if nothing fails, and returns their items.
func (p planner) divide(s filledStep, items []engine.Part) [][]engine.Part {
	batch, err := waves.ParseBatch(s.args["batch"])
	isKnown := err == nil && (len(items) == 0 || items[0].Value != nil)
	if !isKnown {
		return [][]engine.Part{items}
	}
	sizes := batch.Sizes(len(items))
	var inWaves [][]engine.Part
	for _, item := range items {
		if reason := item.WhyHeld(p.held); reason != "" {
			s.Held = append(s.Held, item.Label()+": "+reason)
			continue
		}
		last := len(inWaves) - 1
		if last < 0 || len(inWaves[last]) == sizes.Of(last) {
			inWaves = append(inWaves, nil)
			s.Waves = append(s.Waves, nil)
			last++
		}
		inWaves[last] = append(inWaves[last], item)
		s.Waves[last] = append(s.Waves[last], item.Label())
	}
	return inWaves
}
