package control

import (
	"maps"
	"slices"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
)

// reactorFiles is the sink that renders reactor files. It knows each by its reference in the map.
type reactorFiles interface {
	Sources(ref string) map[string]string
	Mistakes() map[string]diagnostic.List
}

// reactorFiles returns nil if there is no reactor map.
func (c *Caller) reactorFiles() reactorFiles {
	for _, sink := range c.ruleSet().Sinks() {
		if files, isRenderer := sink.(reactorFiles); isRenderer {
			return files
		}
	}
	return nil
}

// A BrokenRule is a rule in use whose reactor file is missing or has a mistake, so that its runs fail.
type BrokenRule struct {
	Rule  string `json:"rule"`
	Error string `json:"error"`
}

func (c *Caller) brokenRules() []BrokenRule {
	files := c.reactorFiles()
	if files == nil {
		return nil
	}
	mistakes := files.Mistakes()
	var broken []BrokenRule
	for _, rule := range c.ruleSet().Rules() {
		if found := mistakes[rule.ScriptRef()]; len(found) > 0 && !rule.Disabled {
			broken = append(broken, BrokenRule{Rule: rule.Name, Error: c.scrubber().Clean(found[0].Text())})
		}
	}
	return broken
}

// A ReactorFile is one of those that a rule renders, with no secret in its text.
type ReactorFile struct{ Name, Text string }

// ReactorFiles returns the files of the rules that render any, by rule. It does
// not call the master, so a file that has never been fetched is absent.
func (c *Caller) ReactorFiles() (map[string][]ReactorFile, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	files := c.reactorFiles()
	byRule := map[string][]ReactorFile{}
	for _, rule := range c.ruleSet().Rules() {
		if files == nil || !rule.IsScript() {
			continue
		}
		sources := files.Sources(rule.ScriptRef())
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			shown := c.scrubber().Text(ruleset.MaskReactorFile(sources[name]))
			byRule[rule.Name] = append(byRule[rule.Name], ReactorFile{Name: name, Text: shown})
		}
	}
	return byRule, nil
}
