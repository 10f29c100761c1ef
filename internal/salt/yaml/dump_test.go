package yaml_test

import (
	"math"
	"testing"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
)

func TestDump(t *testing.T) {
	for _, tc := range []struct {
		v      py.Value
		layout yaml.Layout
		want   string
	}{
		{nil, yaml.Flow, "null"},
		{true, yaml.Flow, "true"},
		{huge("100000000000000000000"), yaml.Flow, "100000000000000000000"},
		{1.0, yaml.Flow, "1.0"},
		{1e+17, yaml.Flow, "1.0e+17"},
		{math.Inf(1), yaml.Flow, ".inf"},
		{"a b", yaml.Flow, "a b"},
		{"", yaml.Flow, "''"},
		{"yes", yaml.Flow, "'yes'"},
		{"0644", yaml.Flow, "'0644'"},
		{"1.5", yaml.Flow, "'1.5'"},
		{"2026-01-05", yaml.Flow, "'2026-01-05'"},
		{"a: b", yaml.Flow, "'a: b'"},
		{"- a", yaml.Flow, "'- a'"},
		{"#a", yaml.Flow, "'#a'"},
		{" a", yaml.Flow, "' a'"},
		{"it's", yaml.Flow, "it's"},
		{"é", yaml.Flow, "é"},
		{"a\nb", yaml.Flow, "'a\n\n  b'"},
		{"a\tb", yaml.Flow, `"a\tb"`},
		{list(), yaml.Flow, "[]"},
		{dict(), yaml.Flow, "{}"},
		{list(1, "a,b", nil), yaml.Flow, "[1, 'a,b', null]"},
		{py.Tuple{1, 2}, yaml.Flow, "[1, 2]"},
		{dict("b", 1, "a", dict("c", list())), yaml.Flow, "{a: {c: []}, b: 1}"},
		{list("word word word word word word word word word word word word word word word word word word word word end"), yaml.Flow, "[word word word word word word word word word word word word word word word word word\n    word word word end]"},
		{list(1, list(2, 3)), yaml.Block, "- 1\n- - 2\n  - 3"},
		{dict("b", list(1, dict("c", 2)), "a", dict()), yaml.Block, "a: {}\nb:\n- 1\n- c: 2"},
		{dict("k", "a\nb"), yaml.Block, "k: 'a\n\n  b'"},
		{list(1, list(2, 3)), yaml.FlowLeaves, "- 1\n- [2, 3]"},
		{dict("b", list(1, dict("c", 2)), "a", dict()), yaml.FlowLeaves, "a: {}\nb:\n- 1\n- {c: 2}"},
		{dict("k", "a\nb"), yaml.FlowLeaves, "{k: 'a\n\n    b'}"},
	} {
		checkText(t, py.Repr(tc.v), tc.want, func() string { return yaml.Dump(tc.v, tc.layout) })
	}
}

func TestDoubleQuoted(t *testing.T) {
	for _, tc := range []struct {
		s    string
		want string
	}{
		{"a", `"a"`},
		{"", `""`},
		{"it's", `"it's"`},
		{`say "hi"`, `"say \"hi\""`},
		{`a\b`, `"a\\b"`},
		{"a\nb", `"a\nb"`},
		{"é", `"\xE9"`},
	} {
		checkText(t, tc.s, tc.want, func() string { return yaml.DoubleQuoted(tc.s) })
	}
}

func TestSingleQuoted(t *testing.T) {
	for _, tc := range []struct {
		s    string
		want string
	}{
		{"a", "'a'"},
		{"", "''"},
		{"it's", "'it''s'"},
		{`say "hi"`, `'say "hi"'`},
		{`a\b`, `'a\b'`},
		{"a\nb", "'a\n\nb'"},
		{"é", "'é'"},
	} {
		checkText(t, tc.s, tc.want, func() string { return yaml.SingleQuoted(tc.s) })
	}
}
