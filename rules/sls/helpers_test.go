package sls

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func open(t testing.TB, config Config) *Files {
	t.Helper()
	f, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// single opens a map whose one entry is r.sls, and returns its folder too.
func single(t testing.TB, source string) (*Files, string) {
	dir := t.TempDir()
	write(t, dir, "r.sls", source)
	return open(t, Config{Map: write(t, dir, "map", "- '*': r.sls")}), dir
}

func do(t testing.TB, f *Files, ref, tag, data string) (sinks.Outcome, error) {
	return f.Sink().Do(t.Context(), sinks.Call{Args: sinks.Args{"file": ref}, Trigger: sinks.Event{Tag: tag, Data: json.RawMessage(data)}})
}

// react returns the reactions in the form that plan prints.
func react(t testing.TB, f *Files, ref, tag, data string) (string, error) {
	t.Helper()
	out, err := do(t, f, ref, tag, data)
	steps := []any{}
	for _, s := range out.Then {
		steps = append(steps, map[string]any{"id": s.ID, "kind": s.Kind, "with": map[string]any(s.Args)})
	}
	return encode(t, steps), err
}

func encode(t testing.TB, v any) string {
	t.Helper()
	text, err := value.Encode(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// sameJSON ignores the order of keys, but tells 1 from 1.0.
func sameJSON(a, b string) bool {
	x, errX := value.Decode([]byte(a))
	y, errY := value.Decode([]byte(b))
	return errX == nil && errY == nil && reflect.DeepEqual(x, y)
}

func ping(id, tgt string) string { return id + ":\n  local.test.ping:\n    - tgt: " + tgt + "\n" }

// wantTargets checks the ids and targets of the reactions, written as "id=tgt ".
func wantTargets(t testing.TB, f *Files, ref, want string) {
	t.Helper()
	out, err := do(t, f, ref, "t", `{"id": "web1"}`)
	got := ""
	for _, s := range out.Then {
		got += s.ID + "=" + s.Args.String("tgt") + " "
	}
	if err != nil || got != want {
		t.Errorf("%s gave %q, %v; want %q", ref, got, err, want)
	}
}
