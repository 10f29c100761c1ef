package py_test

import (
	"math"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestLoadJSON(t *testing.T) {
	for _, tc := range []struct {
		text string
		want string
	}{
		{`{"b": 1, "a": [true, null]}`, "{'b': 1, 'a': [True, None]}"},
		{`{"a": 1, "b": 2, "a": 3}`, "{'a': 3, 'b': 2}"},
		{"[1, 1.0, 1e2, -0, -0.0]", "[1, 1.0, 100.0, 0, -0.0]"},
		{"20260105120000123456", "20260105120000123456"},
		{` "\u00e9\/\ud83d\ude00" `, "'é/😀'"},
		{"", raises},
		{"[1,]", raises},
		{"{'a': 1}", raises},
		{"{1: 2}", raises},
		{"01", raises},
		{"1 2", raises},
	} {
		check(t, tc.text, tc.want, func() py.Value { return py.LoadJSON([]byte(tc.text)) })
	}
}

func TestDumpJSON(t *testing.T) {
	for _, tc := range []struct {
		v     py.Value
		style py.JSONStyle
		want  string
	}{
		{dict("b", list(1, 2.0), "a", nil), py.JSONStyle{}, `{"b": [1, 2.0], "a": null}`},
		{dict("b", 1, "a", 2), py.JSONStyle{SortKeys: true}, `{"a": 2, "b": 1}`},
		{dict(1, 0, nil, 0, false, 0, 1.5, 0), py.JSONStyle{}, `{"1": 0, "null": 0, "false": 0, "1.5": 0}`},
		{dict(py.Tuple{1}, 0), py.JSONStyle{}, raises},
		{dict("a", 0, 1, 0), py.JSONStyle{SortKeys: true}, raises},
		{py.Tuple{1, "a"}, py.JSONStyle{}, `[1, "a"]`},
		{list(math.Inf(1), math.NaN(), 1e+16, huge("100000000000000000000")), py.JSONStyle{}, "[Infinity, NaN, 1e+16, 100000000000000000000]"},
		{"é<\"\\\n\u0001\u007f", py.JSONStyle{}, "\"é<\\\"\\\\\\n\\u0001\u007f\""},
		{"é😀\u007f", py.JSONStyle{ASCII: true}, `"\u00e9\ud83d\ude00\u007f"`},
		{dict("a", list(1), "b", list(), "c", dict()), py.JSONStyle{Indent: 2}, "{\n  \"a\": [\n    1\n  ],\n  \"b\": [],\n  \"c\": {}\n}"},
		{list(1, 2), py.JSONStyle{Indent: 0}, "[\n1,\n2\n]"},
		{list(1), py.JSONStyle{Indent: "\t"}, "[\n\t1\n]"},
	} {
		checkText(t, describe(tc.v), tc.want, func() string { return py.DumpJSON(tc.v, tc.style) })
	}
}
