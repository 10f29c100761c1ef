package jinja

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

var textFilters = map[string]filter{
	"string":     plain(py.ToText),
	"safe":       plain(py.AsMarkup),
	"escape":     plain(py.Escape),
	"e":          plain(py.Escape),
	"upper":      plain(func(v py.Value) py.Value { return method(v, "upper") }),
	"lower":      plain(func(v py.Value) py.Value { return method(v, "lower") }),
	"capitalize": plain(func(v py.Value) py.Value { return method(v, "capitalize") }),
	"center":     fixed("width", func(p []py.Value) py.Value { return method(p[0], "center", p[1]) }, 80),
	"trim":       fixed("chars", func(p []py.Value) py.Value { return method(p[0], "strip", p[1]) }, nil),
	"indent":     fixed("width first blank", indent, 4, false, false),
	"truncate":   fixed("length killwords end leeway", truncate, 255, false, "...", nil),
	"replace":    fixed("old new count", replace, nil),
	"urlencode":  plain(urlencode),
	"title": plain(func(v py.Value) string {
		return titleWord.ReplaceAllStringFunc(py.Str(v), func(word string) string {
			runes := []rune(word)
			return py.Upper(string(runes[0])) + py.Lower(string(runes[1:]))
		})
	}),
	"wordcount": plain(func(v py.Value) int { return len(word.FindAllStringIndex(py.Str(v), -1)) }),
	"format": func(_ *renderer, v py.Value, a py.Args) py.Value {
		if a.Named.Len() == 0 {
			return py.Percent(v, py.Tuple(a.Pos))
		}
		if len(a.Pos) > 0 {
			py.Raise("format takes positional or keyword arguments, not both")
		}
		return py.Percent(v, a.Named)
	},
}

var (
	word      = regexp.MustCompile(`[\pL\pN_]+`)
	titleWord = regexp.MustCompile(`[^-({\[<\t-\r\x1c-\x20\x85\pZ]+`)
)

// method calls a method of str(v).
func method(v py.Value, name string, args ...py.Value) py.Value {
	return py.GetAttr(py.ToText(v), name).(py.Func)(py.Args{Pos: args})
}

func replace(p []py.Value) py.Value {
	count := -1
	if p[3] != nil {
		count = py.MustInt(p[3])
	}
	return py.Replace(py.Str(p[0]), py.Str(p[1]), py.Str(p[2]), count)
}

// indent keeps track of holes, as it is how a macro's output is put in place.
func indent(p []py.Value) py.Value {
	source, margin := py.MustString(p[0])+"\n", p[1]
	if _, ok := py.AsString(margin); !ok {
		margin = py.Binary("*", py.Literal(" "), margin)
	}
	unit, lines := py.Str(margin), py.Lines(source)
	py.CheckText(len(source) + len(lines)*len(unit))
	var out strings.Builder
	starts := make([]int, len(lines)) // in the output
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		if i == 0 && py.Truth(p[2]) || i > 0 && (line.End > line.Start || py.Truth(p[3])) {
			out.WriteString(unit)
		}
		starts[i] = out.Len()
		out.WriteString(source[line.Start:line.End])
	}
	move := func(offset int) int {
		i, _ := slices.BinarySearchFunc(lines, offset, func(l py.Line, offset int) int { return l.Next - 1 - offset })
		return starts[i] + min(offset, lines[i].End) - lines[i].Start
	}
	result := &py.Text{S: out.String(), Markup: py.IsMarkup(p[0])}
	for _, h := range py.ToText(p[0]).Holes {
		result.Holes = append(result.Holes, py.Hole{Start: move(h.Start), End: move(h.End), Source: h.Source})
	}
	if !py.Authored(margin) {
		result.Holes = []py.Hole{{End: len(result.S)}}
	}
	return result
}

func truncate(p []py.Value) py.Value {
	length, end, leeway := py.MustInt(p[1]), py.MustString(p[3]), p[4]
	if leeway == nil {
		leeway = 5
	}
	if length < py.Len(end) || py.Compare(leeway, 0) < 0 {
		py.Raise("truncate's length must leave room for its end")
	}
	if py.Compare(py.Len(p[0])-length, leeway) <= 0 {
		return p[0]
	}
	s := py.Str(py.Slice(py.MustString(p[0]), nil, length-py.Len(end), nil))
	if at := strings.LastIndexByte(s, ' '); at >= 0 && !py.Truth(p[2]) {
		s = s[:at]
	}
	return s + end
}

func urlencode(v py.Value) string {
	if _, text := py.AsString(v); text || !py.Iterable(v) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(py.Str(v)))
	}
	if d, ok := v.(*py.Dict); ok {
		v = py.Tuple(d.Pairs())
	}
	var query []py.Value
	for item := range py.Each(v) {
		pair := py.Unpack(item, 2)
		query = append(query, url.QueryEscape(py.Str(pair[0]))+"="+url.QueryEscape(py.Str(pair[1])))
	}
	return py.Join("&", query).S
}
