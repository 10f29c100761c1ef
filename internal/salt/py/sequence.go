package py

import (
	"iter"
	"slices"
	"unicode/utf8"
)

// Len is len(v).
func Len(v Value) int {
	switch v := v.(type) {
	case string, *Text:
		return utf8.RuneCountInString(Str(v))
	case *List:
		return len(v.Items)
	case Tuple:
		return len(v)
	case *Dict:
		return v.Len()
	case *View:
		return len(v.Items())
	case *Undefined:
		v.use()
		return 0
	case Object:
		Unsupported("the length of an object")
	}
	Raise("a %s has no length", TypeName(v))
	return 0
}

// Iterable reports whether iter(v) works.
func Iterable(v Value) bool {
	switch v := v.(type) {
	case string, *Text, *List, Tuple, *Dict, *View, *Iter:
		return true
	case *Undefined:
		v.use()
		return true
	case Object:
		Unsupported("a loop over an object")
	}
	return false
}

// Iterate is iter(v).
func Iterate(v Value) *Iter {
	if !Iterable(v) {
		Raise("cannot loop over a %s", TypeName(v))
	}
	var items func() []Value // read anew each turn, as a loop may change its list
	switch v := v.(type) {
	case *Iter:
		return v
	case *List:
		items = func() []Value { return v.Items }
	case *Dict:
		items = steady(func() []Value { return v.keys }, v.keys)
	case *View:
		items = fixed(v.Items())
	case string, *Text:
		checkItems(Len(v))
		var chars []Value
		for _, r := range Str(v) {
			chars = append(chars, Derive(string(r), v))
		}
		items = fixed(chars)
	default:
		tuple, _ := v.(Tuple)
		items = fixed(tuple)
	}
	i := 0
	return &Iter{func() (Value, bool) {
		if all := items(); i < len(all) {
			i++
			return all[i-1], true
		}
		return nil, false
	}}
}

func fixed(items []Value) func() []Value { return func() []Value { return items } }

func steady(now func() []Value, before []Value) func() []Value {
	return func() []Value {
		if len(now()) != len(before) {
			Raise("a dict changed size during a loop over it")
		}
		return now()
	}
}

// Each yields the items of v.
func Each(v Value) iter.Seq[Value] {
	it := Iterate(v)
	return func(yield func(Value) bool) {
		for item, ok := it.Next(); ok; item, ok = it.Next() {
			if !yield(item) {
				return
			}
		}
	}
}

// Items is list(v), as a new slice.
func Items(v Value) []Value { return slices.Collect(Each(v)) }

// Unpack returns the items of v, of which there must be n.
func Unpack(v Value, n int) []Value {
	items := Items(v)
	if len(items) != n {
		Raise("expected %d values to unpack, got %d", n, len(items))
	}
	return items
}

// Item is v[key], or false where Python raises a TypeError or a LookupError.
func Item(v, key Value) (Value, bool) {
	Defined(v)
	if d, ok := v.(*Dict); ok {
		switch key.(type) {
		case *List, *Dict:
			return nil, false
		}
		return d.Get(key)
	}
	i, ok := AsInt(key)
	if !ok {
		return nil, false
	}
	if s, ok := AsString(v); ok {
		r, ok := at([]rune(s), i)
		return sameKind(v, string(r)), ok
	}
	if view, ok := v.(*View); ok && view.Type == "range" {
		return at(view.Items(), i)
	}
	items, _ := Sequence(v)
	return at(items, i)
}

func at[T any](items []T, i int) (item T, ok bool) {
	if i < 0 {
		i += len(items)
	}
	if i < 0 || i >= len(items) {
		return item, false
	}
	return items[i], true
}

// Slice is v[start:stop:step].
func Slice(v, start, stop, step Value) Value {
	if s, ok := AsString(v); ok {
		return sameKind(v, string(slice([]rune(s), start, stop, step)))
	}
	if view, ok := v.(*View); ok && view.Type == "range" {
		return &View{"range", fixed(slice(view.Items(), start, stop, step))}
	}
	items, ok := Sequence(v)
	if !ok {
		wrongType("a str or a list to slice", v)
	}
	return like(v, slice(items, start, stop, step))
}

func slice[T any](items []T, start, stop, step Value) []T {
	n, by := len(items), 1
	if step != nil {
		by = min(max(MustInt(step), -n-1), n+1)
	}
	if by == 0 {
		Raise("a slice's step cannot be zero")
	}
	first, last := 0, n
	if by < 0 {
		first, last = n-1, -1
	}
	bound := func(v Value, absent int) int {
		if v == nil {
			return absent
		}
		i := MustInt(v)
		if i < 0 {
			i += n
		}
		return min(max(i, min(first, last)), max(first, last))
	}
	var out []T
	for i, end := bound(start, first), bound(stop, last); (end-i)*by > 0; i += by {
		out = append(out, items[i])
	}
	return out
}

// Range is the sandbox's range().
func Range(a Args) Value {
	const most = 100_000
	p := a.Take(1, nil, 1)
	if len(a.Pos) == 1 {
		p[0], p[1] = 0, p[0]
	}
	i, stop, step := MustInt(p[0]), MustInt(p[1]), MustInt(p[2])
	if step == 0 {
		Raise("a range's step cannot be zero")
	}
	var items []Value
	for ; step > 0 && i < stop || step < 0 && i > stop; i += step {
		if items = append(items, i); len(items) > most {
			Raise("a range is longer than the limit of %d items", most)
		}
	}
	return &View{"range", fixed(items)}
}
