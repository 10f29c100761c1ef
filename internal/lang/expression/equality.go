package expression

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/natron/natron/internal/value"
)

// An Equality is the two sides of an ==, as source.
type Equality struct{ Left, Right string }

// Equalities returns those that must all hold for a condition to be true, each
// both ways round. They let a caller look a value up rather than try all.
func (e *Expr) Equalities() []Equality {
	var found []Equality
	for todo := []ast.Node{e.tree}; len(todo) > 0; todo = todo[1:] {
		node, isBinary := todo[0].(*ast.BinaryNode)
		if !isBinary {
			continue
		}
		switch node.Operator {
		case "and", "&&":
			todo = append(todo, node.Left, node.Right)
		case "==":
			left := node.Left.String()
			right := node.Right.String()
			found = append(found, Equality{Left: left, Right: right}, Equality{Left: right, Right: left})
		}
	}
	return found
}

// Uses reports whether the expression refers to name.
func (e *Expr) Uses(name string) bool {
	_, isUsed := e.uses[name]
	return isUsed
}

// UsesClock reports whether the expression calls now().
func (e *Expr) UsesClock() bool {
	isNow := func(node ast.Node) bool {
		call, isBuiltin := node.(*ast.BuiltinNode)
		return isBuiltin && call.Name == "now"
	}
	return ast.Find(e.tree, isNow) != nil
}

// Key evaluates the expression to a short text that is never empty. Values that
// are == have the same key, and a few that are not have too.
func (e *Expr) Key(scope Scope) (string, error) {
	v, err := e.Eval(scope)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Append(nil, value.Rewrite(v, canonical)))
	return hex.EncodeToString(sum[:8]), nil
}

// canonical gives one form to the values that == does not tell apart.
func canonical(leaf any) any {
	switch leaf := leaf.(type) {
	case Marker:
		return nil
	case int:
		return float64(leaf)
	case uint64:
		return float64(leaf)
	case float64:
		return leaf + 0 // -0 is 0
	case string:
		// Eval has written each time in its own zone.
		if t, err := time.Parse(time.RFC3339, leaf); err == nil {
			return t.Unix()
		}
	}
	return leaf
}
