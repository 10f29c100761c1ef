package jinja

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// A filter, or a test, works on the value before the bar or the `is`.
type filter func(r *renderer, v py.Value, a py.Args) py.Value

// fixed makes a filter of f, which gets the value and then one argument for each of params.
func fixed(params string, f func(p []py.Value) py.Value, defaults ...py.Value) filter {
	return func(_ *renderer, v py.Value, a py.Args) py.Value {
		return f(append([]py.Value{v}, a.Bind(params, defaults...)...))
	}
}

// plain makes a filter that takes no arguments.
func plain[T any](f func(py.Value) T) filter {
	return fixed("", func(p []py.Value) py.Value { return f(p[0]) })
}

// filters are Jinja's, except where Salt replaces them, and Salt's. map is in lookupFilter.
var filters = merged(textFilters, listFilters, saltFilters, map[string]filter{
	"default": fixed("default_value boolean", defaultFilter, py.Literal(""), false),
	"d":       fixed("default_value boolean", defaultFilter, py.Literal(""), false),
	"int":     fixed("default base", toInt, 0, 10),
	"float":   fixed("default", toFloat, 0.0),
	"round":   fixed("precision method", round, 0, "common"),
	"abs": plain(func(v py.Value) py.Value {
		if f, ok := v.(float64); ok {
			return math.Abs(f)
		}
		return py.Binary("*", v, py.Compare(v, 0)|1)
	}),
})

func merged(tables ...map[string]filter) map[string]filter {
	all := map[string]filter{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

func lookupFilter(name string) filter {
	if name == "map" { // it looks up filters itself, so it cannot be in their table
		return mapFilter
	}
	f, ok := filters[name]
	if !ok {
		py.Unsupported("the filter %s", name)
	}
	return f
}

// markupShy filters meet Markup's own methods in Python, which escape their arguments.
var markupShy = strings.Fields("format truncate title center quote regex_replace regex_escape path_join reverse list first last yaml_encode")

func (r *renderer) apply(name string, f filter, v py.Value, a py.Args) py.Value {
	if py.IsMarkup(v) && slices.Contains(markupShy, name) {
		py.Unsupported("the filter %s on the result of a json, yaml, safe or escape filter", name)
	}
	if name == "default" || name == "d" || name == "defined" {
		return f(r, v, a)
	}
	for _, arg := range a.Pos {
		r.weigh(arg)
	}
	result := r.weigh(f(r, r.weigh(v), a))
	if _, ok := result.(string); ok {
		return py.Derive(result, v, py.Tuple(a.Values()))
	}
	return result
}

func defaultFilter(p []py.Value) py.Value {
	if _, undefined := p[0].(*py.Undefined); undefined || py.Truth(p[2]) && !py.Truth(p[0]) {
		return p[1]
	}
	return p[0]
}

func toInt(p []py.Value) py.Value {
	if py.TypeName(p[0]) == "int" {
		return p[0]
	}
	if s, ok := py.AsString(p[0]); ok {
		if n, ok := py.ParseInt(s, py.MustInt(p[2])); ok {
			return n
		}
	}
	f := toFloat([]py.Value{p[0], math.NaN()}).(float64)
	if math.IsInf(f, 0) && py.TypeName(p[0]) == "str" || math.IsNaN(f) {
		return p[1]
	}
	return py.Truncate(f)
}

func toFloat(p []py.Value) py.Value {
	py.Defined(p[0])
	f, ok := py.AsFloat(p[0])
	if s, text := py.AsString(p[0]); text {
		f, ok = py.ParseFloat(s)
	}
	if !ok {
		return p[1]
	}
	return f
}

func round(p []py.Value) py.Value {
	places := py.MustInt(p[1])
	f, ok := py.AsFloat(p[0])
	if !ok || places < 0 || places > 15 || math.Abs(f) >= 1e15 || math.IsNaN(f) {
		py.Defined(p[0])
		py.Unsupported("round of %.20s to %d places", py.Repr(p[0]), places)
	}
	scale := py.Binary("**", 10, places)
	scaled, _ := py.AsFloat(py.Binary("*", p[0], scale))
	switch py.Str(p[2]) {
	case "ceil":
		return py.Binary("/", py.Truncate(math.Ceil(scaled)), scale)
	case "floor":
		return py.Binary("/", py.Truncate(math.Floor(scaled)), scale)
	case "common":
	default:
		py.Raise("round's method must be common, ceil or floor")
	}
	if n, ok := py.AsInt(p[0]); ok {
		return n
	}
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'f', places, 64), 64)
	return f
}
