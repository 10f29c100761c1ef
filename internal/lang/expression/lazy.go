package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// lazyNames are the names whose values may hold a value.Lazy.
var lazyNames = []string{"steps", "result", "job", "next", "event", "events"}

func mayMeetLazy(uses map[string][]string) bool {
	return slices.ContainsFunc(lazyNames, func(name string) bool {
		_, isUsed := uses[name]
		return isUsed
	})
}

// The functions of a loader, by the names under which lazyPatcher calls them.
const (
	nameLoad           = "$load"
	nameLoadEntries    = "$loadEntries"
	nameLoadItems      = "$loadItems"
	nameLoadAll        = "$loadAll"
	nameLoadForSummary = "$loadForSummary"
	nameBeginTurn      = "$beginTurn"
	nameEndTurn        = "$endTurn"
)

// shallowBuiltins pass on the mappings that they are given without looking into
// them. Every other builtin gets its arguments loaded in full.
var shallowBuiltins = slices.Concat(predicates, timeBuiltins, []string{
	"concat", "first", "flatten", "fromPairs", "get", "groupBy", "last", "len",
	"map", "reduce", "reverse", "sortBy", "sum", "take", "type",
})

// lazyPatcher has a value.Lazy loaded wherever its value would be seen. It runs after patcher.
type lazyPatcher struct{}

func (lazyPatcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.CallNode:
		loadAroundCall(node, n)
	case *ast.BuiltinNode:
		loadAroundBuiltin(node, n)
	case *ast.BinaryNode:
		loadOperands(n)
	case *ast.PredicateNode:
		begin := &ast.CallNode{Callee: &ast.IdentifierNode{Value: nameBeginTurn}}
		begin.SetLocation(n.Location())
		n.Node = call(nameEndTurn, begin, n.Node)
	}
}

func loadAroundCall(node *ast.Node, n *ast.CallNode) {
	switch n.Callee.String() {
	case nameGet:
		ast.Patch(node, call(nameLoad, n))
	case "values", "toPairs":
		n.Arguments[0] = call(nameLoadEntries, n.Arguments[0])
	case "summary":
		n.Arguments[0] = call(nameLoadForSummary, n.Arguments[0])
	}
}

func loadAroundBuiltin(node *ast.Node, n *ast.BuiltinNode) {
	if n.Name == "get" {
		ast.Patch(node, call(nameLoad, n))
	}
	if slices.Contains(shallowBuiltins, n.Name) {
		return
	}
	for i, arg := range n.Arguments {
		if !isSimpleLiteral(arg) {
			n.Arguments[i] = call(nameLoadAll, arg)
		}
	}
}

func loadOperands(n *ast.BinaryNode) {
	if isSimpleLiteral(n.Left) || isSimpleLiteral(n.Right) {
		return
	}
	switch n.Operator {
	case "==", "!=":
		n.Left = call(nameLoadAll, n.Left)
		n.Right = call(nameLoadAll, n.Right)
	case "in":
		n.Left = call(nameLoadAll, n.Left)
		n.Right = call(nameLoadItems, n.Right)
	}
}

// isSimpleLiteral reports whether node is a value that no entry of a mapping is needed to compare with.
func isSimpleLiteral(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		return true
	case *ast.MapNode:
		return len(n.Pairs) == 0
	case *ast.ArrayNode:
		isComplex := func(item ast.Node) bool { return !isSimpleLiteral(item) }
		return !slices.ContainsFunc(n.Nodes, isComplex)
	}
	return false
}
