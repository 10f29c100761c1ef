package ruleset

import (
	"maps"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// ScriptOptionKeys are the keys of one item of salt.reactor_options.
var ScriptOptionKeys = slices.Concat([]string{"rule", "follow"}, pacingKeys)

// skippingKeys can skip a run, but never delay one.
var skippingKeys = []string{"enabled", "throttle", "stale_after", "max_depth"}

// addScripts makes a rule of each Script, with the options whose glob fits its name.
// Where several have the same key, the last wins.
func (l *loader) addScripts() {
	items := l.scriptOptions()
	used := map[int]bool{}
	for _, script := range l.opts.Scripts {
		name := l.freeName(script.Name)
		options := yamlfile.Fields{}
		for i, item := range items {
			if glob.Match(item["rule"].Text(), name) {
				used[i] = true
				maps.Copy(options, item)
			}
		}
		delete(options, "rule")

		s := saved{Name: name}
		if len(options) > 0 {
			s = l.save(options.Node(), name, nil)
		}
		s.Ref = script.Ref
		s.File = script.File
		s.Line = script.Line
		r := l.scriptRule(s, options)
		l.lintSaltTag(diagnostic.Pos{File: script.File, Line: script.Line}, script.Tag)
		r.On = []string{script.Tag}
		r.ignores = script.Ignores
		l.rules = append(l.rules, r)
	}
	for i, item := range items {
		if pattern := item["rule"]; !used[i] && pattern.IsScalar() {
			pattern.Warnf("no reactor file's rule has a name that fits %q", pattern.Text())
		}
	}
}

// scriptOptions checks every item, whether or not a rule takes it.
func (l *loader) scriptOptions() []yamlfile.Fields {
	var items []yamlfile.Fields
	for _, n := range l.opts.ScriptOptions {
		n = n.ReportingTo(&l.problems)
		item := n.Fields(ScriptOptionKeys...)
		n.Require(item, "rule")
		l.scriptRule(saved{}, item)
		items = append(items, item)
	}
	return items
}

// freeName has a script's name give way to a rule's, as nobody chose it.
func (l *loader) freeName(name string) string {
	for slices.ContainsFunc(l.rules, func(r *Rule) bool { return r.Name == name }) {
		name += ".sls"
	}
	return name
}

func (l *loader) scriptRule(s saved, options yamlfile.Fields) *Rule {
	render := &Step{
		ID:      KindRender,
		Kind:    KindRender,
		Timeout: DefaultTimeout,
		Retry:   Retry{Attempts: 1},
		args:    mapping{"file": constant{s.Ref}},
	}
	r := &Rule{
		Overlap:     OverlapQueue,
		SharesOrder: true,
		Body:        Body{Steps: []*Step{render}},
		vars:        newVariables(l.opts.Vars),
		grains:      l.opts.grains,
		secrets:     l.secrets,
	}
	r.identify(s)
	readPacing(r, options)
	l.readMatching(r, options, l.eventNames())
	if options["follow"].Bool() {
		render.args["follow"] = constant{true}
		r.SharesOrder = false
	}
	for _, key := range pacingKeys {
		if options[key].Present() && !slices.Contains(skippingKeys, key) {
			r.SharesOrder = false
		}
	}
	return r
}
