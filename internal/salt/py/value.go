// Package py holds the part of Python that Salt's templates lean on: values,
// operators, methods, formatting, JSON and regular expressions.
//
// An operation gives what Python gives, raises an Error where Python raises,
// or raises an Error marked Unsupported. It never approximates.
//
// Raising is a panic, as in text/template, so that the code reads like the
// Python it follows. Callers defer Catch.
package py

import (
	"fmt"
	"math/big"
)

// A Value is nil, bool, int, *big.Int (only beyond int), float64, string,
// *Text, *List, Tuple, *Dict, *View, *Iter, Func, *Undefined or an Object.
//
// A string may have come from an event; a *Text knows which parts did.
type Value = any

// A List is Python's list.
type List struct{ Items []Value }

// NewList returns a list that owns items.
func NewList(items ...Value) *List { return &List{items} }

// A Tuple is Python's tuple.
type Tuple []Value

// A View is a range, or the keys, values or items of a dict.
type View struct {
	Type  string
	Items func() []Value
}

// An Iter is a generator: lazy, always true, and good for one pass.
type Iter struct{ Next func() (Value, bool) }

// A Func is anything that can be called.
type Func func(Args) Value

// An Object is a value with attributes of its own making.
type Object interface {
	Attr(name string) (Value, bool)
}

// Undefined stands for a missing name. It can be passed around, and raises when used.
type Undefined struct {
	Why string
	// Lenient marks the result of an `if` expression with no `else`, which
	// acts as an empty value.
	Lenient bool
}

// Undefinedf returns a strict Undefined.
func Undefinedf(format string, args ...any) *Undefined {
	return &Undefined{Why: fmt.Sprintf(format, args...)}
}

// Defined raises if v is undefined.
func Defined(v Value) {
	if u, ok := v.(*Undefined); ok {
		Raise("%s", u.Why)
	}
}

func (u *Undefined) use() {
	if !u.Lenient {
		Defined(u)
	}
}

// TypeName is type(v).__name__.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string, *Text:
		return "str"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case *View:
		return v.Type
	case *Iter:
		return "generator"
	case Func:
		return "function"
	case *Undefined:
		return "Undefined"
	}
	return "object"
}

// Truth is bool(v).
func Truth(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case *Text:
		return v.S != ""
	case *List, Tuple, *Dict, *View, *Undefined:
		return Len(v) > 0
	}
	return true
}

// AsString returns the characters of a str.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case *Text:
		return v.S, true
	}
	return "", false
}

// MustString returns the characters of v, and raises unless it is a str.
func MustString(v Value) string {
	s, ok := AsString(v)
	if !ok {
		wrongType("a str", v)
	}
	return s
}

// AsInt returns the number in an int or a bool.
func AsInt(v Value) (int, bool) {
	if b, ok := v.(bool); ok && b {
		return 1, true
	} else if ok {
		return 0, true
	}
	n, ok := v.(int)
	return n, ok
}

// MustInt returns the number in v, and raises unless it is an int or a bool.
func MustInt(v Value) int {
	n, ok := AsInt(v)
	if _, huge := v.(*big.Int); huge {
		overflow()
	} else if !ok {
		wrongType("an int", v)
	}
	return n
}

// AsFloat returns any number as a float.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// Sequence returns the items of a list or a tuple, not a copy of them.
func Sequence(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

func wrongType(want string, v Value) {
	Defined(v)
	Raise("expected %s, got %s", want, TypeName(v))
}
