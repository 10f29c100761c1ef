package ruleset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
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

func (c constant) fill(*filler) (any, error) {
	return value.Rewrite(c.value, func(leaf any) any {
		if s, ok := leaf.(string); ok {
			return sinks.Text{{Text: s}}
		}
		return leaf
	}), nil
}

func (t template) fill(f *filler) (any, error) {
	v, err := t.Fill(f.scope, f.secrets)
	if errors.Is(err, ErrUnresolved) {
		f.unresolved, err = true, nil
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
	if t := l.template(n, scope, names(l.opts.Secrets)); expression.IsTemplate(n.Text()) {
		return template{t}
	}
	return constant{n.Value()}
}

// typed reads the argument of key, and checks its type if that is known at load.
func (l *loader) typed(key sinks.Key, n yamlfile.Node, scope expression.Names) argument {
	switch plain := n.IsScalar() && !n.IsNull() && !expression.IsTemplate(n.Text()); {
	case n.IsNull() && key.Type != 0:
		n.Want(describeType(key.Type))
		return constant{}
	case plain && key.Type == sinks.Bool:
		return constant{n.Bool()}
	case plain && key.Type&sinks.String != 0 && key.Type&(sinks.Int|sinks.Bool) == 0:
		l.template(n, scope, nil) // for its warnings
		n.RefuseOctal()
		if key.OneOf != nil {
			n.OneOf(key.OneOf...)
		}
		return constant{n.Text()} // as written: 1.10 is not 1.1
	}
	a := l.argument(n, scope)
	if _, later := a.(template); !later {
		v, _ := constant{literal(a)}.fill(nil)
		if _, err := conform(key, v); err != nil {
			n.Errorf("%s: %v", key.Name, err)
		}
	}
	return a
}

func defaultArgument(v any, scope expression.Names) argument {
	if text, ok := v.(string); ok && expression.IsTemplate(text) {
		if t, err := expression.CompileTemplate(text, scope, nil); err == nil {
			return template{t}
		}
	}
	return constant{v}
}

// conform checks a filled-in value against its key's type, converting where no meaning is lost.
func conform(key sinks.Key, v any) (any, error) {
	allows := func(t sinks.Type) bool { return key.Type == 0 || key.Type&t != 0 }
	switch v := v.(type) {
	case nil:
		if key.Type == 0 {
			return nil, nil
		}
	case []any:
		if allows(sinks.List) {
			return v, nil
		}
	case map[string]any:
		if allows(sinks.Map) {
			return v, nil
		}
	case sinks.Text:
		return conformText(key, v)
	default:
		_, isBool := v.(bool)
		_, isInt := v.(int)
		if key.Type == 0 || isBool && allows(sinks.Bool) || isInt && allows(sinks.Int) {
			return v, nil
		}
		return conformText(key, sinks.Text{{Text: expression.AsText(v), Filled: true}})
	}
	if key.Type == sinks.String && v != nil {
		return conformText(key, sinks.Text{{Text: expression.AsText(v), Filled: true}})
	}
	return nil, fmt.Errorf("want %s, not %s", describeType(key.Type), expression.Describe(v))
}

func conformText(key sinks.Key, t sinks.Text) (any, error) {
	s := t.String()
	n, notInt := strconv.Atoi(s)
	switch {
	case key.OneOf != nil && !slices.Contains(key.OneOf, s):
		return nil, fmt.Errorf("unknown value %q: %s", s, suggest.Instead(s, key.OneOf))
	case key.Type == 0 || key.Type&(sinks.String|sinks.StepID) != 0:
		return t, nil
	case key.Type&sinks.Duration != 0:
		_, err := duration.Parse(s)
		return t, err
	case key.Type&sinks.Int != 0 && notInt == nil:
		return n, nil
	}
	return nil, fmt.Errorf("want %s, not %q", describeType(key.Type), s)
}

func describeType(t sinks.Type) string {
	var words []string
	for i, word := range []string{"text", "true or false", "a whole number", "a duration", "a list", "a mapping", "a step's id"} {
		if t&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, " or ")
}
