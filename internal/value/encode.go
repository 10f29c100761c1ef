package value

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Encode writes v as compact JSON. Plain maps are sorted by key, a whole float
// keeps its ".0", and NaN and the infinities become their text. A Lazy is loaded.
// Types that are not event data go through encoding/json.
func Encode(v any) ([]byte, error) {
	w := newWriter(nil)
	w.value(v)
	return w.Bytes(), w.err
}

// WriteLine is Encode, to out and with a newline. It holds the value of one Lazy at
// a time. Only if the text is long may an error come after a part has been written.
func WriteLine(out io.Writer, v any) error {
	w := newWriter(out)
	w.value(v)
	w.WriteByte('\n')
	w.flush()
	return w.err
}

// FormatFloat gives the shortest text that reads back as the same float.
func FormatFloat(f float64) string {
	abs := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case abs != 0 && (abs < 1e-4 || abs >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// maxBuffered is how much text WriteLine gathers before it writes.
const maxBuffered = 1 << 20

type writer struct {
	bytes.Buffer
	enc *json.Encoder
	out io.Writer // nil if all is to stay in the buffer
	err error
}

func newWriter(out io.Writer) *writer {
	w := &writer{out: out}
	w.enc = json.NewEncoder(&w.Buffer)
	w.enc.SetEscapeHTML(false)
	return w
}

func (w *writer) flush() {
	if w.err == nil {
		_, w.err = w.WriteTo(w.out)
	}
}

func (w *writer) lazy(lazy Lazy) {
	if w.err != nil {
		return
	}
	var v any
	v, _, w.err = lazy.Load()
	w.value(v)
	if w.out != nil && w.Len() > maxBuffered {
		w.flush()
	}
}

func (w *writer) value(v any) {
	switch v := v.(type) {
	case Lazy:
		w.lazy(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			w.value(FormatFloat(v))
		} else {
			w.WriteString(FormatFloat(v))
		}
	case []any:
		w.WriteByte('[')
		for i, item := range v {
			w.comma(i)
			w.value(item)
		}
		w.WriteByte(']')
	case Map:
		w.WriteByte('{')
		for i, p := range v {
			w.entry(i, p.Key, p.Value)
		}
		w.WriteByte('}')
	case map[string]any:
		w.WriteByte('{')
		for i, k := range slices.Sorted(maps.Keys(v)) {
			w.entry(i, k, v[k])
		}
		w.WriteByte('}')
	default:
		if err := w.enc.Encode(v); err != nil {
			w.err = err
			return
		}
		w.Truncate(w.Len() - 1) // the encoder's newline
	}
}

func (w *writer) entry(i int, key string, v any) {
	w.comma(i)
	w.value(key)
	w.WriteByte(':')
	w.value(v)
}

func (w *writer) comma(i int) {
	if i > 0 {
		w.WriteByte(',')
	}
}
