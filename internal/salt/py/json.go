package py

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/natron/natron/internal/value"
)

// LoadJSON is json.loads(text).
func LoadJSON(text []byte) Value {
	if err := value.CheckDepth(text); err != nil {
		Raise("%v", err)
	}
	if !json.Valid(text) {
		if s := string(text); strings.Contains(s, "NaN") || strings.Contains(s, "Infinity") {
			Unsupported("NaN or Infinity in JSON")
		}
		Raise("%.40q is not JSON", text)
	}
	r := jsonReader{string(text)}
	return r.value()
}

// A jsonReader reads valid JSON. It runs for every event, and is several times
// as fast as a json.Decoder's tokens, the other way to keep the order of keys.
type jsonReader struct{ rest string }

// next skips to the next token and returns its first byte.
func (r *jsonReader) next() byte {
	r.rest = strings.TrimLeft(r.rest, " \t\r\n,:")
	return r.rest[0]
}

func (r *jsonReader) take(n int) (token string) {
	token, r.rest = r.rest[:n], r.rest[n:]
	return token
}

func (r *jsonReader) value() Value {
	switch r.next() {
	case '{':
		d := &Dict{}
		for r.take(1); r.next() != '}'; {
			d.Set(r.value(), r.value())
		}
		r.take(1)
		return d
	case '[':
		l := NewList()
		for r.take(1); r.next() != ']'; {
			l.Items = append(l.Items, r.value())
		}
		r.take(1)
		return l
	case '"':
		return r.string()
	}
	end := strings.IndexAny(r.rest, " \t\r\n,]}")
	if end < 0 {
		end = len(r.rest)
	}
	switch token := r.take(end); {
	case token == "null":
		return nil
	case token == "true" || token == "false":
		return token == "true"
	case strings.ContainsAny(token, ".eE"):
		f, _ := strconv.ParseFloat(token, 64) // out of range is infinity in Python too
		return f
	default:
		if n, err := strconv.Atoi(token); err == nil {
			return n
		}
		n, ok := ParseInt(token, 10)
		if !ok {
			Raise("a number is longer than the limit of %d bits", maxBits)
		}
		return n
	}
}

func (r *jsonReader) string() (s string) {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	token := r.take(end + 1)
	if !escaped {
		return token[1:end]
	}
	_ = json.Unmarshal([]byte(token), &s) // known to be valid
	return s
}

// JSONStyle holds the options of json.dumps.
type JSONStyle struct {
	SortKeys, ASCII bool
	Indent          Value // None, a number of spaces, or a str
}

// DumpJSON is json.dumps(v).
func DumpJSON(v Value, style JSONStyle) string {
	w := jsonWriter{JSONStyle: style}
	if indent, ok := AsString(style.Indent); ok {
		w.unit = indent
	} else if style.Indent != nil {
		w.unit = Str(repeat(" ", MustInt(style.Indent)))
	}
	w.value(v)
	return w.out.Text().S
}

type jsonWriter struct {
	JSONStyle
	unit string
	out  Builder
	walk Walk
}

func (w *jsonWriter) value(v Value) {
	w.walk.Enter()
	defer w.walk.Leave()
	switch v := v.(type) {
	case string, *Text:
		w.string(Str(v))
	case *List, Tuple:
		w.collection("[", Items(v), "]", w.value)
	case *Dict:
		pairs := v.Pairs()
		if w.SortKeys {
			Sort(pairs, func(pair Value) Value { return pair.(Tuple)[0] }, 1)
		}
		w.collection("{", pairs, "}", func(pair Value) {
			key, ok := AsString(pair.(Tuple)[0])
			if !ok {
				key = jsonScalar(pair.(Tuple)[0])
			}
			w.string(key)
			w.out.Write(": ")
			w.value(pair.(Tuple)[1])
		})
	default:
		w.out.Write(jsonScalar(v))
	}
}

func jsonScalar(v Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case int, *big.Int:
		return Repr(v)
	case float64:
		if math.IsNaN(v) {
			return "NaN"
		}
		return strings.Replace(Repr(v), "inf", "Infinity", 1)
	}
	wrongType("a value that JSON can hold", v)
	return ""
}

func (w *jsonWriter) collection(open string, items []Value, end string, write func(Value)) {
	w.out.Write(open)
	for i, item := range items {
		if i > 0 && w.Indent == nil {
			w.out.Write(", ")
		} else if i > 0 {
			w.out.Write(",")
		}
		w.newline(w.walk.depth)
		write(item)
	}
	if len(items) > 0 {
		w.newline(w.walk.depth - 1)
	}
	w.out.Write(end)
}

func (w *jsonWriter) newline(depth int) {
	if w.Indent != nil {
		w.out.Write("\n" + Str(repeat(w.unit, depth)))
	}
}

func (w *jsonWriter) string(s string) {
	b := []byte{'"'}
	for _, r := range s {
		if i := strings.IndexRune("\"\\\n\r\t\b\f", r); i >= 0 {
			b = append(b, '\\', `"\nrtbf`[i])
		} else if r < ' ' || r > '~' && w.ASCII {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		} else {
			b = append(b, string(r)...)
		}
	}
	w.out.Write(string(append(b, '"')))
}

// ToData turns v into event data, as package value defines it. A number too
// large for msgpack becomes text, as it does when Salt sends it; a job id is one.
func ToData(v Value) any { return toData(v, &Walk{}) }

func toData(v Value, w *Walk) any {
	w.Enter()
	defer w.Leave()
	switch v := v.(type) {
	case *Text:
		return v.S
	case *big.Int:
		if v.IsUint64() {
			return v.Uint64()
		}
		return v.String()
	case *List, Tuple:
		list := []any{}
		for item := range Each(v) {
			list = append(list, toData(item, w))
		}
		return list
	case *Dict:
		m := make(value.Map, 0, v.Len())
		for key, item := range v.All() {
			name, ok := AsString(key)
			if !ok {
				name = jsonScalar(key)
			}
			m = append(m, value.Pair{Key: name, Value: toData(item, w)})
		}
		return m
	}
	return v
}
