package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

var tests = map[string]filter{
	"defined":     plain(func(v py.Value) bool { return py.TypeName(v) != "Undefined" }),
	"undefined":   ofType("Undefined"),
	"none":        ofType("NoneType"),
	"boolean":     ofType("bool"),
	"integer":     ofType("int"),
	"float":       ofType("float"),
	"number":      ofType("int", "float", "bool"),
	"string":      ofType("str"),
	"mapping":     ofType("dict"),
	"list":        ofType("list"),
	"sequence":    ofType("str", "list", "tuple", "dict", "range"),
	"callable":    ofType("function", "Undefined"),
	"iterable":    plain(py.Iterable),
	"escaped":     plain(py.IsMarkup),
	"true":        plain(func(v py.Value) bool { return v == true }),
	"false":       plain(func(v py.Value) bool { return v == false }),
	"lower":       plain(func(v py.Value) py.Value { return method(py.Str(v), "islower") }),
	"upper":       plain(func(v py.Value) py.Value { return method(py.Str(v), "isupper") }),
	"odd":         plain(func(v py.Value) bool { return py.Equal(py.Binary("%", v, 2), 1) }),
	"even":        plain(func(v py.Value) bool { return py.Equal(py.Binary("%", v, 2), 0) }),
	"divisibleby": fixed("num", func(p []py.Value) py.Value { return py.Equal(py.Binary("%", p[0], p[1]), 0) }),
	"sameas":      fixed("other", sameAs),
	"match": fixed("rgx ignorecase multiline", func(p []py.Value) py.Value {
		_, start := compileRegexp(p[1], p[2:]).Search(py.MustString(p[0]))
		return start == 0
	}, false, false),

	"in": operator("in"), "==": operator("=="), "eq": operator("=="), "equalto": operator("=="),
	"!=": operator("!="), "ne": operator("!="),
	"<": operator("<"), "lt": operator("<"), "lessthan": operator("<"), "<=": operator("<="), "le": operator("<="),
	">": operator(">"), "gt": operator(">"), "greaterthan": operator(">"), ">=": operator(">="), "ge": operator(">="),
}

func lookupTest(name string) filter {
	t, ok := tests[name]
	if !ok {
		py.Unsupported("the test %s", name)
	}
	return t
}

func ofType(names ...string) filter {
	return plain(func(v py.Value) bool { return slices.Contains(names, py.TypeName(v)) })
}

func operator(op string) filter {
	return fixed("other", func(p []py.Value) py.Value { return compare(op, p[0], p[1]) })
}

func sameAs(p []py.Value) py.Value {
	switch p[1].(type) {
	case nil, bool, *py.List, *py.Dict:
		return p[0] == p[1]
	}
	py.Unsupported("sameas with a %s", py.TypeName(p[1]))
	return nil
}
