package expression_test

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr/builtin"

	"github.com/natron/natron/internal/lang/expression"
)

type (
	list    = []any
	mapping = map[string]any
)

var names = expression.Names{
	"minion": nil,
	"data":   nil,
	"next":   nil,
	"run":    {"url", "key"},
	"vars":   {"site"},
	"steps":  {"first", "second"},
}

// A scope knows every name but steps, and notes what it is asked for.
type scope struct{ asked map[string][]string }

var values = mapping{
	"minion": "web01",
	"run":    mapping{"url": "http://natron/runs/1-1", "key": "web01"},
	"vars":   mapping{"site": "ams"},
	"data": mapping{
		"n":      3,
		"ok":     true,
		"none":   nil,
		"names":  list{"b", "a"},
		"ports":  mapping{"80": "http", "22": "ssh"},
		"nested": mapping{"list": list{mapping{"up": true}, mapping{}}},
		"large":  strings.Repeat("x", 5<<20),
		"huge":   strings.Repeat("x", 9<<20),
		"sly":    "${{ vars.site }}",
	},
}

func (s scope) Lookup(name string, members []string) (any, error) {
	if s.asked != nil {
		s.asked[name] = members
	}
	if name == "steps" {
		return nil, expression.ErrUnresolved
	}
	return values[name], nil
}

func (scope) Now() time.Time { return time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC) }

func compile(t *testing.T, source string) *expression.Expr {
	t.Helper()
	e, err := expression.Compile(source, names)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

func TestValues(t *testing.T) {
	for source, want := range (mapping{
		`minion + "." + vars.site`: "web01.ams",
		`data.n * 2`:               6,
		`data.n / 2`:               1.5,
		`let n = data.n; n + n`:    6,

		// Whatever is not there is nil.
		`data.absent`:            nil,
		`data.absent.deeper[0]`:  nil,
		`data.n.deeper`:          nil,
		`data.names[2]`:          nil,
		`data.names[-3]`:         nil,
		`data.names["a"]`:        nil,
		`data.absent[1:]`:        nil,
		`data.absent ?? "other"`: "other",
		`data.names[-1]`:         "a",
		`data.names[1:]`:         list{"a"},
		`data.ports[80]`:         "http",
		`split("a.b", ".")[1]`:   "b",

		// Nil is false, and null is nil in a comparison.
		`not data.absent`:                true,
		`data.absent or data.ok`:         true,
		`data.ok && data.absent`:         false,
		`data.absent ? 1 : 2`:            2,
		`count(data.nested.list, .up)`:   1,
		`filter(data.nested.list, #.up)`: list{mapping{"up": true}},
		`data.none == null`:              true,
		`null != data.n`:                 true,
		`data.absent ?? null`:            expression.Null,
		`data.absent ?? omit`:            expression.Omit,

		// A mapping is listed in the order of its keys.
		`keys(data.ports)`:    list{"22", "80"},
		`values(data.ports)`:  list{"ssh", "http"},
		`toPairs(data.ports)`: list{list{"22", "ssh"}, list{"80", "http"}},
		`keys(data.absent)`:   list{},

		`glob(minion, "web*")`:   true,
		`glob(minion, "db?")`:    false,
		`glob(data.absent, "*")`: false,

		// What a builtin returns becomes event data.
		`now()`:                     "2026-01-05T12:00:00Z",
		`now() + duration("90m")`:   "2026-01-05T13:30:00Z",
		`now().Hour()`:              12,
		`now().Month()`:             1,
		`duration("90m")`:           "1h30m0s",
		`1..3`:                      list{1, 2, 3},
		`split("a.b", ".")`:         list{"a", "b"},
		`groupBy([1, 2, 3], # % 2)`: mapping{"0": list{2}, "1": list{1, 3}},
	}) {
		got, err := compile(t, source).Eval(scope{})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v (%v), want %#v", source, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, tc := range []struct {
		source string
		offset int
		want   string
	}{
		{" ", 0, "the expression is empty"},
		{`1 + minon`, 4, `unknown name "minon": did you mean "minion"`},
		{`"é" + minon`, 6, `unknown name "minon"`},
		{`data.ok == True`, 11, "write true, false or nil"},
		{`$env`, 0, `unknown name "$env"`},
		{`$now`, 0, `unknown name "$now"`},
		{`vars.sight`, 5, `the config has no var "sight"`},
		{`steps.third`, 6, `no earlier step has the id "third"`},
		{`run.uri`, 4, `run has no member "uri"`},
		{`uper(minion)`, 0, `unknown function "uper"`},
		{`minion.split(".")`, 7, `values have no method "split"`},
		{`"x" + secret("a")`, 6, "secret() must be the whole"},
		{`raw(minion)`, 0, "raw() must be the whole"},
		{`minion = "a"`, 7, "compare with =="},
		{`data.n is defined`, 7, "write x != nil"},
		{`"web" in minion`, 6, "use contains"},
		{`minion ==`, 8, "the expression ends too soon"},
		{`minion + 1`, 7, "mismatched types"},
	} {
		_, err := expression.Compile(tc.source, names)
		got, ok := errors.AsType[*expression.Error](err)
		if !ok || got.Offset != tc.offset || !strings.Contains(got.Message, tc.want) {
			t.Errorf("%s: got %#v, want %q at %d", tc.source, err, tc.want, tc.offset)
		}
	}
}

func TestFailures(t *testing.T) {
	for source, want := range map[string]string{
		`data.n and true`:         "a condition must be true or false, not a number",
		`not data.names`:          "not a list",
		`any(data.names, #)`:      "not text",
		`data.absent + 1`:         "invalid operation",
		`glob(data.n, "*")`:       "glob takes text and a pattern, not a number and text",
		`keys(data.names)`:        "keys takes a mapping, not a list",
		`len(1..data.n * 999999)`: "more than the limit of 1000000 items",

		`let r = 1..data.n * 400; sum(r, sum(r, # % 2))`: "more than the limit of 1000000 steps",
		`let s = data.huge; s`:                           "longer than the limit of 8 MiB",
	} {
		_, err := compile(t, source).Eval(scope{})
		if err == nil || !strings.HasPrefix(err.Error(), source+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want the source and %q", source, err, want)
		}
	}
}

func TestAMissingFieldIsReportedInPlainWords(t *testing.T) {
	if _, err := compile(t, `int(data.absent) > 1`).Eval(scope{}); err == nil || !strings.Contains(err.Error(), "give a default with ??") {
		t.Errorf("got %v", err)
	}
	for _, function := range builtin.Names {
		for _, args := range []string{"data.absent", "data.absent, data.absent", "data.names, data.absent"} {
			e, err := expression.Compile(function+"("+args+")", names)
			if err != nil {
				continue // it takes other arguments
			}
			if _, err := e.Eval(scope{}); err != nil && strings.Contains(err.Error(), "reflect") {
				t.Error(err)
			}
		}
	}
}

func TestHolds(t *testing.T) {
	for _, tc := range []struct {
		source string
		want   bool
		fails  bool
	}{
		{source: `data.ok`, want: true},
		{source: `data.n > 3`},
		{source: `data.absent`},
		{source: `data.n`, fails: true},
		{source: `"true"`, fails: true},
		{source: `data.names`, fails: true},
	} {
		got, err := compile(t, tc.source).Holds(scope{})
		if got != tc.want || (err != nil) != tc.fails {
			t.Errorf("%+v: got %t, %v", tc, got, err)
		}
	}
	if _, err := compile(t, `steps.first.ok`).Holds(scope{}); !errors.Is(err, expression.ErrUnresolved) {
		t.Errorf("a condition on an unknown result gives %v", err)
	}
}

func TestOnlyWhatIsUsedIsLookedUp(t *testing.T) {
	for source, want := range map[string]map[string][]string{
		`1 ?? omit`:             {},
		`let x = 1; x`:          {},
		`minion`:                {"minion": nil},
		`[data.n, data["ok"]]`:  {"data": {"n", "ok"}},
		`[data.n, len(data)]`:   {"data": nil},
		`[len(data), data.n]`:   {"data": nil},
		`data[minion]`:          {"data": nil, "minion": nil},
		`glob(vars.site, "a*")`: {"vars": {"site"}},
	} {
		s := scope{asked: map[string][]string{}}
		_, err := compile(t, source).Eval(s)
		if err != nil || !maps.EqualFunc(s.asked, want, slices.Equal) {
			t.Errorf("%s: asked for %v (%v), want %v", source, s.asked, err, want)
		}
	}
}

func pinnedMinion(e *expression.Expr) (string, bool) {
	for _, equality := range e.Equalities() {
		if equality.Left == "next.minion" {
			return equality.Right, true
		}
	}
	return "", false
}

func TestPins(t *testing.T) {
	for source, want := range map[string]string{
		`next.minion == minion`:                      "minion",
		`data.id == next.minion`:                     "data.id",
		`data.ok and (true && next.minion == "db1")`: `"db1"`,
		`next.minion == minion or data.ok`:           "",
		`not (next.minion == minion)`:                "",
		`next.minion != minion`:                      "",
		`next.data.minion == minion`:                 "",
	} {
		got, pinned := pinnedMinion(compile(t, source))
		if got != want || pinned != (want != "") {
			t.Errorf("%s: got %q, %t, want %q", source, got, pinned, want)
		}
	}
}
