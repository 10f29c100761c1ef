package py_test

import (
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestItem(t *testing.T) {
	for _, tc := range []struct {
		v, key py.Value
		want   string
	}{
		{list(1, 2), 0, "1"},
		{list(1, 2), -1, "2"},
		{list(1, 2), true, "2"},
		{list(1, 2), 2, raises},
		{list(1, 2), -3, raises},
		{list(1), 0.0, raises},
		{list(1), "0", raises},
		{"éa", 1, "'a'"},
		{py.Tuple{1, 2}, 1, "2"},
		{dict("a", nil), "a", "None"},
		{dict(1, "x"), 1.0, "'x'"},
		{dict(1, "x"), "1", raises},
		{nil, 0, raises},
	} {
		check(t, describe(tc.v, tc.key), tc.want, func() py.Value { return orRaise(py.Item(tc.v, tc.key)) })
	}
}

func TestSlice(t *testing.T) {
	for _, tc := range []struct {
		v, start, stop, step py.Value
		want                 string
	}{
		{"héllo", 1, 3, nil, "'él'"},
		{"héllo", -2, nil, nil, "'lo'"},
		{"héllo", nil, nil, -1, "'olléh'"},
		{"héllo", 3, 1, nil, "''"},
		{"héllo", -99, 99, 2, "'hlo'"},
		{"héllo", 99, -99, -2, "'olh'"},
		{"héllo", 1, nil, 9223372036854775807, "'é'"},
		{list(1, 2, 3), nil, -1, nil, "[1, 2]"},
		{py.Tuple{1, 2, 3}, 1, nil, nil, "(2, 3)"},
		{list(), nil, nil, -1, "[]"},
		{list(1), nil, nil, 0, raises},
	} {
		check(t, describe(tc.v, tc.start, tc.stop, tc.step), tc.want, func() py.Value { return py.Slice(tc.v, tc.start, tc.stop, tc.step) })
	}
}

func TestRange(t *testing.T) {
	for _, tc := range []struct {
		args py.Args
		want string
	}{
		{args(3), "[0, 1, 2]"},
		{args(-1), "[]"},
		{args(1, 4), "[1, 2, 3]"},
		{args(0, 7, 3), "[0, 3, 6]"},
		{args(3, 0, -1), "[3, 2, 1]"},
		{args(0, 3, -1), "[]"},
		{args(0, 1, 0), raises},
		{args(1.0), raises},
		{args(), raises},
	} {
		check(t, describe(tc.args.Pos), tc.want, func() py.Value { return list(py.Items(py.Range(tc.args))...) })
	}
}

func TestLen(t *testing.T) {
	for _, tc := range []struct {
		v    py.Value
		want string
	}{
		{"é😀", "2"},
		{list(1, list(2, 3)), "2"},
		{py.Tuple{}, "0"},
		{dict("a", 1), "1"},
		{nil, raises},
		{5, raises},
	} {
		check(t, describe(tc.v), tc.want, func() py.Value { return py.Len(tc.v) })
	}
}
