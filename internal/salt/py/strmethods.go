package py

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stringMethod returns the method of the str v that has this name, or nil.
func stringMethod(v Value, name string) Func {
	s := Str(v)
	if IsMarkup(v) && !slices.Contains(markupMethods, name) {
		Unsupported(".%s on the result of a json, yaml, safe or escape filter", name)
	}
	if test, ok := charTests[name]; ok {
		return func(a Args) Value { a.Take(0); return test(s) }
	}
	if recase, ok := caseChanges[name]; ok {
		return func(a Args) Value { a.Take(0); return sameKind(v, recase(s)) }
	}
	switch name {
	case "strip", "lstrip", "rstrip":
		return func(a Args) Value { return Strip(v, name, a.Take(0, nil)[0]) }
	case "format":
		return func(a Args) Value { return format(v, a) }
	case "join":
		return func(a Args) Value {
			items := Items(a.Take(1)[0])
			for _, item := range items {
				MustString(item)
			}
			return Join(v, items)
		}
	}
	method, ok := plainMethods[name]
	if !ok {
		return nil
	}
	return func(a Args) Value {
		result := method(name, s, a)
		from := append([]Value{v}, a.Values()...)
		parts, _ := Sequence(result)
		for i, part := range parts {
			parts[i] = Derive(part, from...)
		}
		return Derive(result, from...)
	}
}

// markupMethods are those that Markup does not turn into something else.
var markupMethods = strings.Fields("startswith endswith find rfind index rindex count upper lower strip lstrip rstrip")

// plainMethods know nothing of holes. Related methods share a function, which gets the name.
var plainMethods = map[string]func(name, s string, a Args) Value{
	"split": split, "rsplit": split, "partition": partition, "rpartition": partition,
	"startswith": hasAffix, "endswith": hasAffix,
	"find": find, "rfind": find, "index": find, "rindex": find, "count": find,
	"ljust": justify, "rjust": justify, "center": justify,
	"removeprefix": func(_, s string, a Args) Value { return strings.TrimPrefix(s, MustString(a.Take(1)[0])) },
	"removesuffix": func(_, s string, a Args) Value { return strings.TrimSuffix(s, MustString(a.Take(1)[0])) },
	"replace": func(_, s string, a Args) Value {
		p := a.Take(2, -1)
		return Replace(s, MustString(p[0]), MustString(p[1]), MustInt(p[2]))
	},
	"zfill": func(_, s string, a Args) Value {
		sign := ""
		if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
			sign, s = s[:1], s[1:]
		}
		return sign + pad(s, MustInt(a.Take(1)[0])-len(sign), '>', "0")
	},
	"splitlines": func(_, s string, a Args) Value {
		keep, out := Truth(a.Bind("keepends", false)[0]), NewList()
		for _, line := range Lines(s) {
			if keep {
				line.End = line.Next
			}
			out.Items = append(out.Items, s[line.Start:line.End])
		}
		return out
	},
}

// Replace is s.replace(old, with, n).
func Replace(s, old, with string, n int) string {
	count := strings.Count(s, old)
	if n >= 0 {
		count = min(count, n)
	}
	CheckText(len(s) + count*(len(with)-len(old)))
	return strings.Replace(s, old, with, n)
}

// Strip is the method strip, lstrip or rstrip.
func Strip(v Value, name string, chars Value) Value {
	t, drop := ToText(v), IsSpace
	if chars != nil {
		set := MustString(chars)
		drop = func(r rune) bool { return strings.ContainsRune(set, r) }
	}
	start, end := 0, len(t.S)
	if name != "lstrip" {
		end = len(strings.TrimRightFunc(t.S, drop))
	}
	if name != "rstrip" {
		start = end - len(strings.TrimLeftFunc(t.S[:end], drop))
	}
	return t.Cut(start, end)
}

// IsSpace is str.isspace for one character.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// A Line is s[Start:End]. Its line break runs from End to Next.
type Line struct{ Start, End, Next int }

// Lines finds the lines that s.splitlines() gives.
func Lines(s string) []Line {
	var lines []Line
	for start := 0; start < len(s); start = lines[len(lines)-1].Next {
		i := strings.IndexAny(s[start:], "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if i < 0 {
			return append(lines, Line{start, len(s), len(s)})
		}
		end := start + i
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		lines = append(lines, Line{start, end, end + size})
	}
	return lines
}

func split(name, s string, a Args) Value {
	p := a.Bind("sep maxsplit", nil, -1)
	most, sep := MustInt(p[1]), ""
	if p[0] != nil {
		if sep = MustString(p[0]); sep == "" {
			Raise("cannot split at an empty separator")
		}
	}
	turn := func(s string) string { return s }
	if name == "rsplit" {
		turn = Reverse
	}
	s, sep = turn(s), turn(sep)
	var parts []Value
	for more := true; more; {
		at, size := strings.Index(s, sep), len(sep)
		if sep == "" {
			if s = strings.TrimLeftFunc(s, IsSpace); s == "" {
				break
			}
			at = strings.IndexFunc(s, IsSpace)
		}
		if at < 0 || len(parts) == most {
			at, size, more = len(s), 0, false
		}
		parts, s = append(parts, turn(s[:at])), s[at+size:]
		checkItems(len(parts))
	}
	if name == "rsplit" {
		slices.Reverse(parts)
	}
	return &List{parts}
}

// Reverse is s[::-1].
func Reverse(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func partition(name, s string, a Args) Value {
	sep := MustString(a.Take(1)[0])
	if sep == "" {
		Raise("cannot split at an empty separator")
	}
	at, absent := strings.Index(s, sep), Tuple{s, "", ""}
	if name == "rpartition" {
		at, absent = strings.LastIndex(s, sep), Tuple{"", "", s}
	}
	if at < 0 {
		return absent
	}
	return Tuple{s[:at], sep, s[at+len(sep):]}
}

// window returns the part of s that a search looks at, and the index of its
// first character. It reports false if the bounds leave no place to look.
func window(s string, start, end Value) (part string, offset int, ok bool) {
	if start == nil && end == nil {
		return s, 0, true
	}
	runes := []rune(s)
	offset = len(runes) - len(slice(runes, start, nil, nil))
	ok = (start == nil || MustInt(start) <= len(runes)) && offset <= len(slice(runes, nil, end, nil))
	return string(slice(runes, start, end, nil)), offset, ok
}

func hasAffix(name, s string, a Args) Value {
	p, has := a.Take(1, nil, nil), strings.HasPrefix
	if name == "endswith" {
		has = strings.HasSuffix
	}
	options, many := p[0].(Tuple)
	if !many {
		options = p[:1]
	}
	s, _, ok := window(s, p[1], p[2])
	return slices.ContainsFunc(options, func(affix Value) bool { return has(s, MustString(affix)) && ok })
}

func find(name, s string, a Args) Value {
	p := a.Take(1, nil, nil)
	sub := MustString(p[0])
	s, offset, ok := window(s, p[1], p[2])
	at := strings.Index(s, sub)
	if name[0] == 'r' {
		at = strings.LastIndex(s, sub)
	}
	switch {
	case name == "count" && ok:
		return strings.Count(s, sub)
	case name == "count":
		return 0
	case ok && at >= 0:
		return offset + utf8.RuneCountInString(s[:at])
	case strings.HasSuffix(name, "index"):
		Raise("%s is not in the text", Quote(sub))
	}
	return -1
}

func justify(name, s string, a Args) Value {
	p := a.Take(1, " ")
	width, fill := MustInt(p[0]), MustString(p[1])
	if Len(fill) != 1 {
		Raise("the fill must be one character")
	}
	switch name {
	case "ljust":
		return pad(s, width, '<', fill)
	case "center":
		if gap := width - Len(s); gap > 0 && gap&width&1 == 1 {
			s = fill + s // Python leans right when the width is odd
		}
		return pad(s, width, '^', fill)
	}
	return pad(s, width, '>', fill)
}

// pad widens s with fill. align is <, > or ^, as in a format.
func pad(s string, width int, align byte, fill string) string {
	CheckText(width)
	gap, left := max(max(width, 0)-Len(s), 0), 0
	switch align {
	case '>':
		left = gap
	case '^':
		left = gap / 2
	}
	return strings.Repeat(fill, left) + s + strings.Repeat(fill, gap-left)
}
