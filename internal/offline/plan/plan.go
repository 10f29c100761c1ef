// Package plan says what rules would do with an event, and acts on nothing.
package plan

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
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
	// Held says why a silence or the rule's window would keep the run from starting.
	Held string `json:"held,omitempty"`
	// Skipped has the ids of the steps whose if is false.
	Skipped []string `json:"skipped,omitempty"`
	// Why names the false parts of the condition, and what the fields that they read hold.
	Why []string `json:"why,omitempty"`
	// Undecided says that Matched rests on a masked value, and so is not to be relied on.
	Undecided bool `json:"undecided,omitempty"`

	key ruleset.Key
}

// A Step is a step, filled in.
type Step struct {
	ID   string          `json:"id"`
	Kind string          `json:"kind"`
	With json.RawMessage `json:"with"`
	// Unresolved says that the step depends on an earlier result or on the master.
	// Those parts of With stand as they were written.
	Unresolved bool `json:"unresolved,omitempty"`
	// SkippedBefore counts the skipped steps that stand before this one.
	SkippedBefore int `json:"skipped_before,omitempty"`

	// Waves names the items or minions of a rollout, and Held those that it leaves
	// out, each with the reason. Note says why they are not known.
	Waves [][]string `json:"waves,omitempty"`
	Held  []string   `json:"held,omitempty"`
	Note  string     `json:"note,omitempty"`
	// Parts has the flow of a call, or the branches of a parallel. For an each, it
	// has the first item, and what follows the first wave.
	Parts []Part `json:"parts,omitempty"`

	copies mask.Copies
}

// A Part is what one child run would do.
type Part struct {
	Title   string   `json:"title"`
	Steps   []Step   `json:"steps"`
	Skipped []string `json:"skipped,omitempty"`
}

// Mask hides the credentials in the keys and the steps.
func (p Plan) Mask() {
	for i, rule := range p.Rules {
		p.Rules[i].Key = rule.key.Shown()
		maskSteps(rule.Steps)
	}
}

func maskSteps(steps []Step) {
	for i, s := range steps {
		steps[i].With = s.maskedKeys()
		steps[i].Note = mask.Text(s.copies.Text(s.Note))
		for _, part := range s.Parts {
			maskSteps(part.Steps)
		}
	}
}

func (s Step) maskedKeys() json.RawMessage {
	keys, _ := value.DecodeOrdered(s.With) // the planner has encoded them
	masked, _ := value.Encode(ruleset.MaskKeys(s.Kind, keys, s.copies))
	return masked
}

// Fails reports whether a run would fail before it acts.
func (p Plan) Fails() bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Error != "" })
}

// Options say what a plan may know beside the rules and the event.
type Options struct {
	Scrubber *mask.Scrubber
	// ListsMinions lets it ask the master which minions a rollout has.
	ListsMinions bool
	Silences     []engine.Silence
	// WhyNoRender, if set, keeps the master from rendering a reactor file, and is shown where it would have.
	WhyNoRender string
	// Withholds is for an event from someone who may not read masked values. What depends on one is left open.
	Withholds bool
	// IsStored says that the event is one from the bus, and no copy.
	IsStored bool
}

// withheld is the reason of a rule whose match would say something of a masked value.
const withheld = "only an admin can try this rule, since whether it matches depends on a masked value"

// Make plans for one event. Secrets are scrubbed from the plan, but it is not
// masked: it shows what would be sent.
func Make(ctx context.Context, set *ruleset.Set, e event.Event, opts Options) Plan {
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	if !opts.IsStored {
		e.Reserved = set.Reserved().Bars(e) // as the bus marks it
	}
	trigger := ruleset.NewEvent(e)

	plan := Plan{Tag: event.ShownTag(e), Rules: []Rule{}}
	for _, rule := range set.For(e) {
		if opts.Withholds {
			rule = rule.Withholding()
		}
		explainer := rule.Explainer(trigger)
		for _, match := range rule.Match(trigger) {
			entry := Rule{
				Rule:    rule.Name,
				Key:     match.Key.Plain(),
				key:     match.Key,
				Matched: match.Reason == "" && match.Err == nil,
				Reason:  match.Reason,
				Steps:   []Step{},
			}
			opts.explain(&entry, explainer, match)
			err := match.Err
			if entry.Matched {
				p := planner{Options: opts, set: set, entry: &entry}
				err = p.rule(ctx, rule, ruleset.Trigger{Event: trigger, Item: match.Item})
			}
			if errors.Is(match.Err, ruleset.ErrUnresolved) {
				entry.Reason = withheld
				entry.Undecided = true
			} else if err != nil {
				entry.Error = opts.Scrubber.Clean(err.Error())
			}
			plan.Rules = append(plan.Rules, entry)
		}
	}
	return plan
}
