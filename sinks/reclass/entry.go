package reclass

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

var (
	entryKeys = []string{"expression", "node_class", "node_param", "cluster_param"}
	valueKeys = []string{"value_template", "value"}

	knownOperator  = regexp.MustCompile(`__(equals|startswith)__`)
	anyOperator    = regexp.MustCompile(`__(\w+?)__`)
	paramReference = regexp.MustCompile(`\$\{_param:([^${}:]+)\}`)
)

func (l *loader) entry(p pair) (e entry) {
	if !p.value.isMap() && slices.Contains(entryKeys, p.name()) {
		l.found.Errorf(p.key.at, "%s is directly under class_mapping; put it, and what goes with it, under a name for the entry", p.name())
		return e
	}
	l.checkKeys(p, entryKeys)
	for _, expression := range l.texts(p.value.get("expression"), "expression") {
		if text := strings.TrimSpace(expression.scalar.text); text != "all" && text != "" {
			e.conditions = append(e.conditions, l.condition(expression.at, text))
		}
	}
	for _, field := range p.value.entries() {
		switch field.name() {
		case "node_class":
			e.classes = l.classes(field)
		case "node_param":
			e.nodeParams = l.paramList(field)
		case "cluster_param":
			e.clusterParams = l.paramList(field)
		}
	}
	return e
}

// checkKeys only warns of stray keys, because the formula ignores them and
// working models have them.
func (l *loader) checkKeys(p pair, known []string) {
	if !p.value.isMap() && !p.value.isNull() {
		l.found.Errorf(p.value.at, "%s must be a map with keys among %s", p.name(), strings.Join(known, ", "))
	}
	for _, field := range p.value.entries() {
		if slices.Contains(known, field.name()) {
			continue
		}
		var effect string
		if slices.Contains(known, "expression") && p.value.get("expression") == nil {
			effect = "; with no expression, the entry applies to every node"
		}
		l.found.Warnf(field.key.at, "%q in %s is ignored: the keys are %s%s", field.name(), p.name(), strings.Join(known, ", "), effect)
	}
}

// texts reads one scalar, or a list of them.
func (l *loader) texts(t *tree, what string) (texts []*tree) {
	if t.isNull() {
		return nil
	}
	items := []*tree{t}
	if t.kind == yaml.SequenceNode {
		items = t.items
	}
	for _, item := range items {
		if item.isScalar() {
			texts = append(texts, item)
		} else {
			l.found.Errorf(item.at, "%s must be text, or a list of texts", what)
		}
	}
	return texts
}

// condition splits an expression before it is filled in, so data cannot choose
// the operator.
func (l *loader) condition(at diagnostic.Pos, text string) condition {
	// The formula sees an expression after reclass has resolved its references.
	text = l.resolve(text)
	if referenceStart.MatchString(text) {
		l.found.Warnf(at, "the entry never applies, as the reference in %q is not among the parameters._param of the class mapping's files; list the file that sets it, or write the value", text)
		return condition{compare: func(_, _ string) bool { return false }}
	}
	masked := placeSyntax.ReplaceAllStringFunc(text, func(place string) string { return strings.Repeat(" ", len(place)) })
	if m := knownOperator.FindStringSubmatchIndex(masked); m != nil {
		return condition{l.template(at, text[:m[0]]), l.template(at, text[m[1]:]), operators[text[m[2]:m[3]]]}
	}
	if m := anyOperator.FindStringSubmatch(masked); m != nil {
		l.found.Errorf(at, "unknown operator %q; use equals or startswith", m[1])
	} else {
		l.found.Errorf(at, "expression %q must be all, A__equals__B or A__startswith__B", text)
	}
	return condition{}
}

// resolve replaces the ${_param:name} references that the mapping's files define.
func (l *loader) resolve(text string) string {
	const maxChain, maxLength = 16, 4096 // a parameter may refer to itself
	for i := 0; i < maxChain && len(text) < maxLength; i++ {
		text = paramReference.ReplaceAllStringFunc(text, func(ref string) string {
			if v := l.params.get(paramReference.FindStringSubmatch(ref)[1]); v.isScalar() {
				return v.scalar.text
			}
			return ref
		})
	}
	return text
}

func (l *loader) template(at diagnostic.Pos, text string) template {
	t := newTemplate(at, text)
	if key := t.placeInReference(); key != "" {
		l.found.Errorf(at, "<<%s>> is inside a reclass reference, so a node could choose which parameter it reads; write an entry for each value", key)
	}
	if rest := placeSyntax.ReplaceAllString(text, ""); strings.Contains(rest, "<<") || strings.Contains(rest, ">>") {
		l.found.Warnf(at, "%q has a << or >> that is not part of a <<key>>, and stays as it is", text)
	}
	return t
}

func (l *loader) classes(p pair) (classes []template) {
	l.checkKeys(p, valueKeys)
	for _, key := range valueKeys {
		for _, item := range l.texts(p.value.get(key), "node_class."+key) {
			name := item.scalar.text
			switch hasPlace := placeSyntax.MatchString(name); {
			case name == "":
				l.found.Errorf(item.at, "a class name is empty")
			case hasPlace && key == "value":
				l.found.Errorf(item.at, "class %q is under value, which is not filled in; move it to value_template", name)
			case !hasPlace && !l.hasClass(name):
				l.found.Warnf(item.at, "class %s has no file under classes/", name)
			}
			classes = append(classes, l.template(item.at, name))
		}
	}
	return classes
}

func (l *loader) paramList(list pair) (params []param) {
	if !list.value.isMap() && !list.value.isNull() {
		l.found.Errorf(list.value.at, "%s must be a map of parameter names, each with a value or a value_template", list.name())
	}
	for _, p := range list.value.entries() {
		l.checkKeys(p, valueKeys)
		fixed, text := p.value.get("value"), p.value.get("value_template")
		switch {
		case !fixed.isNull():
			if !text.isNull() {
				l.found.Warnf(text.at, "value_template is ignored, as %s has a value too", p.name())
			} else if placeSyntax.MatchString(fixed.String()) {
				l.found.Warnf(fixed.at, "<<key>> is not filled in under value; use value_template")
			}
			params = append(params, param{pair: pair{p.key, fixed}})
		case text.isScalar():
			params = append(params, param{pair{key: p.key}, l.template(text.at, text.scalar.text)})
		case !text.isNull():
			l.found.Errorf(text.at, "value_template of %s must be text; a list or a map goes under value", p.name())
		case p.value.isMap() || p.value.isNull():
			l.found.Warnf(p.key.at, "%s is ignored, as it has no value or value_template", p.name())
		}
	}
	return params
}
