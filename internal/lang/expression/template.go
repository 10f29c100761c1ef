package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const opening, closing = "${{", "}}"

// A Template is text with expressions in it.
type Template struct{ parts []part }

type part struct {
	text   string // as written
	expr   *Expr
	secret string // the name of one
	// trusted marks a value that the rule's author controls, which is not escaped.
	trusted bool
}

// The config's vars and a run's URL cannot hold a sender's text.
var trustedPath = regexp.MustCompile(`^(vars(\.\w+)+|run\.url)$`)

// IsTemplate reports whether text holds an expression.
func IsTemplate(text string) bool { return strings.Contains(text, opening) }

// Unwrap returns the expression of a text that is just one ${{ }}, and its
// offset, or else the text itself.
func Unwrap(text string) (source string, offset int) {
	before, after, found := strings.Cut(text, opening)
	end := closingAt(after)
	if !found || end < 0 {
		return text, 0
	}
	around := before + after[end+len(closing):]
	if strings.TrimSpace(around) != "" {
		return text, 0
	}
	return after[:end], utf8.RuneCountInString(before) + len(opening)
}

// CompileTemplate checks and compiles text. If secrets is nil, secret() is
// refused. Its errors are of type *Error.
func CompileTemplate(text string, names Names, secrets []string) (*Template, error) {
	t := &Template{}
	for rest := text; rest != ""; {
		literal, after, found := strings.Cut(rest, opening)
		if literal != "" {
			t.parts = append(t.parts, part{text: literal})
		}
		if !found {
			break
		}
		offset := utf8.RuneCountInString(text[:len(text)-len(after)])
		end := closingAt(after)
		if end < 0 {
			return nil, &Error{Offset: offset - len(opening), Message: "${{ is not closed by }}"}
		}
		p, err := compilePart(after[:end], names, secrets)
		if at, ok := errors.AsType[*Error](err); ok {
			at.Offset += offset
			return nil, at
		}
		p.text = Enclose(MaskSource(after[:end]))
		t.parts = append(t.parts, p)
		rest = after[end+len(closing):]
	}
	return t, nil
}

// closingAt finds the }} that is neither in a string nor the end of a map.
func closingAt(s string) int {
	depth := 0
	var quote byte
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0:
			if c == '\\' && quote != '`' {
				i++
			} else if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(s[i:], closing):
			return i
		}
	}
	return -1
}

func compilePart(source string, names Names, secrets []string) (part, error) {
	p := part{trusted: trustedPath.MatchString(strings.TrimSpace(source))}
	name, arg := wholeCall(source)
	switch {
	case name == "raw":
		return compileRaw(arg, names)
	case name == "secret" && secrets != nil:
		literal, ok := arg.(*ast.StringNode)
		if !ok {
			return p, mistake(arg, `secret() takes a name in quotes, as in secret("netbox")`)
		}
		if !slices.Contains(secrets, literal.Value) {
			err := mistake(arg, "the config has no secret %q: %s", literal.Value, suggest.Instead(literal.Value, secrets))
			err.BlamesConfig = true
			return p, err
		}
		p.secret = literal.Value
		return p, nil
	}
	var err error
	p.expr, err = Compile(source, names)
	return p, err
}

// compileRaw compiles the argument of raw().
func compileRaw(arg ast.Node, names Names) (part, error) {
	// The names are checked in arg itself, whose positions are those of the text as written.
	if _, err := checkNames(arg, names); err != nil {
		return part{}, err
	}
	e, err := Compile(arg.String(), names)
	return part{expr: e, trusted: true}, err
}

func wholeCall(source string) (name string, arg ast.Node) {
	if tree, err := parser.Parse(source); err == nil {
		if call, ok := tree.Node.(*ast.CallNode); ok && len(call.Arguments) == 1 {
			return call.Callee.String(), call.Arguments[0]
		}
	}
	return "", nil
}

// ErrNil reports an expression in a template that has nothing to fill in.
var ErrNil = errors.New("is nil")

// Fill evaluates the template. One that is a single expression keeps that
// value's type, and may give Omit. Every string in the result is a sinks.Text.
//
// What is unresolved stays as written, and the result comes with ErrUnresolved.
func (t *Template) Fill(scope Scope, secrets map[string]string) (any, error) {
	text := sinks.Text{}
	var unresolved error
	size := 0
	for _, p := range t.parts {
		v, filled, err := p.eval(scope, secrets)
		switch {
		case errors.Is(err, ErrUnresolved):
			v = p.text
			filled = false
			unresolved = err
		case err != nil:
			return nil, err
		case v == nil:
			return nil, fmt.Errorf(`%s %w: give a default with ?? "text", or leave the key out with ?? omit`, p.text, ErrNil)
		case len(t.parts) == 1 && keepsItsType(v):
			return mark(v, filled), nil
		}
		span := sinks.Span{Text: AsText(v), Filled: filled}
		size += len(span.Text)
		if size > maxOutput {
			return nil, fmt.Errorf("%s: %w", p.text, errTooLong)
		}
		text = append(text, span)
	}
	return text, unresolved
}

// keepsItsType reports whether v, as the whole of a template, does not become text.
func keepsItsType(v any) bool { return Describe(v) != "text" || v == Omit || v == Null }

// Uses reports whether one of the template's expressions refers to name.
func (t *Template) Uses(name string) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.expr != nil && p.expr.Uses(name) })
}

// Sketch returns the text as it is known without an event: a plain word stands
// for each expression, and is marked as Fill would mark its value.
func (t *Template) Sketch(secrets map[string]string) sinks.Text {
	var text sinks.Text
	for _, p := range t.parts {
		span := sinks.Span{Text: p.text}
		switch {
		case p.secret != "":
			span = sinks.Span{Text: "x", Filled: !isURL(secrets[p.secret])}
		case p.expr != nil:
			span = sinks.Span{Text: "x", Filled: !p.trusted}
		}
		text = append(text, span)
	}
	return text
}

func isURL(s string) bool { return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://") }

func (p part) eval(scope Scope, secrets map[string]string) (v any, filled bool, err error) {
	switch {
	case p.secret != "":
		// A secret is escaped like any text, unless it is a whole URL.
		s := secrets[p.secret]
		return s, !isURL(s), nil
	case p.expr != nil:
		v, err = p.expr.Eval(scope)
		if err == nil {
			err = p.expr.trace(scope, v)
		}
		return v, !p.trusted, err
	}
	return p.text, false, nil
}

// mark turns the strings in v into Text, and resolves the markers below its top.
func mark(v any, filled bool) any {
	switch v := v.(type) {
	case string:
		return sinks.Text{{Text: v, Filled: filled}}
	case []any:
		list := []any{}
		for _, item := range v {
			if item != Omit {
				list = append(list, mark(item, filled))
			}
		}
		return list
	case map[string]any:
		m := map[string]any{}
		for k, item := range v {
			if item != Omit {
				m[k] = mark(item, filled)
			}
		}
		return m
	}
	if v == Null {
		return nil
	}
	return v
}

// AsText returns how v reads inside text: lists and mappings as JSON.
func AsText(v any) string {
	if v == Omit {
		return ""
	}
	if s, ok := Flatten(v).(string); ok {
		return s
	}
	text, _ := value.Encode(Flatten(mark(v, false))) // event data always encodes
	return string(text)
}

// Flatten joins every Text in v into a string.
func Flatten(v any) any {
	return value.Rewrite(v, func(leaf any) any {
		if t, ok := leaf.(sinks.Text); ok {
			return t.String()
		}
		return leaf
	})
}
