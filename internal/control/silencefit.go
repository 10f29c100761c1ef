package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/reactor"
)

// The keys of silences are held against so many of the newest runs, for so long.
const (
	maxFitRuns = 5000
	maxFitTime = time.Second
)

// SilenceWarnings returns, by id, why a silence may be mistyped: it fits no rule, or
// the key of no recent run. Such a silence is in force all the same.
func (c *Caller) SilenceWarnings(ctx context.Context, silences ...reactor.Silence) (map[string]string, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	warnings := map[string]string{}
	rules := c.ruleSet().Rules()
	var keyed []reactor.Silence
	for _, s := range silences {
		fits := func(rule *ruleset.Rule) bool { return glob.Match(s.Rule, rule.Name) }
		switch {
		case !slices.ContainsFunc(rules, fits):
			warnings[s.ID] = fmt.Sprintf("no rule fits %q", s.Rule)
		case s.Key != "*":
			keyed = append(keyed, s)
		}
	}
	for _, s := range c.fittingNoRun(ctx, keyed) {
		warnings[s.ID] = fmt.Sprintf("no recent run has a key that fits %q", s.Key)
		if glob.Prefix(s.Key) == s.Key {
			warnings[s.ID] += "; a key must fit whole, unless it has a *"
		}
	}
	return warnings, nil
}

// fittingNoRun returns none if the runs cannot be read at all.
func (c *Caller) fittingNoRun(ctx context.Context, silences []reactor.Silence) []reactor.Silence {
	if len(silences) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxFitTime)
	defer cancel()
	seen := 0
	for run, err := range c.service.Reactor.Runs(ctx, reactor.Query{}) {
		if err != nil && seen == 0 {
			return nil
		}
		if err != nil || seen == maxFitRuns || len(silences) == 0 {
			break
		}
		seen++
		silences = slices.DeleteFunc(silences, func(s reactor.Silence) bool {
			return glob.Match(s.Rule, run.Rule) && glob.Match(s.Key, run.Key)
		})
	}
	return silences
}
