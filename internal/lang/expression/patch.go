package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// Names that the patches bring in. Users cannot write them: checkNames goes first.
const (
	nameGet        = "$get"
	nameCondition  = "$condition"
	nameTick       = "$tick"
	nameNow        = "$now"
	nameInZone     = "$inZone"
	nameZonedStamp = "$zonedStamp"
	nameTextKeys   = "$textKeys"
)

var predicates = []string{"all", "any", "none", "one", "filter", "count", "find", "findIndex", "findLast", "findLastIndex"}

var (
	connectives = []string{"and", "&&", "or", "||"}
	comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in"}
)

// patcher makes access nil-safe and a nil condition false, counts the turns of
// loops, and puts now() on the reactor's clock.
type patcher struct{}

func (patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method {
			ast.Patch(node, call(nameGet, n.Node, n.Property))
		}
	case *ast.SliceNode:
		n.Optional = true
		ast.Patch(node, &ast.ChainNode{Node: n})
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			n.Node = call(nameCondition, n.Node)
		}
	case *ast.BinaryNode:
		patchOperand(&n.Left, n.Operator)
		patchOperand(&n.Right, n.Operator)
	case *ast.ConditionalNode:
		n.Cond = call(nameCondition, n.Cond)
	case *ast.VariableDeclaratorNode:
		n.Value = call(nameTick, n.Value)
	case *ast.BuiltinNode:
		patchBuiltin(node, n)
	}
}

func patchOperand(side *ast.Node, operator string) {
	switch {
	case slices.Contains(connectives, operator):
		*side = call(nameCondition, *side)
	case slices.Contains(comparisons, operator):
		*side = asNumber(*side)
	}
	id, isName := (*side).(*ast.IdentifierNode)
	testsEquality := operator == "==" || operator == "!="
	if testsEquality && isName && id.Value == "null" {
		ast.Patch(side, &ast.NilNode{}) // in a comparison, null can only mean nil
	}
}

func patchBuiltin(node *ast.Node, n *ast.BuiltinNode) {
	switch {
	case n.Name == "now" && len(n.Arguments) <= 1:
		ast.Patch(node, clockReading(n))
	case n.Name == "date" && len(n.Arguments) == 1:
		n.Arguments[0] = call(nameZonedStamp, n.Arguments[0])
	case n.Name == "toJSON" && len(n.Arguments) == 1:
		n.Arguments[0] = call(nameTextKeys, n.Arguments[0])
	}
	for _, arg := range n.Arguments {
		if body, ok := arg.(*ast.PredicateNode); ok {
			body.Node = call(nameTick, body.Node)
			if slices.Contains(predicates, n.Name) {
				body.Node = call(nameCondition, body.Node)
			}
		}
	}
}

func call(name string, args ...ast.Node) ast.Node {
	node := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
	node.SetLocation(args[0].Location())
	return node
}
