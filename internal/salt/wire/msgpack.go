package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/natron/natron/internal/value"
)

// MaxMessage is the most bytes that one message from the master may have.
const MaxMessage = 128 << 20

// ErrTooLarge reports a message that is past MaxMessage.
var ErrTooLarge = errors.New("message is larger than the limit of 128 MiB")

// A source is a reader that msgpack.Decoder does not read ahead of.
type source interface {
	io.Reader
	io.ByteScanner
}

// A transcoder turns msgpack straight into JSON. That keeps key order and number
// types, builds no tree, and trusts no length until its bytes have come.
type transcoder struct {
	src     source
	dec     *msgpack.Decoder
	out     []byte
	scratch []byte
	fields  []field // the entries of the outermost map
}

// maxFields is how many entries of the outermost map can be found without parsing.
const maxFields = 1000

// A field is where one entry's quoted key and value lie in the JSON.
type field struct{ key, value, end int }

func newTranscoder(src source) *transcoder {
	return &transcoder{src: src, dec: msgpack.NewDecoder(src)}
}

// transcode converts a message that is exactly one value.
func transcode(message []byte) (*transcoder, error) {
	src := bytes.NewReader(message)
	t := newTranscoder(src)
	t.out = make([]byte, 0, len(message)+len(message)/4+32)
	if err := t.value(0); err != nil {
		return nil, fmt.Errorf("bad msgpack: %w", err)
	}
	if src.Len() > 0 {
		return nil, errors.New("bad msgpack: bytes follow the value")
	}
	return t, nil
}

// ToJSON converts a message of msgpack.
func ToJSON(message []byte) ([]byte, error) {
	t, err := transcode(message)
	if err != nil {
		return nil, err
	}
	return t.out, nil
}

func (t *transcoder) value(depth int) error {
	code, err := t.dec.PeekCode()
	switch {
	case err != nil:
		return err
	case len(t.out) > 2*MaxMessage:
		return ErrTooLarge
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		n, err := t.dec.DecodeBytesLen()
		if err != nil {
			return err
		}
		t.scratch, err = readN(t.src, t.scratch[:0], n)
		t.out = appendString(t.out, t.scratch)
		return err
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return t.collection("{}", t.dec.DecodeMapLen, t.entry, depth+1)
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return t.collection("[]", t.dec.DecodeArrayLen, t.value, depth+1)
	case msgpcode.IsExt(code):
		return t.extension()
	}
	scalar, err := t.dec.DecodeInterfaceLoose()
	switch v := scalar.(type) {
	case nil:
		t.out = append(t.out, "null"...)
	case bool:
		t.out = strconv.AppendBool(t.out, v)
	case int64:
		t.out = strconv.AppendInt(t.out, v, 10)
	case uint64:
		t.out = strconv.AppendUint(t.out, v, 10)
	case float64:
		if text := value.FormatFloat(v); math.IsNaN(v) || math.IsInf(v, 0) {
			t.out = strconv.AppendQuote(t.out, text)
		} else {
			t.out = append(t.out, text...)
		}
	}
	return err
}

func (t *transcoder) collection(brackets string, length func() (int, error), item func(depth int) error, depth int) error {
	if depth > value.MaxDepth {
		return value.ErrTooDeep
	}
	n, err := length()
	t.out = append(t.out, brackets[0])
	for i := 0; i < n && err == nil; i++ {
		if i > 0 {
			t.out = append(t.out, ',')
		}
		err = item(depth)
	}
	t.out = append(t.out, brackets[1])
	return err
}

func (t *transcoder) entry(depth int) error {
	key := len(t.out)
	// A key may be a tuple, but nothing deeper: each level would double the quoting.
	if err := t.value(max(depth, value.MaxDepth-1)); err != nil {
		return err
	}
	if t.out[key] != '"' {
		t.scratch = append(t.scratch[:0], t.out[key:]...)
		t.out = appendString(t.out[:key], t.scratch)
	}
	t.out = append(t.out, ':')
	start := len(t.out)
	err := t.value(depth)
	if depth == 1 && len(t.fields) < maxFields {
		t.fields = append(t.fields, field{key, start, len(t.out)})
	}
	return err
}

// extension writes Salt's datetime as ISO text, and any other type as its bytes.
func (t *transcoder) extension() error {
	const datetime = 78
	kind, n, err := t.dec.DecodeExtHeader()
	if err != nil {
		return err
	}
	if t.scratch, err = readN(t.src, t.scratch[:0], n); err != nil {
		return err
	}
	if when, err := time.Parse("20060102T15:04:05.000000", string(t.scratch)); kind == datetime && err == nil {
		t.scratch = when.AppendFormat(t.scratch[:0], stampLayout)
	}
	t.out = appendString(t.out, t.scratch)
	return nil
}

// readN appends n bytes to buf, which grows only as they arrive.
func readN(r io.Reader, buf []byte, n int) ([]byte, error) {
	if n < 0 || n > MaxMessage-len(buf) {
		return buf, ErrTooLarge
	}
	for n > 0 {
		step := min(n, max(len(buf), 64<<10))
		buf = slices.Grow(buf, step)
		if _, err := io.ReadFull(r, buf[len(buf):len(buf)+step]); err != nil {
			return buf, err
		}
		buf = buf[:len(buf)+step]
		n -= step
	}
	return buf, nil
}

// appendString writes a JSON string. A byte that is not UTF-8 becomes the text \xNN.
func appendString(out, s []byte) []byte {
	out = append(out, '"')
	for len(s) > 0 {
		if n := plainPrefix(s); n > 0 {
			out = append(out, s[:n]...)
			s = s[n:]
			continue
		}
		r, size := utf8.DecodeRune(s)
		switch {
		case r == '"', r == '\\':
			out = append(out, '\\', s[0])
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\\x%02x`, s[0])
		default:
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return append(out, '"')
}

// plainPrefix returns how many bytes at the start of s are ASCII that needs no escape.
func plainPrefix(s []byte) int {
	for i, c := range s {
		if c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			return i
		}
	}
	return len(s)
}

// Pack encodes event data. The same data always gives the same bytes.
func Pack(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := msgpack.NewEncoder(&buf)
	enc.UseCompactInts(true)
	err := packValue(enc, v)
	return buf.Bytes(), err
}

func packValue(enc *msgpack.Encoder, v any) error {
	switch v := v.(type) {
	case map[string]any:
		return packValue(enc, Ordered(v))
	case value.Map:
		err := enc.EncodeMapLen(len(v))
		for _, p := range v {
			err = errors.Join(err, enc.EncodeString(p.Key), packValue(enc, p.Value))
		}
		return err
	case []any:
		err := enc.EncodeArrayLen(len(v))
		for _, item := range v {
			err = errors.Join(err, packValue(enc, item))
		}
		return err
	}
	return enc.Encode(v)
}

// Ordered returns a copy of either kind of map as a value.Map; a plain one is
// sorted. Anything else gives an empty one.
func Ordered(m any) value.Map {
	if ordered, ok := m.(value.Map); ok {
		return slices.Clone(ordered)
	}
	plain, _ := m.(map[string]any)
	ordered := make(value.Map, 0, len(plain)+1)
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		ordered = append(ordered, value.Pair{Key: key, Value: plain[key]})
	}
	return ordered
}

// set puts an entry last, in place of any with the same key.
func set(m value.Map, key string, v any) value.Map {
	return append(slices.DeleteFunc(m, func(p value.Pair) bool { return p.Key == key }), value.Pair{Key: key, Value: v})
}
