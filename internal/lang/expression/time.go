package expression

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
)

// timeBuiltins take only text, times and zones.
var timeBuiltins = []string{"now", "date", "duration", "timezone"}

// clockReading stands in for a call of now().
func clockReading(n *ast.BuiltinNode) ast.Node {
	now := &ast.IdentifierNode{Value: nameNow}
	now.SetLocation(n.Location())
	// expr does not look into a call again once it knows the call's type, and
	// would then mistake the parameters of a method such as In.
	now.SetType(reflect.TypeFor[time.Time]())
	if len(n.Arguments) == 0 {
		return now
	}
	return call(nameInZone, append([]ast.Node{now}, n.Arguments...)...)
}

func inZone(args ...any) (any, error) {
	zone, isZone := args[1].(*time.Location)
	if !isZone {
		return nil, errors.New(`now takes a zone, as in now(timezone("Europe/Amsterdam"))`)
	}
	return args[0].(time.Time).In(zone), nil
}

// zonedStamp adds the zone to a time such as Salt's _stamp, which is in UTC and does not say so.
func zonedStamp(v any) any {
	text, _ := v.(string)
	if _, err := time.Parse("2006-01-02T15:04:05", text); err != nil {
		return v
	}
	return text + "Z"
}

// asNumber lets a weekday or a month be compared with a number. Go gives each a
// type of its own, to which no number is equal.
func asNumber(node ast.Node) ast.Node {
	if !isWeekdayOrMonth(node) {
		return node
	}
	number := &ast.BuiltinNode{Name: "int", Arguments: []ast.Node{node}}
	number.SetLocation(node.Location())
	return number
}

func isWeekdayOrMonth(node ast.Node) bool {
	if t := node.Type(); t == reflect.TypeFor[time.Weekday]() || t == reflect.TypeFor[time.Month]() {
		return true
	}
	called, isCall := node.(*ast.CallNode)
	if !isCall {
		return false
	}
	method, isMethod := called.Callee.(*ast.MemberNode)
	return isMethod && slices.Contains([]string{"Weekday", "Month"}, memberName(method))
}
