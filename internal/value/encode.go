package value

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Encode writes v as compact JSON. Plain maps are sorted by key, a whole float
// keeps its ".0", and NaN and the infinities become their text. Types that are
// not event data go through encoding/json.
func Encode(v any) ([]byte, error) {
	var w writer
	w.enc = json.NewEncoder(&w.Buffer)
	w.enc.SetEscapeHTML(false)
	w.value(v)
	return w.Bytes(), w.err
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

type writer struct {
	bytes.Buffer
	enc *json.Encoder
	err error
}

func (w *writer) value(v any) {
	switch v := v.(type) {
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
