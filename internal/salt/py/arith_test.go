package py_test

import (
	"math"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestBinary(t *testing.T) {
	for _, tc := range []struct {
		a    py.Value
		op   string
		b    py.Value
		want string
	}{
		{1, "+", 2, "3"},
		{true, "+", true, "2"},
		{0.1, "+", 0.2, "0.30000000000000004"},
		{9223372036854775807, "+", 1, "9223372036854775808"},
		{-9223372036854775808, "-", 1, "-9223372036854775809"},
		{huge("9223372036854775808"), "-", 1, "9223372036854775807"},
		{"a", "+", "b", "'ab'"},
		{list(1), "+", list(2), "[1, 2]"},
		{py.Tuple{1}, "+", py.Tuple{2}, "(1, 2)"},
		{list(1), "+", py.Tuple{2}, raises},
		{"a", "+", 1, raises},
		{nil, "+", 1, raises},
		{"a", "-", "a", raises},
		{4294967296, "*", 4294967296, "18446744073709551616"},
		{-9223372036854775808, "*", -1, "9223372036854775808"},
		{2, "*", 1.5, "3.0"},
		{"ab", "*", 2, "'abab'"},
		{2, "*", list(0), "[0, 0]"},
		{"ab", "*", -1, "''"},
		{"ab", "*", 1.0, raises},
		{7, "/", 2, "3.5"},
		{6, "/", 3, "2.0"},
		{1, "/", 0, raises},
		{1.0, "/", 0.0, raises},
		{huge("1000000000000000000000000000000"), "/", huge("100000000000000000000000000000"), "10.0"},
		{9007199254740993, "/", 3, "3002399751580331.0"},
		{7, "//", 2, "3"},
		{-7, "//", 2, "-4"},
		{7, "//", -2, "-4"},
		{-9223372036854775808, "//", -1, "9223372036854775808"},
		{-7.5, "//", 2, "-4.0"},
		{1, "//", 0.1, "9.0"},
		{1, "//", 0, raises},
		{-7, "%", 3, "2"},
		{7, "%", -3, "-2"},
		{-7.5, "%", 2, "0.5"},
		{6.0, "%", -3, "-0.0"},
		{huge("-100000000000000000000"), "%", 7, "5"},
		{1, "%", 0, raises},
		{2, "**", 10, "1024"},
		{2, "**", 64, "18446744073709551616"},
		{2, "**", -1, unsupported}, // Python gives 0.5
		{0, "**", 0, "1"},
		{0, "**", -1, raises},
	} {
		check(t, describe(tc.a, tc.op, tc.b), tc.want, func() py.Value { return py.Binary(tc.op, tc.a, tc.b) })
	}
}

func TestParseInt(t *testing.T) {
	for _, tc := range []struct {
		text string
		base int
		want string
	}{
		{"42", 10, "42"},
		{" -42\n", 10, "-42"},
		{"+7", 10, "7"},
		{"007", 10, "7"},
		{"1_000", 10, "1000"},
		{"1__0", 10, raises},
		{"_1", 10, raises},
		{"1_", 10, raises},
		{"", 10, raises},
		{"1.0", 10, raises},
		{"- 1", 10, raises},
		{"--1", 10, raises},
		{"ff", 16, "255"},
		{"0xFF", 16, "255"},
		{"0x_ff", 16, "255"},
		{"0xff", 10, raises},
		{"0b101", 2, "5"},
		{"0b1", 16, "177"},
		{"0o17", 0, unsupported}, // Python gives 15
		{"017", 0, unsupported},  // Python raises
		{"00", 0, unsupported},   // Python gives 0
		{"8", 8, raises},
		{"z", 36, "35"},
		{"99999999999999999999", 10, "99999999999999999999"},
	} {
		check(t, describe(tc.text, tc.base), tc.want, func() py.Value { return orRaise(py.ParseInt(tc.text, tc.base)) })
	}
}

func TestParseFloat(t *testing.T) {
	for _, tc := range []struct {
		text string
		want string
	}{
		{"1", "1.0"},
		{" 1.5 ", "1.5"},
		{".5", "0.5"},
		{"5.", "5.0"},
		{"-1e3", "-1000.0"},
		{"1E-2", "0.01"},
		{"1_0.5", "10.5"},
		{"1_.5", raises},
		{"1e400", "inf"},
		{"-Infinity", "-inf"},
		{"nan", "nan"},
		{"+nan", "nan"},
		{"", raises},
		{".", raises},
		{"1e", raises},
		{"0x1p3", raises},
		{"1,5", raises},
	} {
		check(t, describe(tc.text), tc.want, func() py.Value { return orRaise(py.ParseFloat(tc.text)) })
	}
}

func TestTruncate(t *testing.T) {
	for _, tc := range []struct {
		f    float64
		want string
	}{
		{1.9, "1"},
		{-1.9, "-1"},
		{1e+19, "10000000000000000000"},
		{9.223372036854776e+18, "9223372036854775808"},
		{math.Inf(1), raises},
		{math.NaN(), raises},
	} {
		check(t, describe(tc.f), tc.want, func() py.Value { return py.Truncate(tc.f) })
	}
}
