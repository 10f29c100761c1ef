// The tables of loading and dumping want what salt.utils.yaml gives for the same input.
package yaml_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
	"github.com/natron/natron/internal/testrig/pytest"
)

const (
	raises      = pytest.Raises
	unsupported = pytest.Unsupported
)

var (
	check     = pytest.Check
	checkText = pytest.CheckText
	list      = pytest.List
	dict      = pytest.Dict
	huge      = pytest.Huge
)

// printed returns template with a value of an event's in place of {{}}.
func printed(template string, v py.Value) *py.Text {
	before, after, _ := strings.Cut(template, "{{}}")
	var b py.Builder
	b.Write(before)
	b.Add(v)
	b.Write(after)
	return b.Text()
}

func TestTextFromAnEventStaysInItsValue(t *testing.T) {
	for _, tc := range []struct {
		template string
		v        py.Value
		want     string
	}{
		// These are read as Salt reads them.
		{"tgt: {{}}", "web01", "{'tgt': 'web01'}"},
		{"tgt: {{}}", "0644", "{'tgt': 644}"},
		{"tgt: {{}}", "two words", "{'tgt': 'two words'}"},
		{"tgt: {{}}", "", "{'tgt': None}"},
		{"tgt: {{}}", list("a", 1), "{'tgt': ['a', 1]}"},
		{"tgt: {{}}", dict("a", true), "{'tgt': {'a': True}}"},
		{"tgt: '{{}}'", "a: b", "{'tgt': 'a: b'}"},

		// In Salt, these would change the document or break it.
		{"tgt: {{}}", "a\nfun: cmd.run", `{'tgt': 'a\nfun: cmd.run'}`},
		{"tgt: {{}}", "a # b", "{'tgt': 'a # b'}"},
		{"tgt: {{}}", "error: disk full", "{'tgt': 'error: disk full'}"},
		{"tgt: {{}}", "*", "{'tgt': '*'}"},
		{"a: &x 1\ntgt: {{}}", "*x", "{'a': 1, 'tgt': '*x'}"},
		{"tgt: '{{}}'", "it's", `{'tgt': "it's"}`},
		{`{tgt: "{{}}"}`, `a", fun: "b`, `{'tgt': 'a", fun: "b'}`},
		{"arg: [{{}}]", "a, b", "{'arg': ['a, b']}"},
		{"- {{}}", "error: disk full", "['error: disk full']"},
		{"a: 1 # {{}}", "b\nfun: c", "{'a': 1}"},
		{"a: 1\n{{}}\n", "fun: cmd.run", raises},
	} {
		text := printed(tc.template, tc.v)
		check(t, text.S, tc.want, func() py.Value { return yaml.Load(text).Value })
	}
}

func TestLinesOfKeys(t *testing.T) {
	doc := yaml.Load(printed("# a comment\na: {{}}\nb:\n  c: 1\nd: 2", "one\ntwo: 2"))
	if want := map[string]int{"a": 2, "b": 4, "d": 6}; !maps.Equal(doc.Lines, want) {
		t.Errorf("got %v, want %v", doc.Lines, want)
	}
}

func TestErrorsNameTheCauseAndTheLine(t *testing.T) {
	for _, tc := range []struct {
		text string
		line int
		want string
	}{
		{"a: 1\nb: 2\na: 3", 3, "the key 'a' is repeated"},
		{"a: 1\nb: =", 2, "cannot read a bare ="},
		{"a: 1\nb: {<<: 1}", 2, "only mappings can be merged"},
		{"a: 1\n---\nb: 2", 2, "a second document begins"},
		{"a: 1\nb: c: d", 2, "invalid YAML"},
	} {
		err := py.Try(func() { yaml.Load(py.Literal(tc.text)) })
		got, ok := errors.AsType[*py.Error](err)
		if !ok || got.Line != tc.line || !strings.Contains(got.Msg, tc.want) {
			t.Errorf("%q: got %#v, want %q on line %d", tc.text, err, tc.want, tc.line)
		}
	}
}

func TestTagsAreLeftToSalt(t *testing.T) {
	for _, text := range []string{"!!binary aGk=", "!!set {a}", "a: !!int '1'"} {
		check(t, text, unsupported, func() py.Value { return yaml.Load(py.Literal(text)).Value })
	}
}

func TestOnlyAnAuthorsDocumentGivesAuthoredText(t *testing.T) {
	if !py.Authored(yaml.Load(py.Literal("a: [b]")).Value) {
		t.Error("the author's own text counts as an event's")
	}
	if py.Authored(yaml.LoadForeign("a: [b]")) {
		t.Error("an event's document counts as the author's")
	}
	if py.Authored(yaml.Load(printed("a: {{}}", "b")).Value) {
		t.Error("printed text counts as the author's")
	}
}
