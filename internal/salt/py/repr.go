package py

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/value"
)

// A Printable is an Object that str() can turn into text.
type Printable interface{ Text() *Text }

// Str is str(v).
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case *Text:
		return v.S
	case *Undefined:
		v.use()
		return ""
	case Printable:
		return v.Text().S
	}
	return Repr(v)
}

// Repr is repr(v).
func Repr(v Value) string { return ReprWith(v, Quote) }

// ReprWith is Repr, except that quote spells the strings that are values of a dict.
func ReprWith(v Value, quote func(string) string) string {
	p := printer{quote: quote}
	p.value(v)
	return p.out.Text().S
}

type printer struct {
	out   Builder
	walk  Walk
	quote func(string) string
}

func (p *printer) value(v Value) {
	p.walk.Enter()
	defer p.walk.Leave()
	switch v := v.(type) {
	case nil:
		p.out.Write("None")
	case bool:
		if v {
			p.out.Write("True")
		} else {
			p.out.Write("False")
		}
	case int:
		p.out.Write(strconv.Itoa(v))
	case *big.Int:
		p.out.Write(v.String())
	case float64:
		p.out.Write(value.FormatFloat(v))
	case string, *Text:
		if IsMarkup(v) {
			p.out.Write("Markup(" + Quote(Str(v)) + ")")
		} else {
			p.out.Write(Quote(Str(v)))
		}
	case *List:
		p.items("[", v.Items, "]")
	case Tuple:
		if len(v) == 1 {
			p.items("(", v, ",)")
		} else {
			p.items("(", v, ")")
		}
	case *Dict:
		p.dict(v)
	case *View:
		if v.Type == "range" {
			Unsupported("a printed range")
		}
		p.out.Write(v.Type + "(" + p.plain(NewList(v.Items()...)) + ")")
	case *Undefined:
		p.out.Write("Undefined")
	default:
		Unsupported("a printed %s", TypeName(v))
	}
}

// plain spells v without the custom quoting, but within the same bounds.
func (p *printer) plain(v Value) string {
	inner := printer{walk: p.walk, quote: Quote}
	inner.value(v)
	p.walk = inner.walk
	return inner.out.Text().S
}

func (p *printer) items(open string, items []Value, end string) {
	p.out.Write(open)
	for i, item := range items {
		if i > 0 {
			p.out.Write(", ")
		}
		p.value(item)
	}
	p.out.Write(end)
}

func (p *printer) dict(d *Dict) {
	p.out.Write("{")
	for i, key := range d.keys {
		if i > 0 {
			p.out.Write(", ")
		}
		p.value(key)
		p.out.Write(": ")
		Defined(d.values[i])
		if s, ok := AsString(d.values[i]); ok && !IsMarkup(d.values[i]) {
			p.out.Write(p.quote(s))
		} else {
			p.value(d.values[i])
		}
	}
	p.out.Write("}")
}

// Quote is repr(s).
func Quote(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	b.WriteRune(quote)
	for _, r := range s {
		switch {
		case r == quote || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r == '\t':
			b.WriteString(`\t`)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	b.WriteRune(quote)
	return b.String()
}
