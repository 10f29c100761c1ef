package expression_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/sinks"
)

var secrets = map[string]string{"token": "a&b", "hook": "https://example.test/a?b"}

func fill(t *testing.T, text string) (any, error) {
	t.Helper()
	template, err := expression.CompileTemplate(text, names, []string{"hook", "token"})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return template.Fill(scope{}, secrets)
}

func TestFilledValues(t *testing.T) {
	for text, want := range (mapping{
		``:                                "",
		`no expression }} {{ here`:        "no expression }} {{ here",
		`${{ minion }}.${{vars.site}}`:    "web01.ams",
		`${{ data.sly }}`:                 "${{ vars.site }}",
		`${{ "${{" }} ${{ '}}' }}`:        "${{ }}",
		`${{ "\"}}" }}`:                   `"}}`,
		"${{ `\\` }}":                     `\`,
		`${{ {a: {b: 1}}.a.b }}`:          1,
		`${{ data.n }}`:                   3,
		`${{ data.ok }}`:                  true,
		`${{ data.names }}`:               list{"b", "a"},
		`${{ data.n }} `:                  "3 ",
		`is ${{ data.ok }}`:               "is true",
		`has ${{ data.ports }}`:           `has {"22":"ssh","80":"http"}`,
		`${{ data.absent ?? omit }}`:      expression.Omit,
		`${{ data.absent ?? null }}`:      nil,
		`a${{ data.absent ?? omit }}b`:    "ab",
		`a ${{ data.absent ?? null }}`:    "a null",
		`${{ [1, omit, null] }}`:          list{1, nil},
		`${{ {a: omit, b: {c: null}} }}`:  mapping{"b": mapping{"c": nil}},
		`as text ${{ [1, omit, "<a>"] }}`: `as text [1,"<a>"]`,
	}) {
		got, err := fill(t, text)
		got = expression.Flatten(got)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v (%v), want %#v", text, got, err, want)
		}
	}
}

// A sink escapes the spans that are Filled.
func TestWhichTextIsEscaped(t *testing.T) {
	for text, want := range (mapping{
		`on ${{ minion }}`:            sinks.Text{{Text: "on "}, {Text: "web01", Filled: true}},
		`${{ raw(minion) }}`:          sinks.Text{{Text: "web01"}},
		`${{ vars.site }}`:            sinks.Text{{Text: "ams"}},
		`${{ vars.site + minion }}`:   sinks.Text{{Text: "amsweb01", Filled: true}},
		`${{ run.url }}`:              sinks.Text{{Text: "http://natron/runs/1-1"}},
		`${{ run.key }}`:              sinks.Text{{Text: "web01", Filled: true}},
		`${{ secret("token") }}`:      sinks.Text{{Text: "a&b", Filled: true}},
		`${{ secret("hook") }}`:       sinks.Text{{Text: "https://example.test/a?b"}},
		`${{ {a: [minion]} }}`:        mapping{"a": list{sinks.Text{{Text: "web01", Filled: true}}}},
		`${{ raw(data.names[0:1]) }}`: list{sinks.Text{{Text: "b"}}},
	}) {
		got, err := fill(t, text)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v (%v), want %#v", text, got, err, want)
		}
	}
}

func TestWhatIsUnresolvedStaysAsWritten(t *testing.T) {
	got, err := fill(t, `${{ minion }} has ${{steps.first.id }}`)
	const want = `web01 has ${{steps.first.id }}`
	if expression.Flatten(got) != want || !errors.Is(err, expression.ErrUnresolved) {
		t.Errorf("got %v (%v), want %s", got, err, want)
	}
}

func TestFillFailures(t *testing.T) {
	for text, want := range map[string]string{
		`${{ data.absent }}`:                 "${{ data.absent }} is nil: give a default",
		`on ${{ data.none }}`:                "${{ data.none }} is nil",
		`${{ data.names + 1 }}`:              "invalid operation",
		`${{ data.large }}${{ data.large }}`: "longer than the limit of 8 MiB",
	} {
		if _, err := fill(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTemplateMistakes(t *testing.T) {
	for _, tc := range []struct {
		text    string
		secrets []string
		offset  int
		want    string
	}{
		{text: `é ${{ minion }`, offset: 2, want: "is not closed"},
		{text: `${{ "}} `, offset: 0, want: "is not closed"},
		{text: `${{ }}`, offset: 3, want: "is empty"},
		{text: `é ${{ 1 }} ${{ minon }}`, offset: 15, want: `unknown name "minon"`},
		{text: `${{ raw(1  +  minon) }}`, offset: 14, want: `unknown name "minon"`},
		{text: `${{ secret("token") }}`, offset: 4, want: "must be the whole of a ${{ }} in a step"},
		{text: `${{ secret("tokn") }}`, secrets: []string{"token"}, offset: 11, want: `the config has no secret "tokn"`},
		{text: `${{ secret(minion) }}`, secrets: []string{"token"}, offset: 11, want: "takes a name in quotes"},
		{text: `${{ raw(secret("token")) }}`, secrets: []string{"token"}, offset: 8, want: "must be the whole"},
	} {
		_, err := expression.CompileTemplate(tc.text, names, tc.secrets)
		got, ok := errors.AsType[*expression.Error](err)
		if !ok || got.Offset != tc.offset || !strings.Contains(got.Message, tc.want) {
			t.Errorf("%s: got %#v, want %q at %d", tc.text, err, tc.want, tc.offset)
		}
	}
}

func TestUnwrap(t *testing.T) {
	for _, tc := range []struct {
		text, source string
		offset       int
	}{
		{`a == b`, `a == b`, 0},
		{`${{ a }}`, ` a `, 3},
		{"  ${{a}}\n", `a`, 5},
		{`${{ "}}" }}`, ` "}}" `, 3},
		{`${{ a }} and ${{ b }}`, `${{ a }} and ${{ b }}`, 0},
		{`${{`, `${{`, 0},
		{`${{a`, `${{a`, 0},
		{`${{}`, `${{}`, 0},
	} {
		source, offset := expression.Unwrap(tc.text)
		if source != tc.source || offset != tc.offset {
			t.Errorf("%q: got %q at %d, want %q at %d", tc.text, source, offset, tc.source, tc.offset)
		}
	}
}
