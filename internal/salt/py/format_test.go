package py_test

import (
	"math"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestRepr(t *testing.T) {
	for _, tc := range []struct {
		v    py.Value
		want string
	}{
		{nil, "None"},
		{true, "True"},
		{huge("100000000000000000000"), "100000000000000000000"},
		{1.0, "1.0"},
		{0.1, "0.1"},
		{1000000000000000.0, "1000000000000000.0"},
		{1e+16, "1e+16"},
		{0.0001, "0.0001"},
		{1e-05, "1e-05"},
		{1.5e+300, "1.5e+300"},
		{math.Inf(-1), "-inf"},
		{math.NaN(), "nan"},
		{"a", "'a'"},
		{"it's", `"it's"`},
		{`say "hi"`, `'say "hi"'`},
		{`'"`, `'\'"'`},
		{`a\b`, `'a\\b'`},
		{"\n\t\r\u0000\u007f", `'\n\t\r\x00\x7f'`},
		{"é☃", "'é☃'"},
		{"\u00a0\u200b", `'\xa0\u200b'`},
		{"😀", "'😀'"},
		{list(), "[]"},
		{list(1, "a", nil), "[1, 'a', None]"},
		{py.Tuple{}, "()"},
		{py.Tuple{1}, "(1,)"},
		{py.Tuple{1, 2}, "(1, 2)"},
		{dict(), "{}"},
		{dict("b", 1, 2, list(0.5)), "{'b': 1, 2: [0.5]}"},
	} {
		if got := py.Repr(tc.v); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestPercent(t *testing.T) {
	for _, tc := range []struct {
		pattern string
		args    py.Value
		want    string
	}{
		{"%s", "a", "'a'"},
		{"%s and %r", py.Tuple{"a", "b"}, `"a and 'b'"`},
		{"%s", list(1, "a"), `"[1, 'a']"`},
		{"%s", nil, "'None'"},
		{"%s", py.Tuple{py.Tuple{1, 2}}, "'(1, 2)'"},
		{"%(a)s-%(b)d", dict("a", "x", "b", 2), "'x-2'"},
		{"%5s|%-5s|", py.Tuple{"é", "b"}, "'    é|b    |'"},
		{"%.2s", "abc", "'ab'"},
		{"%d", 3.9, "'3'"},
		{"%d", true, "'1'"},
		{"%05d", -42, "'-0042'"},
		{"%+d", 1, "'+1'"},
		{"%x", 255, "'ff'"},
		{"%o", 8, "'10'"},
		{"%.2f", 2.675, "'2.67'"},
		{"%8.3f", 3.14159, "'   3.142'"},
		{"%f", 1, "'1.000000'"},
		{"%e", 12345.678, "'1.234568e+04'"},
		{"100%%", py.Tuple{}, "'100%'"},
		{"%d", "1", raises},
		{"%s %s", py.Tuple{"a"}, raises},
		{"%s", py.Tuple{"a", "b"}, raises},
		{"%(a)s", dict(), raises},
		{"%", py.Tuple{}, unsupported}, // Python raises
	} {
		check(t, describe(tc.pattern, tc.args), tc.want, func() py.Value { return py.Percent(tc.pattern, tc.args) })
	}
}

func TestFormat(t *testing.T) {
	for _, tc := range []struct {
		pattern string
		args    py.Args
		want    string
	}{
		{"{} {}", args("a", 1), "'a 1'"},
		{"{1}{0}{1}", args("a", "b"), "'bab'"},
		{"{{}}", args(), "'{}'"},
		{"{!r}", args("a"), `"'a'"`},
		{"{0[k]}", args(dict("k", 1)), "'1'"},
		{"{:>4}|{:<4}|{:*^5}", args("a", 1, "é"), "'   a|1   |**é**'"},
		{"{:4}|{:4}", args("a", 1), "'a   |   1'"},
		{"{:03d}", args(-7), "'-07'"},
		{"{:x}", args(255), "'ff'"},
		{"{:.2f}", args(1), "'1.00'"},
		{"{:,}", args(1234567), unsupported}, // Python gives '1,234,567'
		{"{}", args(nil), "'None'"},
		{"{}", args(true), "'True'"},
		{"{:d}", args("a"), raises},
		{"{:5}", args(nil), raises},
		{"{} {}", args(1), raises},
		{"{} {0}", args(1), raises},
		{"{", args(), unsupported}, // Python raises
		{"}", args(), unsupported}, // Python raises
	} {
		check(t, describe(tc.pattern, tc.args.Pos), tc.want, func() py.Value { return call(tc.pattern, "format", tc.args) })
	}
}
