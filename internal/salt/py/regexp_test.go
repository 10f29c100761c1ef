package py_test

import (
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

// Each row wants the match and its groups, or None.
func TestSearch(t *testing.T) {
	for _, tc := range []struct {
		pattern, flags, s string
		want              string
	}{
		{`(\w+?)(\d+)`, "", "é web01", "('web01', 'web', '01')"},
		{"(a)|(b)", "", "b", "('b', None, 'b')"},
		{`(?P<n>\d+)`, "", "a12", "('12', '12')"},
		{`\d`, "", "٣", "('٣',)"},
		{`^\w+`, "", "héllo!", "('héllo',)"},
		{`\s`, "", "a\u00a0", `('\xa0',)`},
		{"WEB", "i", "web", "('web',)"},
		{"^b", "", "a\nb", "None"},
		{"^b", "m", "a\nb", "('b',)"},
		{"a.b", "", "a\nb", "None"},
		{"a.b", "s", "a\nb", `('a\nb',)`},
		{"a$", "", "a", "('a',)"},
		{"a$", "", "a\n", "('a',)"},
		{`a\Z`, "", "a\n", "None"},
		{"a{,2}", "", "aaa", unsupported}, // Python gives ('aa',)
		{"[]a]+", "", "a]", "('a]',)"},
		{`[^\d.]+`, "", "1.x2", "('x',)"},
		{`\bweb\b`, "", "a web", "('web',)"},
		{"(", "", "", unsupported}, // Python raises
	} {
		check(t, describe(tc.pattern, tc.flags, tc.s), tc.want, func() py.Value {
			groups, _ := py.CompileRegexp(tc.pattern, tc.flags).Search(tc.s)
			if groups == nil {
				return nil
			}
			return groups
		})
	}
}

func TestSub(t *testing.T) {
	for _, tc := range []struct {
		pattern, with, s string
		want             string
	}{
		{`\d+`, "N", "a1b22", "'aNbN'"},
		{`(\w+)@(\w+)`, `\2.\1`, "me@host", "'host.me'"},
		{"(?P<n>a)", `\g<n>\g<0>\g<1>0`, "a", "'aaa0'"},
		{"(a)|b", `[\1]`, "ab", "'[a][]'"},
		{"a", `$1\n\\`, "a", `'$1\n\\'`},
		{"^a", "", "aaa", "'aa'"},
		{"x*", "-", "axb", unsupported}, // Python gives '-a--b-'
		{"a", `\1`, "a", unsupported},   // Python raises
		{"a", `\q`, "a", unsupported},   // Python raises
	} {
		check(t, describe(tc.pattern, tc.with, tc.s), tc.want, func() py.Value { return py.CompileRegexp(tc.pattern, "").Sub(tc.with, tc.s) })
	}
}
