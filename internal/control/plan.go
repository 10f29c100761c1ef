package control

import (
	"context"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/plan"
)

// Plan says what the rules in use would do with an event, and masks the
// credentials in their steps. It stores nothing and carries out no step, though
// for an admin it may have the master render a reactor file, or list minions.
func (c *Caller) Plan(ctx context.Context, e event.Event) (plan.Plan, error) {
	if err := c.require(PermRead, ""); err != nil {
		return plan.Plan{}, err
	}
	return c.plan(ctx, e, plan.Options{ListsMinions: c.May(PermRender), Withholds: !c.May(PermReadUnmasked)}), nil
}

// planStart is Plan for a rule that the caller may start, and so may learn the minions of.
func (c *Caller) planStart(ctx context.Context, e event.Event) plan.Plan {
	return c.plan(ctx, e, plan.Options{ListsMinions: true, Withholds: !c.May(PermReadUnmasked)})
}

func (c *Caller) plan(ctx context.Context, e event.Event, options plan.Options) plan.Plan {
	options.Scrubber = c.scrubber()
	if !c.May(PermRender) {
		options.WhyNoRender = "this reactor file needs the master, and only an admin may have the master render a pasted event"
	}
	silences, _ := c.Silences(ctx) // a plan is of use while no instance is in charge, too
	for _, silence := range silences {
		options.Silences = append(options.Silences, engine.Silence(silence))
	}
	made := plan.Make(ctx, c.ruleSet(), e, options)
	made.Mask()
	return made
}

// An Explanation is a stored event, masked, with what the rules in use say of it.
type Explanation struct {
	Event event.Event
	// Rules is a plan without steps. Filling those in could have the master render
	// a reactor file, which looking at an event must not do.
	Rules []plan.Rule
}

// Explain matches the event with a sequence number against the rules in use. Of
// a rule with for_each, it gives the first maxItems items.
func (c *Caller) Explain(ctx context.Context, seq uint64, maxItems int) (Explanation, error) {
	if err := c.require(PermRead, ""); err != nil {
		return Explanation{}, err
	}
	e, err := c.unmaskedEvent(ctx, seq)
	if err != nil {
		return Explanation{}, err
	}
	explanation := Explanation{Event: e.Masked()}
	trigger := ruleset.NewEvent(e)
	for _, rule := range c.ruleSet().For(e) {
		matches := rule.Match(trigger)
		explainer := rule.Explainer(trigger)
		for _, match := range matches[:min(len(matches), maxItems)] {
			entry := plan.Rule{
				Rule:    rule.Name,
				Key:     match.Key.Shown(),
				Matched: match.Reason == "" && match.Err == nil,
				Reason:  match.Reason,
			}
			for _, line := range explainer.WhyNot(match) {
				entry.Why = append(entry.Why, c.scrubber().Text(line))
			}
			if match.Err != nil {
				entry.Error = c.scrubber().Clean(match.Err.Error())
			}
			explanation.Rules = append(explanation.Rules, entry)
		}
	}
	return explanation, nil
}
