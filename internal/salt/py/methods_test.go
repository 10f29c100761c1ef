package py_test

import (
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestStringMethods(t *testing.T) {
	for _, tc := range []struct {
		s, method string
		args      py.Args
		want      string
	}{
		{" a  b\n", "split", args(), "['a', 'b']"},
		{"a,,b", "split", args(","), "['a', '', 'b']"},
		{"a,b,c", "split", args(",", 1), "['a', 'b,c']"},
		{" a b c ", "split", args(nil, 1), "['a', 'b c ']"},
		{" a b c ", "rsplit", args(nil, 1), "[' a b', 'c']"},
		{"aaa", "rsplit", args("aa"), "['a', '']"},
		{"", "split", args(), "[]"},
		{"", "split", args(","), "['']"},
		{"a", "split", args(""), raises},
		{"a\r\nb\u000bc\n", "splitlines", args(), "['a', 'b', 'c']"},
		{"a\r\nb", "splitlines", args(true), `['a\r\n', 'b']`},
		{"a=b=c", "partition", args("="), "('a', '=', 'b=c')"},
		{"a=b=c", "rpartition", args("="), "('a=b', '=', 'c')"},
		{"a", "rpartition", args("="), "('', '', 'a')"},
		{"\u001f a\u00a0", "strip", args(), "'a'"},
		{"xyaxy", "lstrip", args("yx"), "'axy'"},
		{"xyaxy", "rstrip", args("yx"), "'xya'"},
		{"web01", "removeprefix", args("web"), "'01'"},
		{"web01", "removesuffix", args("web"), "'web01'"},
		{"web01", "startswith", args(py.Tuple{"db", "web"}), "True"},
		{"web01", "startswith", args(list("web")), raises},
		{"web01", "endswith", args("01"), "True"},
		{"éab", "find", args("b"), "2"},
		{"abab", "rfind", args("a"), "2"},
		{"a", "find", args("z"), "-1"},
		{"a", "index", args("z"), raises},
		{"aaaa", "count", args("aa"), "2"},
		{"é", "count", args(""), "2"},
		{"aaa", "replace", args("a", "b", 2), "'bba'"},
		{"éa", "replace", args("", "-"), "'-é-a-'"},
		{"-5", "zfill", args(4), "'-005'"},
		{"é", "ljust", args(3, "."), "'é..'"},
		{"a", "rjust", args(3), "'  a'"},
		{"ab", "center", args(5, "*"), "'**ab*'"},
		{"a", "center", args(4, "*"), "'*a**'"},
		{"a", "center", args(4, "**"), raises},
		{", ", "join", args(list("a", "b")), "'a, b'"},
		{", ", "join", args(list(1)), raises},
		{"straße", "upper", args(), "'STRASSE'"},
		{"ΟΔΟΣ", "lower", args(), "'οδος'"},
		{"it's a-b1c", "title", args(), `"It'S A-B1C"`},
		{"hELLO wORLD", "capitalize", args(), "'Hello world'"},
		{"12", "isdigit", args(), "True"},
		{"", "isdigit", args(), "False"},
		{"é", "isalpha", args(), "True"},
		{"a_", "isalnum", args(), "False"},
		{"a1", "islower", args(), "True"},
		{"1", "isupper", args(), "False"},
		{" \t", "isspace", args(), "True"},
		{"a", "upper", args(1), raises},
		{"a", "absent", args(), raises},
	} {
		check(t, describe(tc.s, tc.method, tc.args.Pos), tc.want, func() py.Value { return call(tc.s, tc.method, tc.args) })
	}
}

// Each row wants the result, and then the collection as the call leaves it.
func TestCollectionMethods(t *testing.T) {
	for _, tc := range []struct {
		v      py.Value
		method string
		args   py.Args
		want   string
	}{
		{list(1), "append", args(list(2)), "(None, [1, [2]])"},
		{list(1), "extend", args("ab"), "(None, [1, 'a', 'b'])"},
		{list(1, 2), "insert", args(-1, 0), "(None, [1, 0, 2])"},
		{list(1), "insert", args(9, 0), "(None, [1, 0])"},
		{list(1, 2), "pop", args(), "(2, [1])"},
		{list(1, 2), "pop", args(0), "(1, [2])"},
		{list(), "pop", args(), raises},
		{list(1, 2, 1), "remove", args(1.0), "(None, [2, 1])"},
		{list(1), "remove", args(2), raises},
		{list(1, 2), "index", args(2), "(1, [1, 2])"},
		{list(1, true, 2), "count", args(1), "(2, [1, True, 2])"},
		{list(2, 1.5, true), "sort", args(), "(None, [True, 1.5, 2])"},
		{list(1, "a"), "sort", args(), raises},
		{list(1, 2), "reverse", args(), "(None, [2, 1])"},
		{py.Tuple{1}, "append", args(2), raises},
		{dict("a", 1), "get", args("b"), "(None, {'a': 1})"},
		{dict("a", 1), "get", args("b", 2), "(2, {'a': 1})"},
		{dict("a", 1), "setdefault", args("b", 2), "(2, {'a': 1, 'b': 2})"},
		{dict("a", 1), "setdefault", args("a", 2), "(1, {'a': 1})"},
		{dict("a", 1, "b", 2, "c", 3), "pop", args("b"), "(2, {'a': 1, 'c': 3})"},
		{dict(), "pop", args("a"), raises},
		{dict(), "pop", args("a", 0), "(0, {})"},
		{dict("a", 1, "b", 2), "update", args(dict("c", 3, "a", 0)), "(None, {'a': 0, 'b': 2, 'c': 3})"},
		{dict(1, "a"), "update", args(list(py.Tuple{1.0, "b"})), "(None, {1: 'b'})"},
		{dict("b", 1, "a", 2), "keys", args(), "(dict_keys(['b', 'a']), {'b': 1, 'a': 2})"},
		{dict("b", 1), "values", args(), "(dict_values([1]), {'b': 1})"},
		{dict("b", 1), "items", args(), "(dict_items([('b', 1)]), {'b': 1})"},
		{dict(), "get", args(list()), raises},
	} {
		check(t, describe(tc.v, tc.method, tc.args.Pos), tc.want, func() py.Value { return py.Tuple{call(tc.v, tc.method, tc.args), tc.v} })
	}
}
