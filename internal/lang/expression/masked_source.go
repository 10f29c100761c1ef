package expression

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/natron/natron/internal/mask"
)

// MaskSource hides the credentials that are written in an expression: the literals
// that it compares with one, or gives in place of one. All else stays as it is.
func MaskSource(source string) string { return maskSource(source, func(literals, ast.Node) {}) }

// MaskCredential is MaskSource for an expression whose value is a credential.
func MaskCredential(source string) string { return maskSource(source, literals.hide) }

func maskSource(source string, atRoot func(literals, ast.Node)) string {
	tree, err := parser.Parse(source)
	if err != nil {
		return mask.Text(source)
	}
	found := literals{}
	ast.Walk(&tree.Node, found)
	atRoot(found, tree.Node)

	text := []rune(source)
	lastFirst := func(a, b file.Location) int { return b.From - a.From }
	for _, at := range slices.SortedFunc(maps.Keys(found), lastFirst) {
		text = slices.Replace(text, at.From, at.To, []rune(strconv.Quote(found[at]))...)
	}
	return string(text)
}

// literals has the text to show in place of each that holds a credential.
type literals map[file.Location]string

var valueOperators = []string{"==", "!=", "??", "startsWith", "endsWith", "contains", "matches"}

// Visit sees the parts of a node before the node.
func (l literals) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.StringNode:
		if masked := mask.Text(n.Value); masked != n.Value {
			l[n.Location()] = masked
		}
	case *ast.PairNode:
		if key, isLiteral := n.Key.(*ast.StringNode); isLiteral && mask.IsSensitive(key.Value) {
			l.hide(n.Value)
		}
	case *ast.VariableDeclaratorNode:
		if mask.IsSensitive(n.Name) {
			l.hide(n.Value)
		}
	case *ast.BinaryNode:
		compares := slices.Contains(valueOperators, n.Operator)
		if (compares || n.Operator == "in") && readsCredential(n.Left) {
			l.hide(n.Right)
		}
		if compares && readsCredential(n.Right) {
			l.hide(n.Left)
		}
	}
}

// hide takes the literals that may be, or be a part of, the value of node.
func (l literals) hide(node ast.Node) {
	switch n := node.(type) {
	case *ast.StringNode:
		if !mask.IsFiller(n.Value) {
			l[n.Location()] = mask.Hidden
		}
	case *ast.IntegerNode:
		if n.Value > 1 {
			l[n.Location()] = mask.Hidden
		}
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			l.hide(item)
		}
	case *ast.BinaryNode:
		if n.Operator == "+" || n.Operator == "??" {
			l.hide(n.Left)
			l.hide(n.Right)
		}
	case *ast.ConditionalNode:
		l.hide(n.Exp1)
		l.hide(n.Exp2)
	case *ast.BuiltinNode:
		if len(n.Arguments) == 1 {
			l.hide(n.Arguments[0])
		}
	}
}

// readsCredential reports whether the value of node comes from under a sensitive name.
func readsCredential(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return mask.IsSensitive(n.Value)
	case *ast.ChainNode:
		return readsCredential(n.Node)
	case *ast.SliceNode:
		return readsCredential(n.Node)
	case *ast.MemberNode:
		key, isLiteral := n.Property.(*ast.StringNode)
		isStepID := n.Node.String() == "steps"
		return isLiteral && !isStepID && mask.IsSensitive(key.Value) || readsCredential(n.Node)
	case *ast.BuiltinNode:
		return !slices.Contains([]string{"len", "type", "count"}, n.Name) && len(n.Arguments) > 0 && readsCredential(n.Arguments[0])
	case *ast.BinaryNode:
		return (n.Operator == "+" || n.Operator == "??") && (readsCredential(n.Left) || readsCredential(n.Right))
	}
	return false
}

// ReplaceExpressions returns a template with what replace gives for the source of
// each expression, in place of that and its ${{ }}.
func ReplaceExpressions(text string, replace func(source string) string) string {
	var out strings.Builder
	for {
		literal, after, isFound := strings.Cut(text, opening)
		end := closingAt(after)
		if !isFound || end < 0 {
			return out.String() + text
		}
		out.WriteString(literal + replace(after[:end]))
		text = after[end+len(closing):]
	}
}

// Enclose returns an expression as it stands in a template.
func Enclose(source string) string { return opening + source + closing }
