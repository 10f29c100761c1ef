package py

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
)

// A Dict is Python's dict. The zero value is empty, and nil can be read.
type Dict struct {
	keys, values []Value
	index        map[any]int
}

// Len is the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.keys)
}

// Get returns the value under key.
func (d *Dict) Get(key Value) (Value, bool) {
	if h := hash(key, &Walk{}); d != nil {
		if i, ok := d.index[h]; ok {
			return d.values[i], true
		}
	}
	return nil, false
}

// Set stores v under key. A key that is there already keeps its place.
func (d *Dict) Set(key, v Value) {
	h := hash(key, &Walk{})
	if i, ok := d.index[h]; ok {
		d.values[i] = v
		return
	}
	if d.index == nil {
		d.index = map[any]int{}
	}
	d.index[h] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, v)
}

// Pop removes key, and returns its value.
func (d *Dict) Pop(key Value) (Value, bool) {
	h := hash(key, &Walk{})
	at, ok := d.index[h]
	if !ok {
		return nil, false
	}
	v := d.values[at]
	d.keys, d.values = slices.Delete(d.keys, at, at+1), slices.Delete(d.values, at, at+1)
	delete(d.index, h)
	for k, i := range d.index {
		if i > at {
			d.index[k] = i - 1
		}
	}
	return v, true
}

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < d.Len(); i++ {
			if !yield(d.keys[i], d.values[i]) {
				return
			}
		}
	}
}

// Pairs is list(d.items()).
func (d *Dict) Pairs() []Value {
	pairs := make([]Value, 0, d.Len())
	for k, v := range d.All() {
		pairs = append(pairs, Tuple{k, v})
	}
	return pairs
}

// Update is d.update(*a.Pos, **a.Named).
func (d *Dict) Update(a Args) {
	from := Args{Pos: a.Pos}.Take(0, Tuple{})[0]
	if other, ok := from.(*Dict); ok {
		from = Tuple(other.Pairs())
	}
	Defined(from)
	for _, pair := range append(Items(from), a.Named.Pairs()...) {
		kv := Unpack(pair, 2)
		d.Set(kv[0], kv[1])
	}
}

// compositeKey keeps the spelling of a tuple or a huge number apart from a str.
type compositeKey string

// hash returns a Go map key that is equal for values that are equal in Python.
func hash(v Value, w *Walk) any {
	switch k := v.(type) {
	case nil, string, int:
		return v
	case *Text:
		return k.S
	case bool:
		return MustInt(k)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<62 {
			return int(k)
		}
		return k
	case *big.Int:
		return compositeKey(k.String())
	case Tuple:
		var key Builder
		for _, item := range k {
			w.Enter()
			h := hash(item, w)
			key.Write(fmt.Sprintf("%T%#v,", h, h))
			w.Leave()
		}
		return compositeKey(key.Text().S)
	case *List, *Dict:
		Raise("a %s cannot be a key", TypeName(v))
	case *Undefined:
		k.use()
	}
	Unsupported("a %s as a key", TypeName(v))
	return nil
}
