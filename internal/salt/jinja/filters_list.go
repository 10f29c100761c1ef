package jinja

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

var listFilters = map[string]filter{
	"length":     plain(py.Len),
	"count":      plain(py.Len),
	"list":       plain(func(v py.Value) *py.List { return py.NewList(py.Items(v)...) }),
	"first":      plain(first),
	"last":       plain(last),
	"reverse":    plain(reverse),
	"sort":       fixed("reverse case_sensitive attribute", sortFilter, false, false, nil),
	"dictsort":   fixed("case_sensitive by reverse", dictsort, false, "key", false),
	"items":      plain(func(v py.Value) *py.Iter { return items(v) }),
	"batch":      fixed("linecount fill_with", batch, nil),
	"select":     selection(true, 0),
	"reject":     selection(false, 0),
	"selectattr": selection(true, 1),
	"rejectattr": selection(false, 1),
	"join":       fixed("d attribute", func(p []py.Value) py.Value { return py.Join(py.ToText(p[1]), pluck(p[0], p[2])) }, py.Literal(""), nil),
	"sum": func(r *renderer, v py.Value, a py.Args) py.Value {
		p := a.Bind("attribute start", nil, 0)
		return r.total(pluck(v, p[0]), p[1])
	},
}

func first(v py.Value) py.Value {
	for item := range py.Each(v) {
		return item
	}
	return py.Undefinedf("an empty sequence has no such item")
}

func last(v py.Value) py.Value {
	py.Len(v) // a generator cannot be read from its end
	items := py.Items(v)
	return first(py.Tuple(items[max(len(items)-1, 0):]))
}

func reverse(v py.Value) py.Value {
	if s, ok := py.AsString(v); ok {
		return py.Reverse(s)
	}
	items := py.NewList(py.Items(v)...)
	slices.Reverse(items.Items)
	if _, ok := v.(*py.Iter); ok {
		return items
	}
	return py.Iterate(items)
}

func pairs(v py.Value) []py.Value {
	d, ok := v.(*py.Dict)
	if !ok {
		py.Defined(v)
		py.Raise("expected a dict, got %s", py.TypeName(v))
	}
	return d.Pairs()
}

func items(v py.Value) *py.Iter {
	return lazily(func() py.Value {
		if _, undefined := v.(*py.Undefined); undefined {
			return py.Tuple{}
		}
		return py.Tuple(pairs(v))
	})
}

// lazily yields the items of source(), which it calls when the first is wanted.
func lazily(source func() py.Value) *py.Iter {
	var it *py.Iter
	return &py.Iter{Next: func() (py.Value, bool) {
		if it == nil {
			it = py.Iterate(source())
		}
		return it.Next()
	}}
}

func batch(p []py.Value) py.Value {
	return lazily(func() py.Value {
		size, rows := py.MustInt(p[1]), py.NewList()
		if size < 1 {
			py.Unsupported("batches of %d", size)
		}
		for row := range slices.Chunk(py.Items(p[0]), size) {
			if p[2] != nil {
				row = append(row, py.Items(py.Binary("*", py.Tuple{p[2]}, size-len(row)))...)
			}
			rows.Items = append(rows.Items, py.NewList(row...))
		}
		return rows
	})
}

// attribute follows a path such as "a.0.b", with fallback for a missing part unless that is None.
func attribute(v, path, fallback py.Value) py.Value {
	if path == nil {
		return v
	}
	keys := []py.Value{path}
	if s, ok := py.AsString(path); ok {
		keys = nil
		for part := range strings.SplitSeq(s, ".") {
			keys = append(keys, py.PathKey(part))
		}
	}
	for _, key := range keys {
		v = py.GetItem(v, key)
		if _, undefined := v.(*py.Undefined); undefined && fallback != nil {
			v = fallback
		}
	}
	return v
}

func pluck(v, path py.Value) []py.Value {
	items := py.Items(v)
	for i, item := range items {
		items[i] = attribute(item, path, nil)
	}
	return items
}

func foldCase(v, sensitive py.Value) py.Value {
	if s, ok := py.AsString(v); ok && !py.Truth(sensitive) {
		return py.Lower(s)
	}
	return v
}

func sortFilter(p []py.Value) py.Value {
	items, paths := py.Items(p[0]), p[3:]
	if _, ok := py.AsString(p[3]); ok {
		paths = py.Items(method(p[3], "split", ","))
	}
	py.Sort(items, func(item py.Value) py.Value {
		var key py.Tuple
		for _, path := range paths {
			key = append(key, foldCase(attribute(item, path, nil), p[2]))
		}
		return key
	}, py.Direction(p[1]))
	return py.NewList(items...)
}

func dictsort(p []py.Value) py.Value {
	items, by := pairs(p[0]), slices.Index([]string{"key", "value"}, py.Str(p[2]))
	if by < 0 {
		py.Raise("dictsort sorts by key or by value")
	}
	py.Sort(items, func(pair py.Value) py.Value { return foldCase(pair.(py.Tuple)[by], p[1]) }, py.Direction(p[3]))
	return py.NewList(items...)
}

func (r *renderer) total(items []py.Value, sum py.Value) py.Value {
	if _, text := py.AsString(sum); text {
		py.Raise("sum cannot add text; use join")
	}
	floats := 0
	for _, item := range items {
		// Python 3.12 began to make up for rounding errors, which three floats can show.
		if f, ok := item.(float64); ok && f*1024 != float64(int32(f*1024)) {
			floats++
		}
		sum = r.weigh(py.Binary("+", sum, item))
	}
	if floats > 0 && len(items) > 2 {
		py.Unsupported("a sum of floats")
	}
	return sum
}

// generate yields what step makes of each item of v, skipping those it turns down.
func (r *renderer) generate(v py.Value, step func(py.Value) (py.Value, bool)) *py.Iter {
	source := lazily(func() py.Value {
		if !py.Truth(v) {
			return py.Tuple{}
		}
		return v
	})
	return &py.Iter{Next: func() (py.Value, bool) {
		if r.depth++; r.depth > maxDepth {
			py.Raise("filters feed each other deeper than the limit of %d levels", maxDepth)
		}
		defer func() { r.depth-- }()
		for item := range py.Each(source) {
			r.spend(1)
			if result, ok := step(item); ok {
				return result, true
			}
		}
		return nil, false
	}}
}

func mapFilter(r *renderer, v py.Value, a py.Args) py.Value {
	return r.generate(v, func(item py.Value) (py.Value, bool) {
		if len(a.Pos) == 0 {
			p := a.Bind("attribute default", nil)
			return attribute(item, p[0], p[1]), true
		}
		name := py.MustString(a.Pos[0])
		return r.apply(name, lookupFilter(name), item, py.Args{Pos: a.Pos[1:], Named: a.Named}), true
	})
}

// selection keeps the items whose test gives keep. The test's name is argument
// testAt, and any argument before it is the attribute to test.
func selection(keep bool, testAt int) filter {
	return func(r *renderer, v py.Value, a py.Args) py.Value {
		return r.generate(v, func(item py.Value) (py.Value, bool) {
			if len(a.Pos) < testAt {
				py.Raise("the name of the attribute is missing")
			}
			subject := item
			if testAt > 0 {
				subject = attribute(item, a.Pos[0], nil)
			}
			if rest := a.Pos[testAt:]; len(rest) > 0 {
				subject = r.apply("", lookupTest(py.MustString(rest[0])), subject, py.Args{Pos: rest[1:], Named: a.Named})
			}
			return item, py.Truth(subject) == keep
		})
	}
}
