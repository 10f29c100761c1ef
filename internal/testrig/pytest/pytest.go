// Package pytest builds Python values for table tests, and checks what operations
// on them give or raise.
package pytest

import (
	"math/big"
	"slices"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

// What a row wants in place of a result.
const (
	// Raises is for an operation that fails in Python too.
	Raises = "(raises)"
	// Unsupported is for one that is left to the real Python.
	Unsupported = "(unsupported)"
)

// Check compares the repr of what operation gives with want.
func Check(t *testing.T, what, want string, operation func() py.Value) {
	t.Helper()
	CheckText(t, what, want, func() string { return py.Repr(operation()) })
}

// CheckText compares the text that operation gives with want.
func CheckText(t *testing.T, what, want string, operation func() string) {
	t.Helper()
	var got string
	err := py.Try(func() { got = operation() })
	switch {
	case py.IsUnsupported(err):
		got = Unsupported
	case err != nil:
		got = Raises
	}
	if got != want {
		t.Errorf("%s: got %s (error: %v), want %s", what, got, err, want)
	}
}

// List returns a list.
func List(items ...py.Value) *py.List { return py.NewList(items...) }

// Dict returns a dict of keys and values, given in turn.
func Dict(keysAndValues ...py.Value) *py.Dict {
	d := &py.Dict{}
	for pair := range slices.Chunk(keysAndValues, 2) {
		d.Set(pair[0], pair[1])
	}
	return d
}

// Huge returns an int that does not fit in 64 bits.
func Huge(digits string) *big.Int {
	n, _ := new(big.Int).SetString(digits, 10) // a slip gives nil, which fails the test
	return n
}
