package service

// The checks here compare the rules with what lies outside their files.

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/rules"
)

const classifyConflict = "rule %s classifies on %s, which the master's own reactor handles too, so both would write: " +
	"remove that entry from %s (if that file is generated, from salt:master:reactor in the reclass model) and restart the master"

// classifyConflicts finds the rules that classify on a tag which the master's own
// reactor still handles, as both would then write the inventory. master may be nil.
func classifyConflicts(master *wire.Config, set *rules.Set) diagnostic.List {
	if master == nil {
		return nil
	}
	var conflicts diagnostic.List
	for _, rule := range set.Rules() {
		if !slices.ContainsFunc(rule.Steps, writesInventory) {
			continue
		}
		for _, entry := range master.Reactor {
			tags, _ := entry.Value.(map[string]any) // Salt ignores an entry that is anything else
			for tag := range tags {
				if overlaps(rule, tag) {
					conflicts.Errorf(positionOf(rule), classifyConflict, rule.Name, tag, entry.File)
				}
			}
		}
	}
	return conflicts
}

func writesInventory(step *rules.Step) bool {
	return step.Kind == "classify" || step.Kind == "declassify"
}

// overlaps reports whether pattern covers one of the rule's patterns, or is covered by one.
func overlaps(rule *rules.Rule, pattern string) bool {
	return slices.ContainsFunc(rule.On, func(own string) bool {
		return glob.Match(pattern, own) || glob.Match(own, pattern)
	})
}

// unknownEndpoints warns of rules that listen to a webhook which is not configured.
func unknownEndpoints(cfg *config.Config, set *rules.Set) diagnostic.List {
	known := slices.Collect(maps.Keys(cfg.Webhooks.Endpoints))
	var warnings diagnostic.List
	for _, rule := range set.Rules() {
		for _, pattern := range rule.On {
			name, named := endpointOf(pattern)
			if named && !slices.Contains(known, name) {
				warnings.BlameConfig(diagnostic.Warnf(positionOf(rule), "the config has no webhook endpoint %q: %s", name, suggest.Instead(name, known)))
			}
		}
	}
	return warnings
}

// endpointOf returns the endpoint that a pattern such as webhook/git/* names.
func endpointOf(pattern string) (name string, named bool) {
	rest, isWebhook := strings.CutPrefix(pattern, webhook.DefaultTagPrefix+"/")
	name, _, _ = strings.Cut(rest, "/")
	isLiteral := glob.Prefix(name) == name
	return name, isWebhook && isLiteral
}

func positionOf(rule *rules.Rule) diagnostic.Pos {
	return diagnostic.Pos{File: rule.File, Line: rule.Line, Col: 1}
}
