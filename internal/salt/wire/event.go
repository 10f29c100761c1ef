package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	tagEnd      = "\n\n"
	stampLayout = "2006-01-02T15:04:05.000000"
)

// An Event is one event of Salt's bus.
type Event struct {
	Tag  string
	Data json.RawMessage // an object

	fields []field
}

// DecodeEvent reads the body of a frame.
func DecodeEvent(body []byte) (Event, error) {
	tag, packed, found := bytes.Cut(body, []byte(tagEnd))
	if !found {
		return Event{}, errors.New("frame has no tag")
	}
	e := Event{Tag: unquote(appendString(nil, tag))}
	t, err := transcode(packed)
	if err == nil && t.out[0] != '{' {
		err = errors.New("data is not a map")
	}
	if err != nil {
		return Event{}, fmt.Errorf("event %.200q: %w", e.Tag, err)
	}
	e.Data = t.out
	e.fields = t.fields
	return e, nil
}

// Field returns the JSON under a top-level key, or nil, without parsing Data.
func (e Event) Field(key string) json.RawMessage {
	f, found := e.find(key)
	if !found {
		return nil
	}
	return e.Data[f.value:f.end]
}

// DataWith returns Data with other JSON under a top-level key that it has.
func (e Event) DataWith(key string, text []byte) json.RawMessage {
	f, found := e.find(key)
	if !found {
		return e.Data
	}
	return slices.Concat(e.Data[:f.value], text, e.Data[f.end:])
}

func (e Event) find(key string) (f field, found bool) {
	for _, f := range e.fields {
		if e.keyOf(f) == key {
			return f, true
		}
	}
	return field{}, false
}

func (e Event) keyOf(f field) string { return string(e.Data[f.key+1 : f.value-2]) }

// Text returns the string under a top-level key, or "".
func (e Event) Text(key string) string { return unquote(e.Field(key)) }

func unquote(text []byte) (s string) {
	if len(text) >= 2 && text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	_ = json.Unmarshal(text, &s) // what is not a string reads as ""
	return s
}

// EncodeEvent returns the body of a frame. data is either kind of map. The master
// passes the body on unchanged.
func EncodeEvent(tag string, data any, stamp time.Time) ([]byte, error) {
	if tag == "" || strings.Contains(tag+"\n", tagEnd) {
		return nil, fmt.Errorf("cannot fire tag %q: Salt takes none that is empty, has a blank line or ends in a newline", tag)
	}
	packed, err := Pack(set(Ordered(data), "_stamp", stamp.UTC().Format(stampLayout)))
	return append([]byte(tag+tagEnd), packed...), err
}

// A FrameReader splits an event socket's stream into frames, in either framing:
// bare msgpack, or with four bytes of length first.
type FrameReader struct {
	src *bufio.Reader
	t   *transcoder
}

// NewFrameReader returns a reader of the frames in r.
func NewFrameReader(r io.Reader) *FrameReader {
	src := bufio.NewReaderSize(r, 256<<10)
	return &FrameReader{src, newTranscoder(src)}
}

// ErrSkipped reports a frame that was passed over. The next one can be read.
var ErrSkipped = fmt.Errorf("skipped a frame: %w", ErrTooLarge)

// Next returns the next frame's body. After any error but ErrSkipped the stream is lost.
func (r *FrameReader) Next() ([]byte, error) {
	first, err := r.src.Peek(1)
	if err != nil {
		return nil, err
	}
	// A bare frame opens with a small map, 0x8N. A length would have to pass 2 GiB to do so.
	if first[0] < 0x80 {
		if _, err := r.src.Discard(4); err != nil {
			return nil, err
		}
	}
	entries, err := r.t.dec.DecodeMapLen()
	if err != nil {
		return nil, fmt.Errorf("read frame: %w", err)
	}
	var body []byte
	var skipped error
	for range entries {
		r.t.out = r.t.out[:0]
		err := r.t.value(1)
		if err == nil && string(r.t.out) == `"body"` {
			body, err = r.body()
		} else if err == nil {
			err = r.t.value(1)
		}
		if errors.Is(err, ErrSkipped) {
			skipped = err
		} else if err != nil {
			return nil, fmt.Errorf("read frame: %w", err)
		}
	}
	return body, skipped
}

func (r *FrameReader) body() ([]byte, error) {
	n, err := r.t.dec.DecodeBytesLen()
	if err != nil {
		return nil, err
	}
	if n <= MaxMessage {
		return readN(r.src, nil, n)
	}
	if _, err := r.src.Discard(n); err != nil {
		return nil, err
	}
	return nil, ErrSkipped
}

// Dial connects to the socket. The connection closes when ctx ends.
func (s Socket) Dial(ctx context.Context) (net.Conn, error) {
	conn, err := dial(ctx, s)
	if err != nil {
		return nil, err
	}
	return boundConn{conn, context.AfterFunc(ctx, func() { conn.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// listen passes on the bodies whose tag keep accepts, until ctx ends or the master
// goes away. It never stops draining the socket, as a slow reader harms the master.
func (c *Client) listen(ctx context.Context, keep func(tag []byte) bool) (<-chan []byte, error) {
	conn, err := c.config.Pub.Dial(ctx)
	if err != nil {
		return nil, err
	}
	bodies := make(chan []byte, 1024)
	go func() {
		defer close(bodies)
		defer conn.Close()
		for frames := NewFrameReader(conn); ; {
			body, err := frames.Next()
			if err != nil && !errors.Is(err, ErrSkipped) {
				return
			}
			if tag, _, _ := bytes.Cut(body, []byte(tagEnd)); keep(tag) {
				select {
				case bodies <- body:
				default:
					return
				}
			}
		}
	}()
	return bodies, nil
}
