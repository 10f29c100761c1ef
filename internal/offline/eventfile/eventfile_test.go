package eventfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/offline/eventfile"
)

// read describes each event or error on one line.
func read(r io.Reader) (got []string) {
	for e, err := range eventfile.Read(r, "f") {
		if err != nil {
			got = append(got, err.Error())
		} else {
			got = append(got, fmt.Sprintf("%s %s %s/%s", e.Tag, e.Data, e.Source, e.Minion))
		}
	}
	return got
}

func TestFormsAgree(t *testing.T) {
	const (
		first  = `{"id": "web01", "n": [1.0, NaN, -Infinity], "s": "# \"NaN} \\"}`
		pretty = "{\n    \"id\": \"web01\",\n    \"n\": [\n        1.0,\n        NaN,\n        -Infinity\n    ],\n    \"s\": \"# \\\"NaN} \\\\\"\n}"
	)
	want := []string{`a/b {"id":"web01","n":[1.0,"nan","-inf"],"s":"# \"NaN} \\"} api/web01`, "20260102 {} api/"}
	for name, text := range map[string]string{
		"lines":       `{"tag": "a/b", "data": ` + first + "}\n" + `{"tag": "20260102"}` + "\n",
		"pretty":      "{\n\"data\": " + pretty + ",\n\"tag\": \"a/b\", \"note\": 1\n}" + `{"tag": "20260102", "data": null}`,
		"array":       "[\n" + `{"tag": "a/b", "data": ` + first + "},\n" + `{"tag": "20260102", "data": {}}` + "\n]\n",
		"salt":        "a/b\t" + first + "\n20260102\t{}\nNone\n",
		"interrupted": "a/b\t" + pretty + "\n^C20260102\t{}\n",
		"salt pretty": "a/b\t" + pretty + "\n20260102\t{}\n^C\nExiting gracefully on Ctrl-c\n",
		"terminal":    "a/b     " + pretty + "\n20260102 {}",
		"joined":      "a/b\t" + first + "\n\ufeff" + `{"tag": "20260102"}`,
	} {
		var utf16 []byte
		for _, r := range "\ufeff" + text {
			utf16 = append(utf16, byte(r), byte(r>>8))
		}
		for form, text := range map[string]string{
			"clean":    text,
			"Windows":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":   string(utf16),
			"comments": "# {\n" + strings.ReplaceAll(text, "\n", "\n\n  # it's \"x\t{\n"),
		} {
			if got := read(iotest.OneByteReader(strings.NewReader(text))); !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %q", name, form, got)
			}
		}
	}
}

func TestEvents(t *testing.T) {
	for text, want := range map[string][]string{
		"":            nil,
		"[ ]":         nil,
		"a b {c}\t{}": {"a b {c} {} api/"},
		`{"tag":"a","data":{"id":"m"},"source":"salt","id":"x","seq":3}`: {`a {"id":"m"} salt/m`},
		`{"tag":"a","data":{"id":"m"},"source":"webhook","minion":"m"}`:  {`a {"id":"m"} webhook/`},
		`{"tag":"a","data":{"id":"m"},"source":"elsewhere"}`:             {`a {"id":"m"} api/m`},
		`{"tag":"a","source":"natron","minion":"m"}`:                     {`a {} natron/m`},
	} {
		if got := read(strings.NewReader(text)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	const good = `{"tag":"a"}` + "\n"
	for text, want := range map[string][]string{
		good + `{"data":{}}` + "\n" + good:          {"a ", `f:2: event needs a "tag"`, "a "},
		`{"tag":"a","payload":{}}`:                  {`f:1: event has "payload" but no "data"`},
		`{"tag":"a","data":[]}`:                     {"f:1: event data must be a JSON object"},
		"\n# c\na\t{\n\"b\": 1,\n\n\"c\": True\n}":  {"f:6: not valid JSON: invalid character 'T'"},
		`{"tag":"a","data":{"n":1 2}}`:              {"f:1: not valid JSON"},
		good + `{"tag":"a","data":{}` + "\n" + good: {"a ", "f:2: the event that starts here has no closing }", "a "},
		good + `{"tag":"a",`:                        {"a ", "f:2: the event that starts here has no closing }"},
		`{"tag":"a` + "\n" + good:                   {"f:1: a string has no closing quote", "a "},
		"\n[" + good:                                {"a ", "f:2: the array that starts here has no closing ]"},
		"[\n1]":                                     {"f:2: after the [ on line 1 come only events", "f:1: the array"},
		"a {}\n- tag: a\n":                          {"a ", `f:2: expected an event`},
		`"data": {}`:                                {`f:1: expected an event`},
		"{\n\"tag\":\"\xe9\"}":                      {"f:2: the text is not UTF-8"},
	} {
		if got := read(strings.NewReader(text)); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, before := range []string{good, good + `{"a": 1`, good + `{"a`} {
		got := read(io.MultiReader(strings.NewReader(before), iotest.ErrReader(errors.New("disk failed"))))
		if !slices.Equal(got, []string{"a {} api/", "f:2: disk failed"}) {
			t.Errorf("a failed read after %q: got %q", before, got)
		}
	}
}

func TestLimits(t *testing.T) {
	sized := func(n int) string { return `{"tag":"a","data": {"s": "` + strings.Repeat("x", n-8) + `"}}` }
	nested := func(n int) string { return "a\t" + strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) }
	for _, tc := range []struct{ text, want string }{
		{sized(event.MaxSize), "a {"},
		{sized(event.MaxSize + 1), "f:1: event data is larger than the limit of 8 MiB"},
		{sized(event.MaxSize + 1<<20), "f:1: event data is larger than the limit of 8 MiB"},
		{nested(200), "a {"},
		{nested(201), "f:1: data nests deeper"},
		{strings.Repeat("a", event.MaxTagSize) + "\t{}", "aaa"},
		{strings.Repeat("a", event.MaxTagSize+1) + "\t{}", "f:1: tag is longer"},
	} {
		if got := read(strings.NewReader(tc.text)); len(got) != 1 || !strings.HasPrefix(got[0], tc.want) {
			t.Errorf("%d bytes: got %.80q, want %q", len(tc.text), got, tc.want)
		}
	}
}

func TestEventComesBeforeTheNextByte(t *testing.T) {
	r, w := io.Pipe()
	next, stop := iter.Pull2(eventfile.Read(r, "f"))
	defer stop()
	for _, text := range []string{"a\t{\"n\": 1}", `[{"tag": "a"}`} {
		go func() { _, _ = io.WriteString(w, text) }()
		if e, err, _ := next(); err != nil || e.Tag != "a" {
			t.Fatalf("%s: got %+v, %v", text, e, err)
		}
	}
}

// A damaged line is read as encoding/json reads it, or is an error.
func TestAgreesWithJSON(t *testing.T) {
	const data, bits = `{"a": [1, -2.5e3, true, null, {"b": "\\\"{"}], "c": {}}`, `{}[]",:\ 1e`
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := []byte(data)
		for range 1 + rng.IntN(2) {
			text[1+rng.IntN(len(text)-2)] = bits[rng.IntN(len(bits))]
		}
		got := read(strings.NewReader("t\t" + string(text)))
		var compact bytes.Buffer
		if json.Compact(&compact, text) == nil {
			if !slices.Equal(got, []string{"t " + compact.String() + " api/"}) {
				t.Fatalf("%s: got %q", text, got)
			}
		} else if !slices.ContainsFunc(got, func(s string) bool { return strings.HasPrefix(s, "f:1: ") }) {
			t.Fatalf("%s is not JSON, but gave %q", text, got)
		}
	}
}

func TestAnEventKeepsItsMaster(t *testing.T) {
	var masters []string
	for e, err := range eventfile.Read(strings.NewReader(`{"tag": "a", "source": "salt", "master": "ams2"}`), "f") {
		masters = append(masters, fmt.Sprint(e.Master, " ", err))
	}
	if !slices.Equal(masters, []string{"ams2 <nil>"}) {
		t.Errorf("got %q", masters)
	}
}
