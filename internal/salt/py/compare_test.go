package py_test

import (
	"cmp"
	"math"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestEqual(t *testing.T) {
	for _, tc := range []struct {
		a, b py.Value
		want string
	}{
		{1, 1.0, "True"},
		{1, true, "True"},
		{0, nil, "False"},
		{nil, nil, "True"},
		{"1", 1, "False"},
		{9007199254740993, 9007199254740992.0, "False"},
		{huge("100000000000000000000"), 1e+20, "True"},
		{math.NaN(), math.NaN(), unsupported}, // Python gives False
		{list(1, list(2)), list(1.0, list(2)), "True"},
		{list(1), py.Tuple{1}, "False"},
		{dict("a", 1, "b", 2), dict("b", 2, "a", 1), "True"},
		{dict("a", 1), dict("a", 2), "False"},
		{dict(1, "x"), dict(1.0, "x"), "True"},
		{dict("a", nil), dict("b", nil), "False"},
	} {
		check(t, describe(tc.a, tc.b), tc.want, func() py.Value { return py.Equal(tc.a, tc.b) })
	}
}

func TestCompare(t *testing.T) {
	for _, tc := range []struct {
		a, b py.Value
		want string
	}{
		{1, 2, "-1"},
		{2, 1.5, "1"},
		{true, 1, "0"},
		{9007199254740993, 9007199254740992.0, "1"},
		{huge("1000000000000000000000000000000"), math.Inf(1), "-1"},
		{"B", "a", "-1"},
		{"10", "9", "-1"},
		{"é", "z", "1"},
		{list(1, 2), list(1, 3), "-1"},
		{list(1), list(1, 0), "-1"},
		{list(nil, 1), list(nil, 2), "-1"},
		{py.Tuple{2}, py.Tuple{1, 9}, "1"},
		{list(1), py.Tuple{1}, raises},
		{"1", 1, raises},
		{nil, nil, raises},
		{dict(), dict(), raises},
	} {
		check(t, describe(tc.a, tc.b), tc.want, func() py.Value { return cmp.Compare(py.Compare(tc.a, tc.b), 0) })
	}
}

func TestContains(t *testing.T) {
	for _, tc := range []struct {
		container, item py.Value
		want            string
	}{
		{"web01", "eb", "True"},
		{"web01", "", "True"},
		{"web01", 1, raises},
		{list(1, 2), 2.0, "True"},
		{list(list(1)), list(1), "True"},
		{py.Tuple{1}, 2, "False"},
		{dict("a", 1), "a", "True"},
		{dict("a", 1), 1, "False"},
		{dict(1, 0), true, "True"},
		{dict(py.Tuple{1, 2}, 0), py.Tuple{1, 2}, "True"},
		{dict("a", 1), list(), raises},
		{nil, 1, raises},
		{5, 5, raises},
	} {
		check(t, describe(tc.container, tc.item), tc.want, func() py.Value { return py.Contains(tc.container, tc.item) })
	}
}

func TestTruth(t *testing.T) {
	for _, tc := range []struct {
		v    py.Value
		want string
	}{
		{nil, "False"},
		{0, "False"},
		{0.0, "False"},
		{"", "False"},
		{list(), "False"},
		{py.Tuple{}, "False"},
		{dict(), "False"},
		{-1, "True"},
		{math.NaN(), "True"},
		{"0", "True"},
		{"False", "True"},
		{list(0), "True"},
		{dict("", nil), "True"},
		{huge("100000000000000000000"), "True"},
	} {
		check(t, describe(tc.v), tc.want, func() py.Value { return py.Truth(tc.v) })
	}
}
