// The tables in these tests want what Python 3 prints for the same operation, or
// that the operation is left to Python.
package py_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/testrig/pytest"
	"github.com/natron/natron/internal/value"
)

const (
	raises      = pytest.Raises
	unsupported = pytest.Unsupported
)

var (
	check     = pytest.Check
	checkText = pytest.CheckText
	list      = pytest.List
	dict      = pytest.Dict
	huge      = pytest.Huge
)

func args(values ...py.Value) py.Args { return py.Args{Pos: values} }

// call is v.method(*a).
func call(v py.Value, method string, a py.Args) py.Value {
	return orRaise(py.Attr(v, method)).(py.Func)(a)
}

// orRaise is for the functions that say false where Python raises.
func orRaise[T any](v T, ok bool) py.Value {
	if !ok {
		py.Raise("there is no such value")
	}
	return v
}

// describe names a row by its inputs.
func describe(inputs ...py.Value) string {
	var texts []string
	for _, input := range inputs {
		if arguments, ok := input.([]py.Value); ok {
			input = py.Tuple(arguments)
		}
		texts = append(texts, py.Repr(input))
	}
	return strings.Join(texts, " ")
}

func TestWhatOnlyPythonCanDo(t *testing.T) {
	for what, operation := range map[string]func() py.Value{
		"str.encode":       func() py.Value { return call("a", "encode", args()) },
		"int.bit_length":   func() py.Value { return call(1, "bit_length", args()) },
		"a lookahead":      func() py.Value { return py.CompileRegexp("a(?=b)", "").Groups() },
		"a backreference":  func() py.Value { return py.CompileRegexp(`(a)\1`, "").Groups() },
		"a complex result": func() py.Value { return py.Binary("**", -8, 0.5) },
	} {
		check(t, what, unsupported, operation)
	}
}

func TestLimits(t *testing.T) {
	cycle := list()
	cycle.Items = append(cycle.Items, cycle)
	for what, operation := range map[string]func(){
		"a long string":    func() { py.Binary("*", "ab", py.MaxText) },
		"a long list":      func() { py.Binary("*", list(1, 2), py.MaxItems) },
		"a long range":     func() { py.Items(py.Range(args(py.MaxItems + 1))) },
		"a large power":    func() { py.Binary("**", 10, 1<<30) },
		"wide padding":     func() { call("a", "ljust", args(py.MaxText+1)) },
		"a wide field":     func() { py.Percent("%999999999s", "a") },
		"deep JSON":        func() { py.LoadJSON([]byte(strings.Repeat("[", 1000) + strings.Repeat("]", 1000))) },
		"a list in itself": func() { py.DumpJSON(cycle, py.JSONStyle{}) },
	} {
		if py.Try(operation) == nil {
			t.Errorf("%s raises nothing", what)
		}
	}
}

func TestUndefinedRaisesWhenUsed(t *testing.T) {
	missing := py.GetAttr(dict("a", 1), "b")
	for what, operation := range map[string]func() py.Value{
		"str":       func() py.Value { return py.Str(missing) },
		"bool":      func() py.Value { return py.Truth(missing) },
		"sum":       func() py.Value { return py.Binary("+", missing, 1) },
		"attribute": func() py.Value { return py.GetAttr(missing, "c") },
	} {
		check(t, what, raises, operation)
	}
}

func TestTextFromAnEventStaysMarked(t *testing.T) {
	author := py.Literal("ab")
	for _, tc := range []struct {
		what string
		v    py.Value
		want []string // the stretches that may be an event's
	}{
		{"a literal", author, nil},
		{"a plain string", "x", []string{"x"}},
		{"a sum", py.Binary("+", author, "x"), []string{"x"}},
		{"a join", py.Join(author, []py.Value{"x", author, "y"}), []string{"x", "y"}},
		{"a cut", py.ToText(py.Binary("+", author, "xyz")).Cut(1, 4), []string{"xy"}},
		{"a percent", py.Percent(py.Literal("<%s>"), "x"), []string{"x"}},
		{"a method that does not track", call(py.Binary("+", author, "x"), "upper", args()), []string{"ABX"}},
	} {
		text := py.ToText(tc.v)
		var got []string
		for _, hole := range text.Holes {
			got = append(got, text.S[hole.Start:hole.End])
		}
		if !reflect.DeepEqual(got, tc.want) {
			t.Errorf("%s: %q has the holes %q, want %q", tc.what, text.S, got, tc.want)
		}
	}
}

func TestBind(t *testing.T) {
	for _, tc := range []struct {
		args py.Args
		want string
	}{
		{args(1), "(1, 'default')"},
		{args(1, 2), "(1, 2)"},
		{py.Args{Named: dict("b", 2, "a", 1)}, "(1, 2)"},
		{args(), raises},
		{args(1, 2, 3), raises},
		{py.Args{Pos: []py.Value{1}, Named: dict("a", 1)}, unsupported}, // Python raises
		{py.Args{Pos: []py.Value{1}, Named: dict("c", 1)}, unsupported}, // Python raises
	} {
		check(t, describe(tc.args.Values()), tc.want, func() py.Value { return py.Tuple(tc.args.Bind("a b", "default")) })
	}
}

func TestToData(t *testing.T) {
	v := dict("jid", huge("20260105120000123456"), "args", py.Tuple{py.Literal("a"), 1.5, nil})
	got, err := value.Encode(py.ToData(v))
	if want := `{"jid":"20260105120000123456","args":["a",1.5,null]}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestTryLetsOtherPanicsThrough(t *testing.T) {
	bug := errors.New("a bug")
	defer func() {
		if got := recover(); got != any(bug) {
			t.Errorf("recovered %v, want the bug", got)
		}
	}()
	_ = py.Try(func() { panic(bug) })
}
