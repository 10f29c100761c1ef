package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/reactor"
)

// MayStart is May for starting the rule with a name by hand.
func (c *Caller) MayStart(rule string) bool { return c.May(c.permissionToStart(rule)) }

// RuleToStart is Rule for someone who is about to start it, and is refused if they may not.
func (c *Caller) RuleToStart(name string) (Rule, error) {
	if err := c.requireStart(name, Start{}); err != nil {
		return Rule{}, err
	}
	return c.Rule(name)
}

// permissionToStart returns what the caller needs to start a rule. For a name that
// no rule has it is the lesser permission, so that a slip is told as one.
func (c *Caller) permissionToStart(name string) Permission {
	if !c.May(PermStart) {
		return PermStart
	}
	rule := c.ruleSet().Named(name)
	if rule == nil || c.person.IsAmong(rule.RunBy) {
		return PermStart
	}
	return PermStartAny
}

// requireStart is the guard of starting a rule by hand.
func (c *Caller) requireStart(rule string, start Start) error {
	if err := c.requireOfRule(c.permissionToStart(rule), rule, rule); err != nil {
		return err
	}
	if start.Now {
		return c.require(PermSkipWindow, rule)
	}
	return nil
}

// requireChange is the guard of an action on a run. Only a retry has options.
func (c *Caller) requireChange(ctx context.Context, permission Permission, id string, retry reactor.RetryOptions) error {
	if err := c.require(permission, id); err != nil {
		return err
	}
	if retry.Now {
		return c.require(PermSkipWindow, id)
	}
	if permission != PermRetry || c.May(PermRetryAny) {
		return nil
	}
	run, err := c.service.Reactor.Brief(ctx, id)
	if err != nil {
		return err
	}
	return c.requireOfRule(c.permissionToRetry(run), id, run.Rule)
}

// requireOfRule is require for a permission that goes by a rule's run_by.
func (c *Caller) requireOfRule(permission Permission, target, rule string) error {
	if err := c.objection(permission); err != nil {
		return c.refuse(permission, target, c.withStarters(err, permission, rule))
	}
	return nil
}

// withStarters adds whom a rule's run_by names, to a refusal that is for not being among them.
func (c *Caller) withStarters(refusal error, lacking Permission, name string) error {
	if lacking != PermStartAny && lacking != PermRetryAny {
		return refusal
	}
	rule := c.ruleSet().Named(name)
	if rule == nil || len(rule.RunBy) == 0 {
		return refusal
	}
	return fmt.Errorf("%w; its run_by names %s", refusal, strings.Join(rule.RunBy, ", "))
}

// MayRetry is May for retrying a run.
func (c *Caller) MayRetry(run reactor.Run) bool { return c.May(c.permissionToRetry(run)) }

// permissionToRetry holds a run that was started by hand to its rule's run_by, if that
// names anyone. Otherwise whoever is left out could run it again, inputs and all.
func (c *Caller) permissionToRetry(run reactor.Run) Permission {
	if !c.May(PermRetry) || !strings.HasPrefix(run.Tag, ruleset.ManualPrefix) {
		return PermRetry
	}
	rule := c.ruleSet().Named(run.Rule)
	if rule == nil || len(rule.RunBy) == 0 || c.person.IsAmong(rule.RunBy) {
		return PermRetry
	}
	return PermRetryAny
}
