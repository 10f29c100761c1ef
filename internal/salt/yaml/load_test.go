package yaml_test

import (
	"testing"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
)

func TestLoadScalars(t *testing.T) {
	for _, tc := range []struct {
		text string
		want string
	}{
		{"", "None"},
		{"~", "None"},
		{"Null", "None"},
		{"None", "'None'"},
		{"yes", "True"},
		{"Off", "False"},
		{"TRUE", "True"},
		{"y", "'y'"},
		{"tRUE", "'tRUE'"},
		{`"yes"`, "'yes'"},
		{"42", "42"},
		{"-42", "-42"},
		{"+42", "42"},
		{"1_000", "1000"},
		{"0644", "644"},
		{"-0644", "-420"},
		{"0", "0"},
		{"000", "0"},
		{"089", "'089'"},
		{"0o17", "'0o17'"},
		{"0x1F", "31"},
		{"0b101", "5"},
		{"0x_", raises},
		{"1:30", "90"},
		{"-1:30", "-90"},
		{"1:60", "'1:60'"},
		{"20260105120000123456", "20260105120000123456"},
		{"1.10", "1.1"},
		{".5", "0.5"},
		{"-.5", "'-.5'"},
		{"1.", "1.0"},
		{"1e3", "'1e3'"},
		{"1.0e+3", "1000.0"},
		{"1.0e3", "'1.0e3'"},
		{"1:30.5", "90.5"},
		{"-.inf", "-inf"},
		{".NaN", "nan"},
		{"1.2.3", "'1.2.3'"},
		{"2026-01-05", "'2026-01-05'"},
		{"2026-01-05 12:00:00", "'2026-01-05 12:00:00'"},
		{"=", raises},
		{"!!str 12", "'12'"},
		{"'it''s'", `"it's"`},
		{`"a\tb\u00e9\/"`, `'a\tbé/'`},
		{`'a\/b'`, `'a\\/b'`},
		{"a # b", "'a'"},
		{"a#b", "'a#b'"},
		{"|\n a\n b\n", `'a\nb\n'`},
		{">-\n a\n b\n", "'a b'"},
	} {
		checkText(t, tc.text, tc.want, func() string { return py.Repr(yaml.Load(py.Literal(tc.text)).Value) })
	}
}

func TestLoadCollections(t *testing.T) {
	for _, tc := range []struct {
		text string
		want string
	}{
		{"b: 1\na: 2", "{'b': 1, 'a': 2}"},
		{"a:\n- 1\n- b: c", "{'a': [1, {'b': 'c'}]}"},
		{"{a, b: }", "{'a': None, 'b': None}"},
		{"[web?, http://a/b?c=d]", "['web?', 'http://a/b?c=d']"},
		{"1: a\nyes2: b\n~: c\n1.5: d", "{1: 'a', 'yes2': 'b', None: 'c', 1.5: 'd'}"},
		{"on: a", "{True: 'a'}"},
		{"=: a", "{'=': 'a'}"},
		{"a: 1\na: 2", raises},
		{"1: a\ntrue: b", raises},
		{"[a]: b", raises},
		{"a: &x [1]\nb: *x", "{'a': [1], 'b': [1]}"},
		{"a: *absent", raises},
		{"a: &x {k: 1, l: 2}\nb: {<<: *x, l: 3}", "{'a': {'k': 1, 'l': 2}, 'b': {'k': 1, 'l': 3}}"},
		{"b: {<<: [{k: 1}, {l: 2}], m: 3}", "{'b': {'l': 2, 'k': 1, 'm': 3}}"},
		{"b: {<<: [{k: 1}, {k: 2}]}", raises},
		{"b: {<<: 1}", raises},
		{`"<<": 1`, "{'<<': 1}"},
		{"---\na: 1\n...\n", "{'a': 1}"},
		{"a: 1\n---\nb: 2", raises},
		{"a: [1", raises},
		{"a: b: c", raises},
		{"a:\n\t- b", raises},
	} {
		checkText(t, tc.text, tc.want, func() string { return py.Repr(yaml.Load(py.Literal(tc.text)).Value) })
	}
}
