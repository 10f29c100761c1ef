package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/rules/sls"
	"github.com/natron/natron/sinks"
)

// A planner fills in the steps of one run.
type planner struct {
	Options
	set   *ruleset.Set
	entry *Rule
	held  sinks.Holds
	// onlyChecks is set for the items of an each after the first, which are not shown.
	// A rollout inside one of those is not gone through again.
	onlyChecks bool
	// isMaskedCopy says that the event has masks in place of some of its values.
	isMaskedCopy bool
}

func (p planner) rule(ctx context.Context, rule *ruleset.Rule, trigger ruleset.Trigger) error {
	now := trigger.Event.Time
	p.isMaskedCopy = !p.IsStored && trigger.Event.HasHidden()
	key := string(p.entry.key)
	if p.IsStored {
		key = p.entry.key.Shown() // or else a silence could test a guess at a masked key
	}
	p.held = engine.HeldMinions(slices.Values(p.Silences), rule.Name, key, now)
	p.entry.Held = engine.Foresee(slices.Values(p.Silences), rule, key, trigger.Event)
	scope := ruleset.Scope{
		Rule:     rule,
		Triggers: []ruleset.Trigger{trigger},
		Now:      now,
		Run:      sinks.Run{ID: "0-0", Top: "0-0", Rule: rule.Name, Key: p.entry.Key, URL: "http://127.0.0.1/runs/0-0"},
		Result:   func(string) (any, error) { return nil, ruleset.ErrUnresolved },
		Copies:   trigger.Event.Copies().With(p.entry.key.Copies()),
		Traces:   true,
	}
	whole, err := p.body(ctx, &rule.Body, scope)
	p.entry.Steps = whole.Steps
	p.entry.Skipped = whole.Skipped
	return err
}

// body returns the steps up to the first that would fail.
func (p planner) body(ctx context.Context, body *ruleset.Body, scope ruleset.Scope) (Part, error) {
	part := Part{Steps: []Step{}}
	for _, def := range body.Steps {
		if def.Kind == ruleset.KindResult {
			continue
		}
		if err := p.step(ctx, &part, def, &scope); err != nil {
			return part, fmt.Errorf("step %s: %w", def.ID, scope.Copies.MaskError(err))
		}
		scope.Done = append(slices.Clip(scope.Done), def.ID)
	}
	return part, nil
}

func (p planner) step(ctx context.Context, part *Part, def *ruleset.Step, scope *ruleset.Scope) error {
	applies, err := def.Applies(scope)
	undecided := errors.Is(err, ruleset.ErrUnresolved) || p.isMaskedCopy && def.RestsOnHidden(scope)
	if !applies && !undecided {
		if err == nil {
			part.Skipped = append(part.Skipped, def.ID)
		}
		return err
	}
	args, err := def.Fill(scope)
	if err != nil && !errors.Is(err, ruleset.ErrUnresolved) {
		return err
	}
	isFilled := err == nil
	if _, err := def.FillTimeout(scope); err != nil {
		return err
	}
	if def.Kind == ruleset.KindRender {
		return p.render(ctx, part, args, scope)
	}
	if err := p.add(part, sinks.Step{ID: def.ID, Kind: def.Kind, Args: args}, scope.Copies, undecided || !isFilled); err != nil {
		return err
	}
	filled := filledStep{Step: &part.Steps[len(part.Steps)-1], def: def, args: args, isFilled: isFilled, scope: *scope}
	return p.nest(ctx, filled)
}

func (p planner) render(ctx context.Context, part *Part, args sinks.Args, scope *ruleset.Scope) error {
	sink := p.sink(ruleset.KindRender)
	if sink == nil {
		return nil
	}
	if p.WhyNoRender != "" {
		own, canBeLocal := sink.(interface{ WithoutMaster() sinks.Sink })
		if !canBeLocal {
			return errors.New(p.WhyNoRender)
		}
		sink = own.WithoutMaster()
	}
	e := scope.Triggers[0].Event
	trigger := sinks.Event{Tag: e.Tag, Data: e.Data, Time: e.Time, Source: string(e.Source), Minion: e.Minion, Master: e.Master}
	outcome, err := sink.Do(ctx, sinks.Call{Args: args, Trigger: trigger, Now: e.Time})
	var allArgs []any
	for _, reaction := range outcome.Then {
		allArgs = append(allArgs, map[string]any(reaction.Args))
	}
	scope.Copies = scope.Copies.With(step.CopiesOfRender(e, allArgs, err))
	if errors.Is(err, sls.ErrNeedsMaster) {
		p.entry.Reason = cmp.Or(p.WhyNoRender, scope.Copies.Text(err.Error()))
		return p.add(part, sinks.Step{ID: ruleset.KindRender, Kind: ruleset.KindRender, Args: args}, nil, true)
	}
	for _, reaction := range outcome.Then {
		delete(reaction.Args, "wait") // reactions never do, so it says nothing
		err = errors.Join(err, p.add(part, reaction, scope.Copies, false))
	}
	return err
}

func (p planner) sink(kind string) sinks.Sink {
	for _, sink := range p.set.Sinks() {
		if sink.Kind().Name == kind {
			return sink
		}
	}
	return nil
}

func (p planner) add(part *Part, s sinks.Step, copies mask.Copies, unresolved bool) error {
	with, err := value.Encode(p.Scrubber.Value(map[string]any(s.Args)))
	if err != nil {
		return err
	}
	part.Steps = append(part.Steps, Step{
		ID:            s.ID,
		Kind:          s.Kind,
		With:          with,
		Unresolved:    unresolved,
		SkippedBefore: len(part.Skipped),
		copies:        copies,
	})
	return nil
}
