// Package value converts between JSON text and event data.
//
// Event data is nil, bool, int, uint64 (above the range of int), float64,
// string, []any, and either map[string]any or, where key order matters, Map.
// Unlike encoding/json alone, these functions keep 3 apart from 3.0, as Salt does.
package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// MaxDepth is how deeply lists and maps may nest.
const MaxDepth = 200

// ErrTooDeep reports data that nests past MaxDepth.
var ErrTooDeep = fmt.Errorf("data nests deeper than the limit of %d levels", MaxDepth)

// A Map is an object whose keys keep their order.
type Map []Pair

// A Pair is one entry of a Map.
type Pair struct {
	Key   string
	Value any
}

// Get returns the value under key.
func (m Map) Get(key string) (any, bool) {
	for _, p := range m {
		if p.Key == key {
			return p.Value, true
		}
	}
	return nil, false
}

// MarshalJSON writes the entries in order.
func (m Map) MarshalJSON() ([]byte, error) { return Encode(m) }

// Decode parses one JSON value, with objects as map[string]any.
func Decode(text []byte) (any, error) {
	dec := newDecoder(text)
	var v any
	if err := dec.Decode(&v); err != nil {
		return nil, err
	}
	return resolveNumbers(v), atEnd(dec)
}

// DecodeOrdered parses one JSON value, with objects as Map. A repeated key
// keeps its first place and its last value, as in Python.
func DecodeOrdered(text []byte) (any, error) {
	if err := CheckDepth(text); err != nil {
		return nil, err
	}
	dec := newDecoder(text)
	v, err := nextOrdered(dec)
	if err != nil {
		return nil, err
	}
	return v, atEnd(dec)
}

// CheckDepth returns ErrTooDeep if JSON text nests past MaxDepth.
func CheckDepth(text []byte) error {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '[', '{':
			depth++
			if depth > MaxDepth {
				return ErrTooDeep
			}
		case ']', '}':
			depth--
		}
	}
	return nil
}

func newDecoder(text []byte) *json.Decoder {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec
}

func atEnd(dec *json.Decoder) error {
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

func resolveNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		return number(string(v))
	case []any:
		for i, item := range v {
			v[i] = resolveNumbers(item)
		}
	case map[string]any:
		for k, item := range v {
			v[k] = resolveNumbers(item)
		}
	}
	return v
}

func number(s string) any {
	if !strings.Contains(s, ".") { // spares a fraction the cost of two errors
		if n, err := strconv.Atoi(s); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(s, 10, 64); err == nil {
			return n
		}
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return f
	}
	return s
}

func nextOrdered(dec *json.Decoder) (any, error) {
	tok, err := dec.Token()
	if err != nil {
		return nil, err
	}
	switch tok {
	case json.Delim('['):
		list := []any{}
		for dec.More() {
			item, err := nextOrdered(dec)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = dec.Token()
		return list, err
	case json.Delim('{'):
		return nextMap(dec)
	}
	return resolveNumbers(tok), nil
}

func nextMap(dec *json.Decoder) (Map, error) {
	m := Map{}
	place := map[string]int{}
	for dec.More() {
		tok, err := dec.Token()
		if err != nil {
			return nil, err
		}
		key, _ := tok.(string)
		item, err := nextOrdered(dec)
		if err != nil {
			return nil, err
		}
		if i, repeated := place[key]; repeated {
			m[i].Value = item
			continue
		}
		place[key] = len(m)
		m = append(m, Pair{key, item})
	}
	_, err := dec.Token()
	return m, err
}
