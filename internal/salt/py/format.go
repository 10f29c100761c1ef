package py

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A spec says how to write one value, for both % and str.format.
type spec struct {
	fill, sign       string
	align            byte // 0, <, >, ^, or = for zeros after the sign
	width, precision int  // precision is -1 if absent
	verb             byte
}

var (
	percentSyntax = regexp.MustCompile(`^%(\([^()]*\))?([-+ 0]*)(\d{0,6})(\.\d{0,3})?([srdixXoeEfF%])`)
	fieldSyntax   = regexp.MustCompile(`^\{(\w*)((?:\.[a-zA-Z]\w*|\[[^\]{}]+\])*)(![sr])?(?::([^{}]*))?\}`)
	pathSyntax    = regexp.MustCompile(`\.\w+|\[[^\]]+\]`)
	specSyntax    = regexp.MustCompile(`^(?:(.)?([<>^]))?([-+ ]?)(0?)(\d{0,6})(\.\d{1,3})?([sdxXobeEfF]?)$`)
)

// Percent is pattern % args.
func Percent(pattern, args Value) Value {
	if IsMarkup(pattern) {
		Unsupported("%% on the result of a json, yaml, safe or escape filter")
	}
	rest, many := args.(Tuple)
	if !many {
		rest = Tuple{args}
	}
	text := fillIn(ToText(pattern), "%", func(s string, out *Builder) int {
		m := percentSyntax.FindStringSubmatch(s)
		if m == nil || m[5] == "%" && m[0] != "%%" {
			Unsupported("the format %.8q", s)
		}
		if m[5] == "%" {
			out.Write("%")
			return 2
		}
		var v Value
		var ok bool
		if m[1] != "" {
			v, ok = Item(args, m[1][1:len(m[1])-1])
			rest = nil
		} else if v, ok = at(rest, 0); ok {
			rest = rest[1:]
		}
		if !ok {
			Raise("no value for %s in the format", m[0])
		}
		out.Add(percentValue(v, m[2], m[3], m[4], m[5][0]))
		return len(m[0])
	})
	switch args.(type) {
	case *Dict, *List, *Undefined: // Python takes whatever has items for a mapping, which may go unused
	default:
		if len(rest) > 0 {
			Raise("the format has too few places for its values")
		}
	}
	return text
}

func percentValue(v Value, flags, width, precision string, verb byte) Value {
	f := spec{fill: " ", align: '>', verb: verb}
	f.sizes(width, precision)
	text := verb == 's' || verb == 'r'
	if strings.Contains(flags, "-") {
		f.align = '<'
	} else if strings.Contains(flags, "0") && !text {
		f.align = '='
	}
	if strings.Contains(flags, "+") {
		f.sign = "+"
	} else if strings.Contains(flags, " ") {
		f.sign = " "
	}
	if verb == 'r' {
		v = Derive(Repr(v), v)
	}
	if text {
		return f.text(v)
	}
	if verb == 'd' || verb == 'i' {
		if x, ok := v.(float64); ok {
			v = Truncate(x)
		}
		f.verb = 'd'
	}
	return f.number(v)
}

// format is pattern.format(...), as Jinja's sandbox does it.
func format(pattern Value, a Args) Value {
	next, numbered := 0, false
	return fillIn(ToText(pattern), "{}", func(s string, out *Builder) int {
		if len(s) > 1 && s[1] == s[0] {
			out.Write(s[:1])
			return 2
		}
		m := fieldSyntax.FindStringSubmatch(s)
		if m == nil || m[1] == "" && m[2] != "" {
			Unsupported("the format %.12q", s)
		}
		v, ok := a.Named.Get(m[1])
		if i, err := strconv.Atoi(m[1]); err == nil {
			v, ok = at(a.Pos, i)
			numbered = numbered || m[2] == ""
		} else if m[1] == "" {
			v, ok = at(a.Pos, next)
			next++
		}
		if !ok || numbered && next > 0 {
			Raise("no value for %s in the format", m[0])
		}
		for _, step := range pathSyntax.FindAllString(m[2], -1) {
			if step[0] == '.' {
				v = GetAttr(v, step[1:])
			} else {
				v = GetItem(v, PathKey(step[1:len(step)-1]))
			}
		}
		switch m[3] {
		case "!r":
			v = Derive(Repr(v), v)
		case "!s":
			v = ToText(v)
		}
		out.Add(formatValue(v, m[4]))
		return len(m[0])
	})
}

func formatValue(v Value, how string) Value {
	if how == "" {
		return v
	}
	m := specSyntax.FindStringSubmatch(how)
	_, text := AsString(v)
	if m == nil || m[4] != "" && (text || m[2] != "") || m[7] == "" && TypeName(v) == "float" {
		Unsupported("the format %q", how)
	}
	f := spec{fill: cmp.Or(m[1], " "), sign: strings.Trim(m[3], "-")}
	f.sizes(m[5], m[6])
	if text {
		if m[3] != "" || m[7] != "" && m[7] != "s" {
			Raise("the format %q is not for a str", how)
		}
		f.align = cmp.Or(m[2], "<")[0]
		return f.text(v)
	}
	f.align, f.verb = cmp.Or(m[2], ">")[0], cmp.Or(m[7], "d")[0]
	if m[4] != "" {
		f.align = '='
	}
	if f.verb == 's' || m[6] != "" && !strings.Contains("eEfF", string(f.verb)) {
		Raise("the format %q is not for a %s", how, TypeName(v))
	}
	return f.number(v)
}

// fillIn copies pattern, except that field takes over at each of the marks. It
// returns how many bytes it used.
func fillIn(pattern *Text, marks string, field func(rest string, out *Builder) int) Value {
	var out Builder
	for s := pattern.S; s != ""; {
		i := strings.IndexAny(s, marks)
		if i < 0 {
			out.Write(s)
			break
		}
		out.Write(s[:i])
		s = s[i+field(s[i:], &out):]
	}
	if len(pattern.Holes) > 0 {
		return out.Text().S
	}
	return out.Text()
}

func (f *spec) sizes(width, precision string) {
	f.width, _ = strconv.Atoi(width) // 0 if absent
	f.precision = -1
	if precision != "" {
		f.precision, _ = strconv.Atoi(precision[1:])
	}
}

func (f *spec) text(v Value) Value {
	if f.width == 0 && f.precision < 0 {
		return v
	}
	s := Str(v)
	if f.precision >= 0 {
		s = string(slice([]rune(s), nil, f.precision, nil))
	}
	return Derive(pad(s, f.width, f.align, f.fill), v)
}

func (f *spec) number(v Value) Value {
	var s string
	if base, ok := map[byte]int{'d': 10, 'x': 16, 'X': 16, 'o': 8, 'b': 2}[f.verb]; ok {
		s = bigInt(v).Text(base)
	} else {
		x, ok := AsFloat(v)
		if !ok {
			wrongType("a number", v)
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			Unsupported("a formatted %v", x)
		}
		if f.precision < 0 {
			f.precision = 6
		}
		s, f.precision = strconv.FormatFloat(x, f.verb|0x20, f.precision, 64), 0
	}
	if f.verb < 'a' {
		s = strings.ToUpper(s)
	}
	sign := f.sign
	if s[0] == '-' {
		sign, s = "-", s[1:]
	}
	s = pad(s, f.precision, '>', "0")
	if f.align == '=' {
		return Literal(sign + pad(s, f.width-len(sign), '>', "0"))
	}
	return Literal(pad(sign+s, f.width, f.align, f.fill))
}
