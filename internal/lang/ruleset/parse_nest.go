package ruleset

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

// This file reads the steps whose work is done by child runs.

// nestedBody reads one part of the step s.
func (l *loader) nestedBody(s *Step, part string, steps, onFailure yamlfile.Node, scope expression.Names, earlier []*Step) *Body {
	around := l.reading
	defer func() { l.reading = around }()
	l.reading = around.inside(s.ID+"/"+part, earlier)
	body := l.body(steps, onFailure, scope)
	return &body
}

// checkNesting is for a step whose parts have so many levels of nesting of their own.
func (l *loader) checkNesting(n yamlfile.Node, below int) {
	depth := l.depth + 1 + below
	l.facts.depth = max(l.facts.depth, depth)
	isReported := l.depth > MaxNesting || below > MaxNesting
	if depth > MaxNesting && !isReported {
		n.Errorf("call, each and parallel stand %d deep here, past the limit of %d", depth, MaxNesting)
	}
}

func (l *loader) readCall(s *Step, body yamlfile.Node, scope expression.Names) {
	f := ownKeys(s, body)
	body.Require(f, "flow")
	s.Flow = l.findFlow(f["flow"])
	if s.Flow == nil {
		return
	}
	l.checkNesting(body, s.Flow.facts.depth)
	if f["with"].IsScalar() && expression.IsTemplate(f["with"].Text()) {
		f["with"].Errorf("list the inputs one by one, so that they can be checked")
		return
	}

	given := mapping{}
	for key, n := range f["with"].Pairs() {
		name := key.Text()
		input := s.Flow.Inputs.find(name)
		if input == nil {
			key.Errorf("flow %s has no input %q: %s", s.Flow.Name, name, suggest.Instead(name, s.Flow.Inputs.names()))
			continue
		}
		given[name] = l.inputArgument(input, n, scope)
	}
	for _, input := range s.Flow.Inputs {
		if given[input.Name] == nil && input.IsRequired() {
			body.Errorf("flow %s needs the input %q: give it under \"with\"", s.Flow.Name, input.Name)
		}
	}
	s.args = mapping{"flow": constant{s.Flow.Name}, "with": given}
}

func (l *loader) inputArgument(input *Input, n yamlfile.Node, scope expression.Names) argument {
	if input.Type == InputMinion {
		lintBareName(n)
	}
	arg := l.storedArgument(sinks.Key{}, n, scope)
	switch arg.(type) {
	case template:
		return arg
	case list:
		if input.Type == InputList && !isConstant(arg) {
			return arg
		}
	}
	return constant{input.read(n)}
}

func isConstant(arg argument) bool {
	switch arg := arg.(type) {
	case template:
		return false
	case list:
		return !slices.ContainsFunc(arg, func(item argument) bool { return !isConstant(item) })
	case mapping:
		for _, item := range arg {
			if !isConstant(item) {
				return false
			}
		}
	}
	return true
}

// storedArgument reads a value that a child run is given, or that it gives back.
func (l *loader) storedArgument(key sinks.Key, n yamlfile.Node, scope expression.Names) argument {
	l.isStored = true
	defer func() { l.isStored = false }()
	return l.typed(key, n, scope)
}

var notInPart = regexp.MustCompile(`\W`)

func (l *loader) readParallel(s *Step, body yamlfile.Node, scope expression.Names, earlier []*Step) {
	l.checkNesting(body, 0)
	if !body.IsMap() {
		body.Want("a mapping of names to lists of steps")
		return
	}
	for key, steps := range body.Pairs() {
		branch := Branch{Name: key.Text()}
		branch.Part = cmp.Or(notInPart.ReplaceAllString(branch.Name, "_"), "_")
		isAlike := func(other Branch) bool { return other.Part == branch.Part }
		if slices.ContainsFunc(s.Branches, isAlike) {
			key.Errorf("branch %q must differ from the others in a letter from a to z, or a digit", branch.Name)
		}
		if slices.Contains(stepKeys, branch.Name) && !steps.IsList() {
			key.Errorf("%q belongs to the step, so line it up with parallel", branch.Name)
			continue
		}
		branch.Body = l.nestedBody(s, branch.Part, steps, yamlfile.Node{}, scope, earlier)
		s.Branches = append(s.Branches, branch)
	}
	if s.Branches == nil {
		body.Want("at least one branch")
	}
}

func (l *loader) readEach(s *Step, body yamlfile.Node, scope expression.Names, earlier []*Step) {
	l.checkNesting(body, 0)
	f := ownKeys(s, body)
	body.Require(f, "steps")
	s.Each = &Each{}
	switch {
	case f["items"].Present() && f["tgt"].Present():
		f["tgt"].Errorf(`an each has "items" or "tgt", not both`)
	case f["tgt"].Present():
		s.Each.Targets = l.targets(s, body, f, scope)
	case !f["items"].Present():
		body.Errorf(`an each needs "items", or "tgt" for minions`)
	case f["tgt_type"].Present():
		f["tgt_type"].Errorf(`"tgt_type" goes with "tgt"`)
	}

	s.kind.Keys = eachValueKeys()
	l.isStored = true
	l.readKeys(s, body, f, scope, nil)
	l.isStored = false

	if f["between"].Present() {
		withWave := with(scope, "wave", "number", "items")
		s.Each.Between = l.nestedBody(s, "between", f["between"], yamlfile.Node{}, withWave, earlier)
		s.Each.Between.Binds = "wave"
	}
	item := itemName(f["as"])
	if s.Each.Targets != nil || item == "minion" {
		outer := l.minionItem
		defer func() { l.minionItem = outer }()
		l.minionItem = item
	}
	if item == "minion" {
		scope = with(scope, "grains")
	}
	s.Each.Item = l.nestedBody(s, "steps", f["steps"], f["on_failure"], with(scope, item), earlier)
	s.Each.Item.Binds = item
}

// targets returns the step that lists the minions of an each.
func (l *loader) targets(each *Step, body yamlfile.Node, f yamlfile.Fields, scope expression.Names) *Step {
	kind := l.targetsKind
	if kind.Name == "" {
		f["tgt"].Errorf("nothing here can list minions: use items")
	}
	l.warnIfUnavailable(f["tgt"], kind)
	s := &Step{ID: each.ID, Kind: KindTargets, kind: kind}
	l.readKeys(s, body, f, scope, nil)
	return s
}

// takenNames cannot name an item. minion can, so that steps take the item for their minion.
var takenNames = []string{
	"tag", "parts", "data", "payload", "events", "event", "job", "vars", "run", "steps", "inputs",
	"failure", "result", "next", "wave", "omit", "null", "nil", "true", "false",
}

func itemName(n yamlfile.Node) string {
	name := cmp.Or(n.Text(), "item")
	switch {
	case !identifier.MatchString(name):
		n.Want("a name of letters, digits and _")
	case slices.Contains(takenNames, name):
		n.Errorf("expressions know %q already: choose another name", name)
	}
	return name
}
