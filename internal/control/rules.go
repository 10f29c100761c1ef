package control

import (
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/store"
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
func (c *Caller) Rules() []Rule {
	var list []Rule
	for _, rule := range c.ruleSet().Rules() {
		list = append(list, describe(rule))
	}
	return list
}

// RuleDetails is Rules in full, as of now.
func (c *Caller) RuleDetails(now time.Time) []RuleDetail {
	var list []RuleDetail
	for _, rule := range c.ruleSet().Rules() {
		var saved struct{ YAML string }
		_ = json.Unmarshal(rule.Save(), &saved) // it was just encoded
		list = append(list, RuleDetail{
			Rule:   describe(rule),
			Due:    rule.Next(now),
			Source: c.withoutSecrets(saved.YAML),
		})
	}
	return list
}

func describe(rule *ruleset.Rule) Rule {
	return Rule{
		Name:     rule.Name,
		On:       rule.On,
		File:     rule.File,
		Line:     rule.Line,
		Hash:     rule.Hash,
		Disabled: rule.Disabled,
	}
}

func (c *Caller) ruleSet() *ruleset.Set { return ruleset.Of(c.service.Reactor.Rules()) }

func (c *Caller) scrubber() *mask.Scrubber { return store.Of(c.service.Bus).Scrubber }

// withoutSecrets removes the config's secrets from text, and masks what looks like any other.
func (c *Caller) withoutSecrets(text string) string { return mask.Text(c.scrubber().Text(text)) }
