package release

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// A fact says one thing about one part of the product, such as a flag's default.
type fact struct{ about, says string }

// separator stands between the two in a file.
const separator = "\t"

type facts map[fact]bool

func (f facts) add(about, format string, args ...any) {
	f[fact{about: about, says: fmt.Sprintf(format, args...)}] = true
}

func parseFacts(text string) facts {
	f := facts{}
	for line := range strings.Lines(text) {
		about, says, _ := strings.Cut(strings.TrimSuffix(line, "\n"), separator)
		f.add(about, "%s", says)
	}
	return f
}

func readFacts(t *testing.T, path string) facts {
	text, err := os.ReadFile(path)
	must(t, err)
	if len(text) == 0 {
		t.Fatalf("%s is empty", path)
	}
	return parseFacts(string(text))
}

func (f facts) write(t *testing.T, path string) {
	var lines []string
	for fact := range f {
		lines = append(lines, fact.about+separator+fact.says+"\n")
	}
	slices.Sort(lines)
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644))
}

// losses describes each released fact that f lacks.
func (f facts) losses(released facts) []string {
	today := map[string][]string{}
	for fact := range f {
		today[fact.about] = append(today[fact.about], fact.says)
	}
	var losses []string
	for fact := range released {
		if f[fact] {
			continue
		}
		now := "it is gone"
		if says := today[fact.about]; says != nil {
			slices.Sort(says)
			now = "now: " + strings.Join(says, "; ")
		}
		losses = append(losses, fmt.Sprintf("%s: released: %s; %s", fact.about, fact.says, now))
	}
	slices.Sort(losses)
	return losses
}

// addShape adds the type of v, and of every field and item in it.
func (f facts) addShape(about string, v any) {
	f.add(about, "%s", jsonType(v))
	switch v := v.(type) {
	case map[string]any:
		for key, field := range v {
			f.addShape(about+"."+key, field)
		}
	case []any:
		for _, item := range v {
			f.addShape(about+"[]", item)
		}
	}
}

// addValue adds all of v. An object may gain fields, but a list must keep its length.
func (f facts) addValue(about string, v any) {
	switch v := v.(type) {
	case map[string]any:
		f.add(about, "object")
		for key, field := range v {
			f.addValue(about+"."+key, field)
		}
	case []any:
		f.add(about, "array of %d", len(v))
		for i, item := range v {
			f.addValue(fmt.Sprintf("%s[%d]", about, i), item)
		}
	case string:
		f.add(about, "%q", v)
	case nil:
		f.add(about, "null")
	default:
		f.add(about, "%v", v)
	}
}

func jsonType(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}

// decodeLines reads JSON Lines.
func decodeLines(t *testing.T, text string) []any {
	t.Helper()
	var values []any
	for line := range strings.Lines(text) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var v any
		if err := decoder.Decode(&v); err != nil {
			t.Fatalf("this line is not JSON: %s", line)
		}
		values = append(values, v)
	}
	return values
}

func TestOnlyAdditionsPass(t *testing.T) {
	const released = `{"id": "a", "steps": [{"attempts": 1}]}`
	factsOf := func(text string) facts {
		v := decodeLines(t, text)[0]
		f := facts{}
		f.addShape("shape ", v)
		f.addValue("value ", v)
		return f
	}
	for today, want := range map[string][]string{
		released: nil,
		`{"id": "a", "new": 1, "steps": [{"attempts": 1, "new": 1}]}`: nil,
		`{"steps": [{"attempts": 1}]}`: {
			`shape .id: released: string; it is gone`,
			`value .id: released: "a"; it is gone`,
		},
		`{"id": "a", "steps": [{"attempts": "1"}]}`: {
			`shape .steps[].attempts: released: number; now: string`,
			`value .steps[0].attempts: released: 1; now: "1"`,
		},
		`{"id": "a", "steps": [{"attempts": 1}, {}]}`: {
			`value .steps: released: array of 1; now: array of 2`,
		},
	} {
		if got := factsOf(today).losses(factsOf(released)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", today, got, want)
		}
	}
}
