// Package plan says what rules would do with an event, and acts on nothing.
package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/rules/sls"
	"github.com/natron/natron/sinks"
)

// A Plan has an entry for each rule that listens to an event's tag, and under
// for_each for each item.
type Plan struct {
	Tag   string `json:"tag"`
	Rules []Rule `json:"rules"`
}

// A Rule is what one rule would do.
type Rule struct {
	Rule    string `json:"rule"`
	Key     string `json:"key"`
	Matched bool   `json:"matched"`
	Reason  string `json:"reason"` // why it did not match
	Error   string `json:"error"`  // why its run would fail
	Steps   []Step `json:"steps"`
	// Skipped has the ids of the steps whose if is false.
	Skipped []string `json:"skipped,omitempty"`
}

// A Step is a step, filled in.
type Step struct {
	ID   string          `json:"id"`
	Kind string          `json:"kind"`
	With json.RawMessage `json:"with"`
	// Unresolved says that the step depends on an earlier result or on the master.
	// Those parts of With stand as they were written.
	Unresolved bool `json:"unresolved,omitempty"`
}

// Fails reports whether a run would fail before it acts.
func (p Plan) Fails() bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Error != "" })
}

// Make plans for one event. Secrets are scrubbed from the plan, but it is not
// masked: it shows what would be sent.
func Make(ctx context.Context, set *ruleset.Set, scrubber *mask.Scrubber, e event.Event) Plan {
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	e.Reserved = set.Reserved().Bars(e) // as the bus marks it
	trigger := ruleset.NewEvent(e)

	plan := Plan{Tag: e.Tag, Rules: []Rule{}}
	for _, rule := range set.For(e) {
		for _, match := range rule.Match(trigger) {
			entry := Rule{
				Rule:    rule.Name,
				Key:     match.Key,
				Matched: match.Reason == "" && match.Err == nil,
				Reason:  match.Reason,
				Steps:   []Step{},
			}
			err := match.Err
			if entry.Matched {
				p := planner{set: set, scrubber: scrubber, entry: &entry}
				err = p.steps(ctx, rule, ruleset.Trigger{Event: trigger, Item: match.Item})
			}
			if err != nil {
				entry.Error = mask.Text(scrubber.Text(err.Error()))
			}
			plan.Rules = append(plan.Rules, entry)
		}
	}
	return plan
}

type planner struct {
	set      *ruleset.Set
	scrubber *mask.Scrubber
	entry    *Rule
}

func (p *planner) steps(ctx context.Context, rule *ruleset.Rule, trigger ruleset.Trigger) error {
	scope := &ruleset.Scope{
		Rule: rule, Triggers: []ruleset.Trigger{trigger}, Now: trigger.Event.Time,
		Run:    sinks.Run{ID: "0-0", Rule: rule.Name, Key: p.entry.Key, URL: "http://127.0.0.1/runs/0-0"},
		Result: func(string) (any, error) { return nil, ruleset.ErrUnresolved },
	}
	for _, step := range rule.Steps {
		if err := p.step(ctx, step, scope); err != nil {
			return fmt.Errorf("step %s: %w", step.ID, err)
		}
		scope.Done = append(scope.Done, step.ID)
	}
	return nil
}

func (p *planner) step(ctx context.Context, step *ruleset.Step, scope *ruleset.Scope) error {
	applies, err := step.Applies(scope)
	undecided := errors.Is(err, ruleset.ErrUnresolved)
	if !applies && !undecided {
		if err == nil {
			p.entry.Skipped = append(p.entry.Skipped, step.ID)
		}
		return err
	}
	args, err := step.Fill(scope)
	if err != nil && !errors.Is(err, ruleset.ErrUnresolved) {
		return err
	}
	if step.Kind == ruleset.KindRender {
		return p.render(ctx, args, scope.Triggers[0].Event)
	}
	return p.add(sinks.Step{ID: step.ID, Kind: step.Kind, Args: args}, undecided || err != nil)
}

func (p *planner) render(ctx context.Context, args sinks.Args, e *ruleset.Event) error {
	for _, sink := range p.set.Sinks() {
		if sink.Kind().Name != ruleset.KindRender {
			continue
		}
		trigger := sinks.Event{Tag: e.Tag, Data: e.Data, Time: e.Time, Source: string(e.Source), Minion: e.Minion}
		outcome, err := sink.Do(ctx, sinks.Call{Args: args, Trigger: trigger, Now: e.Time})
		if errors.Is(err, sls.ErrNeedsMaster) {
			p.entry.Reason = err.Error()
			return p.add(sinks.Step{ID: ruleset.KindRender, Kind: ruleset.KindRender, Args: args}, true)
		}
		for _, step := range outcome.Then {
			delete(step.Args, "wait") // reactions do not unless they are followed, so it says nothing
			err = errors.Join(err, p.add(step, false))
		}
		return err
	}
	return nil
}

func (p *planner) add(step sinks.Step, unresolved bool) error {
	with, err := value.Encode(p.scrubber.Value(map[string]any(step.Args)))
	if err == nil {
		p.entry.Steps = append(p.entry.Steps, Step{step.ID, step.Kind, with, unresolved})
	}
	return err
}
