package control

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/value"
)

// A Rule describes a rule that is in use.
type Rule struct {
	Name string   `json:"name"`
	On   []string `json:"on"`
	File string   `json:"file"`
	Line int      `json:"line"`
	Hash string   `json:"hash"`
	// Disabled says that the rule has enabled: false.
	Disabled bool `json:"disabled,omitempty"`

	Description string  `json:"description,omitempty"`
	Inputs      []Input `json:"inputs,omitempty"`
	Window      *Window `json:"window,omitempty"`
	// RunBy names the users and groups who may start it by hand.
	RunBy []string `json:"run_by,omitempty"`
	// Flows names those that it calls, directly or not.
	Flows []string `json:"flows,omitempty"`
	// Startable says that it can be started by hand, and TakesMinion that a minion may then be named.
	Startable   bool `json:"startable,omitempty"`
	TakesMinion bool `json:"takes_minion,omitempty"`
}

// An Input is a value that a rule is started with, or that a flow is called with.
type Input struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	// Default is masked. It is nil if the input is required.
	Default json.RawMessage `json:"default,omitempty"`
	// Choices and Pattern are left out if they could give a credential away.
	Choices []string `json:"choices,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
}

// Options returns the values to pick from, or nil if any may be typed.
func (in Input) Options() []string {
	if in.Choices == nil && in.Type == string(ruleset.InputBoolean) {
		return []string{"true", "false"}
	}
	return in.Choices
}

// A Window is when a rule's runs may start.
type Window struct {
	Cron string `json:"cron"`
	For  string `json:"for"`
	TZ   string `json:"tz"`
	// ClosedUntil is zero while it is open.
	ClosedUntil time.Time `json:"closed_until,omitzero"`
}

// A Flow describes a flow that is in use.
type Flow struct {
	Name        string  `json:"name"`
	File        string  `json:"file"`
	Line        int     `json:"line"`
	Description string  `json:"description,omitempty"`
	Inputs      []Input `json:"inputs,omitempty"`
	// Source is its YAML, with no secret in it.
	Source string `json:"-"`
}

// A RuleDetail is a Rule with what takes work to find out.
type RuleDetail struct {
	Rule
	// Due is when a scheduled rule next fires. It is zero for other rules.
	Due time.Time
	// Source is the rule's YAML, with no secret in it. A reactor file has only its options.
	Source string
}

// Rules returns the rules in use, in file order.
func (c *Caller) Rules() ([]Rule, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	var list []Rule
	for _, rule := range c.ruleSet().Rules() {
		list = append(list, c.describe(rule, time.Now()))
	}
	return list, nil
}

// Rule returns the rule in use that has a name.
func (c *Caller) Rule(name string) (Rule, error) {
	if err := c.require(PermRead, name); err != nil {
		return Rule{}, err
	}
	rule := c.ruleSet().Named(name)
	if rule == nil {
		return Rule{}, Mark(NotFound, fmt.Errorf("%w %q", ruleset.ErrNoRule, name))
	}
	return c.describe(rule, time.Now()), nil
}

// Flows returns the flows in use, in order of name.
func (c *Caller) Flows() ([]Flow, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	var list []Flow
	for _, flow := range c.ruleSet().Flows() {
		list = append(list, Flow{
			Name:        flow.Name,
			File:        flow.File,
			Line:        flow.Line,
			Description: c.scrubber().Clean(flow.Description),
			Inputs:      c.describeInputs(flow.Inputs),
			Source:      c.maskedSource(flow.Source()),
		})
	}
	return list, nil
}

// RuleDetails is Rules in full, as of now.
func (c *Caller) RuleDetails(now time.Time) ([]RuleDetail, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	var list []RuleDetail
	for _, rule := range c.ruleSet().Rules() {
		list = append(list, RuleDetail{
			Rule:   c.describe(rule, now),
			Due:    rule.Next(now),
			Source: c.maskedSource(rule.Source()),
		})
	}
	return list, nil
}

func (c *Caller) describe(rule *ruleset.Rule, now time.Time) Rule {
	return Rule{
		Name:     rule.Name,
		On:       append([]string{}, rule.On...),
		File:     rule.File,
		Line:     rule.Line,
		Hash:     c.shownDigest(rule.Hash),
		Disabled: rule.Disabled,

		Description: c.scrubber().Clean(rule.Description),
		Inputs:      c.describeInputs(rule.Inputs),
		Window:      describeWindow(rule, now),
		RunBy:       rule.RunBy,
		Flows:       rule.Flows,
		Startable:   !rule.Disabled && !rule.IsScript(),
		TakesMinion: rule.UsesMinion,
	}
}

func (c *Caller) describeInputs(inputs ruleset.Inputs) []Input {
	var list []Input
	for _, in := range inputs {
		described := Input{
			Name:        in.Name,
			Type:        string(in.Type),
			Description: in.Description,
		}
		holdsSecret := func(text string) bool { return c.scrubber().Text(text) != text }
		if !in.HidesLimits() && !slices.ContainsFunc(in.Choices, holdsSecret) {
			described.Choices = in.Choices
			described.Pattern = c.scrubber().Text(in.Pattern)
		}
		if !in.IsRequired() {
			named, _ := value.Encode(map[string]any{in.Name: in.Default}) // it was read from YAML
			described.Default = value.Member(mask.JSON(c.scrubber().JSON(named)), in.Name)
		}
		list = append(list, described)
	}
	return list
}

func describeWindow(rule *ruleset.Rule, now time.Time) *Window {
	if !rule.HasWindow() {
		return nil
	}
	hours := rule.Hours()
	window := &Window{Cron: hours.Cron, For: hours.For, TZ: cmp.Or(hours.TZ, "UTC")}
	if opens, isClosed := rule.ClosedUntil(now); isClosed {
		window.ClosedUntil = opens.UTC()
	}
	return window
}

func (c *Caller) ruleSet() *ruleset.Set { return ruleset.Of(c.service.Reactor.Rules()) }

func (c *Caller) scrubber() *mask.Scrubber { return store.Of(c.service.Bus).Scrubber }

func (c *Caller) maskedSource(yaml string) string { return c.scrubber().Text(ruleset.MaskSource(yaml)) }
