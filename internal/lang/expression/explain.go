package expression

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// maxQuoted is the longest value that an explanation quotes, in bytes of JSON.
const maxQuoted = 100

// An Explainer says what a condition's value comes of. It evaluates the condition's
// parts one by one, and so is for people's questions, not for each event.
type Explainer struct {
	expr *Expr // nil if this part cannot stand alone
	// sides are those of an and, or else of an or. A part without sides has fields.
	sides  []*Explainer
	isAnd  bool
	fields []*field
}

// Explainer takes the expression apart, once.
func (e *Expr) Explainer() *Explainer { return e.explainer() }

func (e *Expr) takeApart() *Explainer {
	names := Names{"data": nil, "payload": nil}
	for name := range e.uses {
		names[name] = nil
	}
	return newExplainer(e.tree, names)
}

func newExplainer(node ast.Node, names Names) *Explainer {
	x := &Explainer{expr: compileOrNil(node.String(), names)}
	binary, isBinary := node.(*ast.BinaryNode)
	if !isBinary || !slices.Contains(connectives, binary.Operator) {
		x.fields = fieldsIn(node, names)
		return x
	}
	x.isAnd = binary.Operator == "and" || binary.Operator == "&&"
	x.sides = []*Explainer{newExplainer(binary.Left, names), newExplainer(binary.Right, names)}
	return x
}

func compileOrNil(source string, names Names) *Expr {
	part, _ := Compile(source, names) // a name that let has bound is unknown here
	return part
}

// is reports whether the part can be evaluated, and is then as wanted.
func (x *Explainer) is(want bool, scope Scope) bool {
	if x.expr == nil {
		return false
	}
	holds, err := x.expr.Holds(scope)
	return err == nil && holds == want
}

// WhyFalse returns a line for each part that makes a false condition so, with the
// fields that the part reads. It quotes no masked value.
func (x *Explainer) WhyFalse(scope MaskingScope) []string {
	var lines []string
	for _, part := range x.falseParts(scope) {
		var facts []string
		for _, f := range part.fields {
			if fact := f.describe(scope); fact != "" && !slices.Contains(facts, fact) {
				facts = append(facts, fact)
			}
		}
		switch {
		case part == x:
			lines = facts
		case facts == nil:
			lines = append(lines, part.expr.Source+" is false")
		default:
			lines = append(lines, part.expr.Source+" is false: "+strings.Join(facts, "; "))
		}
	}
	return lines
}

// falseParts stops at the first false side of an and, as evaluation does.
func (x *Explainer) falseParts(scope Scope) []*Explainer {
	if x.sides == nil {
		return []*Explainer{x}
	}
	var parts []*Explainer
	for _, side := range x.sides {
		if !side.is(false, scope) {
			continue
		}
		parts = append(parts, side.falseParts(scope)...)
		if x.isAnd {
			break
		}
	}
	return parts
}

// HiddenFields is for data that is a copy of masked data. It returns the fields that
// hold mask.Hidden and may decide the value, which the original need not share.
func (x *Explainer) HiddenFields(scope Scope) []string {
	var hidden []string
	for _, f := range x.fields {
		if v, err := f.expr.Eval(scope); err == nil && holdsHidden(v) {
			hidden = append(hidden, f.expr.Source)
		}
	}
	for _, side := range x.sides {
		hidden = append(hidden, side.HiddenFields(scope)...)
		if hidden == nil && side.is(!x.isAnd, scope) {
			return nil // evaluation ends here, whatever is masked
		}
	}
	slices.Sort(hidden)
	return slices.Compact(hidden)
}

// IsField reports whether the expression only names a field.
func (x *Explainer) IsField() bool {
	return x.expr != nil && len(x.fields) == 1 && x.fields[0].expr.Source == x.expr.Source
}

func holdsHidden(v any) (found bool) {
	value.Rewrite(v, value.OnStrings(func(text string) string {
		found = found || strings.Contains(text, mask.Hidden)
		return text
	}))
	return found
}

// A field is a name, or a fixed key or index of another field.
type field struct {
	expr   *Expr
	parent *field
	key    string // empty for a name or an index
	// twin is the same field under data in place of payload, or the other way round.
	twin *Expr
}

// fieldsIn returns the longest fields that node reads, in the order in which they are written.
func fieldsIn(node ast.Node, names Names) []*field {
	var found []*field
	byNode := map[ast.Node]*field{}
	ast.Find(node, func(inner ast.Node) bool { // it sees the parts of a node before the node
		f := newField(inner, byNode, names)
		if f == nil {
			return false
		}
		byNode[inner] = f
		found = append(slices.DeleteFunc(found, func(other *field) bool { return other == f.parent || other == f }), f)
		return false
	})
	return found
}

// newField returns nil if node is no field. known has those of its parts that are.
func newField(node ast.Node, known map[ast.Node]*field, names Names) *field {
	f := &field{}
	switch n := node.(type) {
	case *ast.ChainNode:
		return known[n.Node]
	case *ast.IdentifierNode:
		_, isName := names[n.Value]
		if _, isConstant := constants[n.Value]; !isName || isConstant {
			return nil
		}
	case *ast.MemberNode:
		_, isIndex := n.Property.(*ast.IntegerNode)
		key, isKey := n.Property.(*ast.StringNode)
		f.parent = known[n.Node]
		if f.parent == nil || n.Method || !isIndex && !isKey {
			return nil
		}
		if isKey {
			f.key = key.Value
		}
	default:
		return nil
	}
	source := node.String()
	f.expr = compileOrNil(source, names)
	if f.expr == nil {
		return nil
	}
	if rest, isData := strings.CutPrefix(source, "data."); isData {
		f.twin = compileOrNil("payload."+rest, names)
	} else if rest, isPayload := strings.CutPrefix(source, "payload."); isPayload {
		f.twin = compileOrNil("data."+rest, names)
	}
	return f
}

// describe says what the field holds. It returns "" if that would say little.
func (f *field) describe(scope MaskingScope) string {
	plain, err := f.expr.Eval(scope)
	if err != nil {
		return ""
	}
	if plain == nil {
		return f.describeNil(scope.Masked())
	}
	quoted, err := value.Encode(plain)
	if _, isText := plain.(string); !isText && (err != nil || len(quoted) > maxQuoted) {
		return ""
	}
	shown, err := f.expr.Eval(scope.Masked())
	switch {
	case err != nil || !reflect.DeepEqual(plain, shown):
		return f.expr.Source + " is masked"
	case len(quoted) > maxQuoted:
		return ""
	}
	return f.expr.Source + " is " + string(quoted)
}

// describeNil names the first key on the way to the field that is not there.
func (f *field) describeNil(shown Scope) string {
	if f.twin != nil {
		if v, _ := f.twin.Eval(shown); v != nil {
			return fmt.Sprintf("%s is missing, but there is %s", f.expr.Source, f.twin.Source)
		}
	}
	if f.parent == nil {
		return f.expr.Source + " is nil"
	}
	above, _ := f.parent.expr.Eval(shown) // the field itself could be evaluated
	if above == nil {
		return f.parent.describeNil(shown)
	}
	siblings, _ := above.(map[string]any)
	if _, isThere := siblings[f.key]; isThere {
		return f.expr.Source + " is null"
	}
	for _, sibling := range slices.Sorted(maps.Keys(siblings)) {
		if suggest.IsTypo(f.key, sibling) || suggest.IsTypo(sibling, f.key) {
			return fmt.Sprintf("%s is missing, but %s has %q", f.expr.Source, f.parent.expr.Source, sibling)
		}
	}
	return f.expr.Source + " is missing"
}
