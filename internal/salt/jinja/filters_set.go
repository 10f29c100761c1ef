package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

// setFilters are Salt's filters for lists. Given a str or a tuple, most return
// a Python set, whose order changes from one process to the next.
var setFilters = map[string]filter{
	"min":        plain(func(v py.Value) py.Value { return extreme(v, "<") }),
	"max":        plain(func(v py.Value) py.Value { return extreme(v, ">") }),
	"flatten":    fixed("levels preserve_nulls", flatten, nil, false),
	"zip":        zip,
	"unique":     onLists(0, func(_ *renderer, a, _ []py.Value) []py.Value { return a }),
	"union":      onLists(1, func(_ *renderer, a, b []py.Value) []py.Value { return slices.Concat(a, b) }),
	"difference": onLists(1, (*renderer).without),
	"intersect":  onLists(1, func(r *renderer, a, b []py.Value) []py.Value { return r.without(a, r.without(a, b)) }),
	"symmetric_difference": onLists(1, func(r *renderer, a, b []py.Value) []py.Value {
		return append(r.without(a, b), r.without(b, a)...)
	}),
	"avg": func(r *renderer, v py.Value, a py.Args) py.Value {
		a.Take(0)
		return py.Binary("/", r.total(listItems(v), 0), py.Len(v))
	},
	"exactly_one_true": plain(func(v py.Value) bool { return countTrue(v) == 1 }),
	"exactly_n_true":   fixed("amount", func(p []py.Value) py.Value { return countTrue(p[0]) == max(py.MustInt(p[1]), 0) }, 1),
}

func listItems(v py.Value) []py.Value {
	list, ok := v.(*py.List)
	if !ok {
		py.Defined(v)
		py.Unsupported("a filter for lists on a %s", py.TypeName(v))
	}
	return list.Items
}

// onLists makes a filter that takes others more lists, and drops repeats from what f returns.
func onLists(others int, f func(r *renderer, a, b []py.Value) []py.Value) filter {
	return func(r *renderer, v py.Value, a py.Args) py.Value {
		var second []py.Value
		for _, other := range a.Take(others) {
			second = listItems(other)
		}
		out := py.NewList()
		for _, item := range f(r, listItems(v), second) {
			if !py.Contains(r.weigh(out), item) {
				out.Items = append(out.Items, item)
			}
		}
		return out
	}
}

func (r *renderer) without(a, b []py.Value) []py.Value {
	return slices.DeleteFunc(slices.Clone(a), func(item py.Value) bool { return py.Contains(r.weigh(py.Tuple(b)), item) })
}

func extreme(v py.Value, op string) py.Value {
	items := py.Items(v)
	if len(items) == 0 {
		py.Raise("an empty sequence has no least or greatest item")
	}
	best := items[0]
	for _, item := range items[1:] {
		if compare(op, item, best) {
			best = item
		}
	}
	return best
}

func countTrue(v py.Value) (n int) {
	for item := range py.Each(v) {
		if py.Truth(item) {
			n++
		}
	}
	return n
}

func flatten(p []py.Value) py.Value {
	out, levels := py.NewList(), py.MaxItems
	if p[1] != nil {
		levels = py.MustInt(p[1])
	}
	var walk py.Walk
	seen := map[*py.List]bool{}
	var add func(v py.Value, levels int)
	add = func(v py.Value, levels int) {
		if list, ok := v.(*py.List); ok && seen[list] {
			py.Raise("flatten met the same list twice")
		} else if ok {
			seen[list] = true
		}
		for item := range py.Each(v) {
			walk.Enter()
			switch {
			case !py.Truth(p[2]) && py.Contains(py.Tuple{nil, "None", "null"}, item):
			case levels > 0 && isIter(item):
				add(item, levels-1)
			default:
				out.Items = append(out.Items, item)
			}
			walk.Leave()
		}
	}
	add(p[0], levels)
	return out
}

func zip(r *renderer, v py.Value, a py.Args) py.Value {
	if u := undefinedIn(v, &py.Walk{}); u != nil {
		return u
	}
	sources := []*py.Iter{py.Iterate(v)}
	for _, other := range a.Take(len(a.Pos)) {
		sources = append(sources, py.Iterate(other))
	}
	return &py.Iter{Next: func() (py.Value, bool) {
		r.spend(len(sources))
		var row py.Tuple
		for _, source := range sources {
			item, ok := source.Next()
			if !ok {
				return nil, false
			}
			row = append(row, item)
		}
		return row, true
	}}
}
