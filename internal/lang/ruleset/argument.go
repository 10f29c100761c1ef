package ruleset

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// An argument is a value in a step, ready to be filled in. Filling in happens
// after YAML is parsed, so no text can change a step's shape.
type argument interface {
	fill(*filler) (any, error)
}

type (
	constant struct{ value any }
	template struct{ *expression.Template }
	list     []argument
	mapping  map[string]argument
)

type filler struct {
	scope      expression.Scope
	secrets    map[string]string
	unresolved bool
}

func (c constant) fill(*filler) (any, error) { return asAuthored(c.value), nil }

// asAuthored turns the strings in v into Text that the rule's author wrote.
func asAuthored(v any) any {
	return value.Rewrite(v, func(leaf any) any {
		if s, ok := leaf.(string); ok {
			return sinks.Text{{Text: s}}
		}
		return leaf
	})
}

func (t template) fill(f *filler) (any, error) {
	v, err := t.Fill(f.scope, f.secrets)
	if errors.Is(err, ErrUnresolved) {
		f.unresolved = true
		return v, nil
	}
	return v, err
}

func (l list) fill(f *filler) (any, error) {
	out := make([]any, 0, len(l))
	for _, item := range l {
		v, err := item.fill(f)
		if err != nil {
			return nil, err
		}
		if v != expression.Omit {
			out = append(out, v)
		}
	}
	return out, nil
}

func (m mapping) fill(f *filler) (any, error) { return m.fillMap(f) }

func (m mapping) fillMap(f *filler) (map[string]any, error) {
	out := make(map[string]any, len(m))
	for _, key := range names(m) {
		v, err := m[key].fill(f)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if v != expression.Omit {
			out[key] = v
		}
	}
	return out, nil
}

// literal returns what is known of an argument at load: nil stands for an expression.
func literal(a argument) any {
	switch a := a.(type) {
	case constant:
		return a.value
	case list:
		out := make([]any, len(a))
		for i, item := range a {
			out[i] = literal(item)
		}
		return out
	case mapping:
		out := map[string]any{}
		for key, item := range a {
			out[key] = literal(item)
		}
		return out
	}
	return nil
}

func (l *loader) argument(n yamlfile.Node, scope expression.Names) argument {
	switch {
	case n.IsList():
		var items list
		for _, item := range n.Items() {
			items = append(items, l.argument(item, scope))
		}
		return items
	case n.IsMap():
		m := mapping{}
		for key, val := range n.Pairs() {
			if expression.IsTemplate(key.Text()) {
				key.Errorf("a key cannot be filled in: make the whole mapping one expression, as in ${{ {(minion): 1} }}")
			}
			m[key.Text()] = l.argument(val, scope)
		}
		return m
	case n.IsNull():
		return constant{}
	}
	secrets := names(l.opts.Secrets)
	if l.isStored {
		secrets = nil
	}
	t := l.template(n, scope, secrets) // plain text gets its warnings too
	if expression.IsTemplate(n.Text()) {
		return template{t}
	}
	return constant{n.Value()}
}

// typed reads the argument of key, and checks its type if that is known at load.
func (l *loader) typed(key sinks.Key, n yamlfile.Node, scope expression.Names) argument {
	fixed := isFixedScalar(n)
	switch {
	case n.IsNull() && key.Type != anyType:
		n.Want(describeType(key.Type))
		return constant{}
	case fixed && key.Type == sinks.Bool:
		return constant{n.Bool()}
	case fixed && takesScalarAsText(key):
		l.lintTemplate(n)
		n.RefuseOctal()
		if key.OneOf != nil {
			n.OneOf(key.OneOf...)
		}
		return constant{n.Text()} // as written: 1.10 is not 1.1
	}
	arg := l.argument(n, scope)
	if _, isTemplate := arg.(template); isTemplate {
		return arg // its type is known only once it is filled in
	}
	if _, err := conform(key, asAuthored(literal(arg))); err != nil {
		n.Errorf("%s: %v", key.Name, err)
	}
	return arg
}

// hasScalar reports whether n is one value, and not null.
func hasScalar(n yamlfile.Node) bool { return n.IsScalar() && !n.IsNull() }

// isFixedScalar reports whether n is one value with nothing to fill in.
func isFixedScalar(n yamlfile.Node) bool { return hasScalar(n) && !expression.IsTemplate(n.Text()) }

// defaultArgument returns nil for a default that needs a name which scope lacks.
func defaultArgument(v any, scope expression.Names) argument {
	text, isText := v.(string)
	if !isText || !expression.IsTemplate(text) {
		return constant{v}
	}
	t, err := expression.CompileTemplate(text, scope, nil)
	if err != nil {
		return nil
	}
	return template{t}
}
