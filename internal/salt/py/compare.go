package py

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Equal is a == b.
func Equal(a, b Value) bool { return equal(a, b, &Walk{}) }

func equal(a, b Value, w *Walk) bool {
	w.Enter()
	defer w.Leave()
	for _, v := range [...]Value{a, b} {
		switch v := v.(type) {
		case *Undefined:
			v.use()
		case *View, *Iter, Func, Object:
			Unsupported("a comparison with a %s", TypeName(v))
		}
	}
	if order, ok := compareScalars(a, b); ok {
		return order == 0
	}
	if TypeName(a) != TypeName(b) {
		return false
	}
	if x, ok := a.(*Dict); ok {
		y := b.(*Dict)
		for key, v := range x.All() {
			if other, ok := y.Get(key); !ok || !equal(v, other, w) {
				return false
			}
		}
		return x.Len() == y.Len()
	}
	x, _ := Sequence(a) // empty for None
	y, _ := Sequence(b)
	return slices.EqualFunc(x, y, func(a, b Value) bool { return equal(a, b, w) })
}

// Compare orders a and b as Python's < does, and raises where that does.
func Compare(a, b Value) int {
	if order, ok := compareScalars(a, b); ok {
		return order
	}
	x, ok := Sequence(a)
	if !ok || TypeName(a) != TypeName(b) {
		Defined(a)
		Defined(b)
		if _, setLike := a.(*View); setLike {
			Unsupported("a comparison with a %s", TypeName(a))
		}
		Raise("cannot compare %s with %s", TypeName(a), TypeName(b))
	}
	y, _ := Sequence(b)
	var w Walk
	for i := range min(len(x), len(y)) {
		if !equal(x[i], y[i], &w) {
			return Compare(x[i], y[i])
		}
	}
	return cmp.Compare(len(x), len(y))
}

func compareScalars(a, b Value) (order int, ok bool) {
	if x, ok := AsString(a); ok {
		y, ok := AsString(b)
		return strings.Compare(x, y), ok
	}
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	if x, y := exact(a), exact(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
}

// exact returns a number without rounding, or nil for anything else.
func exact(v Value) *big.Float {
	switch v := v.(type) {
	case float64:
		if math.IsNaN(v) {
			Unsupported("a comparison with NaN")
		}
		return big.NewFloat(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	case int, bool:
		return new(big.Float).SetInt64(int64(MustInt(v)))
	}
	return nil
}

// Contains is item in container.
func Contains(container, item Value) bool {
	switch c := container.(type) {
	case string, *Text:
		return strings.Contains(Str(c), MustString(item))
	case *Dict:
		_, ok := c.Get(item)
		return ok
	case *View:
		if c.Type == "dict_keys" {
			hash(item, &Walk{})
		}
	}
	var w Walk
	for v := range Each(container) {
		if equal(v, item, &w) {
			return true
		}
	}
	return false
}

// Sort sorts items by key, stably. A direction of -1 reverses the order.
func Sort(items []Value, key func(Value) Value, direction int) {
	type keyed struct{ key, item Value }
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return direction * Compare(a.key, b.key) })
	for i, k := range all {
		items[i] = k.item
	}
}

// Direction turns a `reverse` argument into a direction for Sort.
func Direction(reverse Value) int {
	if MustInt(reverse) != 0 {
		return -1
	}
	return 1
}

// Identity is the key that sorts items by themselves.
func Identity(v Value) Value { return v }
