package expression

import (
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// AnyKey stands in a Path for an index, or for a key that is worked out.
const AnyKey = "*"

// A Path is a name, and the keys that lead on from it.
type Path []string

// An Operand is a part of an expression, as far as it is known without an event.
type Operand struct {
	Source string
	Path   Path   // nil if the value is worked out
	Type   string // in the words of Describe; empty if it depends on the event
}

// A Comparison holds a value against fixed text, with ==, != or in.
type Comparison struct {
	Path Path
	Text string
}

// An Outline has the parts of an expression in which mistakes can be seen before it runs.
type Outline struct {
	Whole Operand
	// Conditions are the parts that must be true or false, such as the two sides of an and.
	Conditions  []Operand
	Comparisons []Comparison
	// Summarized has the statuses that are written into calls of summary().
	Summarized []string
}

// Inspect returns the outline of source. It is empty if source cannot be parsed.
func Inspect(source string) Outline {
	tree, err := parser.Parse(source)
	if err != nil {
		return Outline{}
	}
	loops := &loopFinder{lists: map[ast.Node]ast.Node{}}
	ast.Walk(&tree.Node, loops)
	in := &inspector{loopFinder: loops}
	ast.Walk(&tree.Node, in)
	in.Whole = in.operand(tree.Node)
	return in.Outline
}

// A loopFinder learns what the names that an expression makes for itself stand for.
type loopFinder struct {
	lists map[ast.Node]ast.Node // for each #, the list that it goes through
	bound []string              // by let
}

func (f *loopFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		f.bound = append(f.bound, n.Name)
	case *ast.BuiltinNode:
		body := loopBody(n)
		if body == nil {
			return
		}
		// Inner loops are visited first, and so have claimed their own.
		ast.Find(body, func(inner ast.Node) bool {
			if item, ok := inner.(*ast.PointerNode); ok && item.Name == "" && f.lists[item] == nil {
				f.lists[item] = n.Arguments[0]
			}
			return false
		})
	}
}

func loopBody(n *ast.BuiltinNode) ast.Node {
	for _, arg := range n.Arguments {
		if body, ok := arg.(*ast.PredicateNode); ok {
			return body.Node
		}
	}
	return nil
}

func (f *loopFinder) path(node ast.Node) Path {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(f.bound, n.Value) {
			return Path{n.Value}
		}
	case *ast.ChainNode:
		return f.path(n.Node)
	case *ast.MemberNode:
		return f.pathBelow(n.Node, memberName(n))
	case *ast.PointerNode:
		return f.pathBelow(f.lists[n], AnyKey)
	case *ast.BuiltinNode:
		// The items of these are those of their argument.
		if (n.Name == "values" || n.Name == "filter") && len(n.Arguments) > 0 {
			return f.path(n.Arguments[0])
		}
	}
	return nil
}

func (f *loopFinder) pathBelow(parent ast.Node, key string) Path {
	path := f.path(parent)
	if path == nil {
		return nil
	}
	return append(path, key)
}

func memberName(n *ast.MemberNode) string {
	if name, ok := n.Property.(*ast.StringNode); ok {
		return name.Value
	}
	return AnyKey
}

type inspector struct {
	*loopFinder
	Outline
}

func (in *inspector) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			in.condition(n.Node)
		}
	case *ast.ConditionalNode:
		in.condition(n.Cond)
	case *ast.BuiltinNode:
		if body := loopBody(n); body != nil && slices.Contains(predicates, n.Name) {
			in.condition(body)
		}
	case *ast.CallNode:
		if n.Callee.String() == "summary" && len(n.Arguments) == 2 {
			in.Summarized = append(in.Summarized, fixedTexts(n.Arguments[1])...)
		}
	case *ast.BinaryNode:
		in.binary(n)
	}
}

func (in *inspector) binary(n *ast.BinaryNode) {
	switch {
	case slices.Contains(connectives, n.Operator):
		in.condition(n.Left)
		in.condition(n.Right)
	case n.Operator == "==" || n.Operator == "!=":
		in.comparison(n.Left, n.Right)
		in.comparison(n.Right, n.Left)
	case n.Operator == "in":
		in.comparison(n.Left, n.Right)
	}
}

func (in *inspector) condition(node ast.Node) {
	in.Conditions = append(in.Conditions, in.operand(node))
}

func (in *inspector) comparison(subject, other ast.Node) {
	path := in.path(subject)
	if path == nil {
		return
	}
	for _, text := range fixedTexts(other) {
		in.Comparisons = append(in.Comparisons, Comparison{Path: path, Text: text})
	}
}

func (in *inspector) operand(node ast.Node) Operand {
	return Operand{Source: node.String(), Path: in.path(node), Type: staticType(node)}
}

// fixedTexts returns the text that node is, or those that it lists.
func fixedTexts(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.StringNode:
		return []string{n.Value}
	case *ast.ArrayNode:
		var texts []string
		for _, item := range n.Nodes {
			texts = append(texts, fixedTexts(item)...)
		}
		return texts
	}
	return nil
}

// staticType names the type that node has whatever its names stand for, or gives "".
func staticType(node ast.Node) string {
	switch n := node.(type) {
	case *ast.BinaryNode:
		if n.Operator == "??" {
			return "" // expr goes by the default alone
		}
		if slices.Contains(connectives, n.Operator) {
			return Describe(true) // so a long chain of them is not compiled once for each link
		}
	case *ast.ConditionalNode:
		return "" // one branch may be of any type
	}
	options := append([]expr.Option{expr.AllowUndefinedVariables(), expr.Optimize(false)}, functions...)
	program, err := expr.Compile(node.String(), options...)
	if err != nil {
		return ""
	}
	t := program.Node().Type()
	switch {
	case t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[time.Duration]():
		return "a time"
	case t.Kind() == reflect.Interface || t.Kind() == reflect.Pointer:
		return ""
	}
	return Describe(plain(reflect.Zero(t).Interface()))
}
