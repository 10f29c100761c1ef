package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/value"
)

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func readBodies(t *testing.T, r io.Reader) (bodies [][]byte) {
	t.Helper()
	for frames := NewFrameReader(r); ; {
		body, err := frames.Next()
		if errors.Is(err, io.EOF) {
			return bodies
		} else if err != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, body)
	}
}

func TestRecordedFrames(t *testing.T) {
	bodies := readBodies(t, iotest.OneByteReader(bytes.NewReader(readFile(t, "testdata/salt-pub-3006.bin"))))
	// The record spells out what JSON has no form for.
	rows := strings.Split(strings.NewReplacer(
		`{"$ext": 78, "text": "20260102T03:04:05.000678"}`, `"2026-01-02T03:04:05.000678"`,
		`{"$ext": 78, "text": "20260102T00:00:00.000000"}`, `"2026-01-02T00:00:00.000000"`,
		`{"$bin": "//4A"}`, `"\\xff\\xfe\u0000"`, `{"$float": "nan"}`, `"nan"`, `{"$float": "inf"}`, `"inf"`,
	).Replace(strings.TrimSpace(string(readFile(t, "testdata/salt-pub-3006.jsonl")))), "\n")
	if len(bodies) != len(rows) {
		t.Fatalf("%d frames, want %d", len(bodies), len(rows))
	}
	var reframed []byte
	for i, body := range bodies {
		e, err := DecodeEvent(body)
		data, _ := value.DecodeOrdered(e.Data)
		want, _ := value.DecodeOrdered([]byte(rows[i]))
		if got := (value.Map{{Key: "tag", Value: e.Tag}, {Key: "data", Value: data}}); err != nil || !reflect.DeepEqual(any(got), want) {
			t.Errorf("got %s %s, %v\nwant %s", e.Tag, e.Data, err, rows[i])
		}
		frame, _ := Pack(map[string]any{"head": map[string]any{}, "body": body})
		reframed = append(reframed, lengthFirst(frame)...)
	}
	if !reflect.DeepEqual(readBodies(t, bytes.NewReader(reframed)), bodies) {
		t.Error("the frames read differently with their length first")
	}
}

func TestEventRoundTrip(t *testing.T) {
	data := value.Map{{Key: "_stamp", Value: "old"}, {Key: "z", Value: []any{1, -1.0, nil, uint64(1 << 63), "\"é\t"}}, {Key: "id", Value: `a\b`}}
	body, err := EncodeEvent("a/b", data, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	e, err := DecodeEvent(body)
	const want = `{"z":[1,-1.0,null,9223372036854775808,"\"é\u0009"],"id":"a\\b","_stamp":"2026-01-02T03:04:05.000000"}`
	if err != nil || string(e.Data) != want || e.Text("id") != `a\b` || e.Text("z") != "" {
		t.Errorf("got %s, %v", e.Data, err)
	}
	if _, err := EncodeEvent("a\n", nil, time.Now()); err == nil {
		t.Error("a tag that would swallow the separator was taken")
	}
}

var hostile = []string{
	"no tag",
	"a\n\nb\n\n\x80",
	"a\n\n\x01",
	"a\n\n\x81\xa1k\xdb\x07\xff\xff\xff",
	"a\n\n\x81\xa1k\xdd\xff\xff\xff\xff",
	"a\n\n\x81\xa1k\xc9\x07\xff\xff\xff\x4e",
	"a\n\n\x81\xa1k" + strings.Repeat("\x91", 5000) + "\x01",
	"a\n\n" + strings.Repeat("\x81", 100) + strings.Repeat("\xa1\"", 101),
}

func TestHostileInputTakesLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, body := range hostile {
		if e, err := DecodeEvent([]byte(body)); err == nil {
			t.Errorf("%.40q decoded as %.40s", body, e.Data)
		}
	}
	if _, err := NewFrameReader(strings.NewReader("\x81\xa4body\xc6\x07\xff\xff\xff")).Next(); err == nil {
		t.Error("a frame that was cut short was read")
	}
	if _, err := (zmtp{}).read(bufio.NewReader(strings.NewReader("\x02\xff\xff\xff\xff\xff\xff\xff\xff"))); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 8<<20 {
		t.Errorf("took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestHugeFrameSpoilsOnlyItself(t *testing.T) {
	frames := NewFrameReader(io.MultiReader(
		strings.NewReader("\x82\xa4body\xc6\x08\x00\x00\x01"), io.LimitReader(zeros{}, MaxMessage+1),
		strings.NewReader("\xa4head\x80"+"\x81\xa4body\xc4\x02ok")))
	if _, err := frames.Next(); !errors.Is(err, ErrSkipped) {
		t.Fatalf("got %v", err)
	}
	if body, err := frames.Next(); string(body) != "ok" {
		t.Errorf("got %q, %v", body, err)
	}
}

func checkJSON(t *testing.T, text []byte, err error) {
	if err == nil && (!json.Valid(text) || !utf8.Valid(text) || value.CheckDepth(text) != nil) {
		t.Errorf("bad JSON: %q", text)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(readFile(f, "testdata/salt-pub-3006.bin"))
	for _, body := range hostile {
		frame, _ := Pack(map[string]any{"body": []byte(body)})
		f.Add(lengthFirst(frame))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		for frames := NewFrameReader(bytes.NewReader(stream)); ; {
			body, err := frames.Next()
			if err != nil {
				return
			}
			e, err := DecodeEvent(body)
			checkJSON(t, e.Data, err)
			if id := e.Field("id"); id != nil {
				checkJSON(t, id, nil)
			}
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(zmtp{}.wrap([]byte("\x81\xa5error\x81\xa7message\xa2no")))
	f.Add(plainTCP{}.wrap([]byte("\xa8bad load")))
	f.Add([]byte("\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL" + strings.Repeat("\x00", 48) + "\x04\x06\x05READY"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, via := range []transport{zmtp{}, plainTCP{}} {
			_ = via.greet(io.Discard, bufio.NewReader(bytes.NewReader(stream))) // it must only end
			reply, err := via.read(bufio.NewReader(bytes.NewReader(stream)))
			if checkJSON(t, reply, err); err == nil && reply[0] != '{' && refusal(reply) == "" {
				t.Errorf("%s was taken for an answer", reply)
			}
		}
	})
}
