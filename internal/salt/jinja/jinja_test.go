package jinja

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func read(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// render runs source for an event in JSON, with testdata/files as salt://.
func render(source string, event []byte, options Options) (string, error) {
	template, err := Parse("t.sls", source, options)
	if err != nil {
		return "", err
	}
	e := py.LoadJSON(event)
	out, err := template.Render(Env{
		Vars: map[string]py.Value{"tag": py.GetItem(e, "tag"), "data": py.GetItem(e, "data")},
		Load: func(path string) *Template {
			text, err := os.ReadFile(filepath.Join("testdata/files", path))
			if err != nil {
				return nil
			}
			imported, _ := Parse(path, string(text), options)
			return imported
		},
	})
	if err != nil {
		return "", err
	}
	return out.Text.S, nil
}

func written(t testing.TB) (templates []string) {
	for line := range strings.Lines(string(read(t, "written.txt"))) {
		templates = append(templates, strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"))
	}
	return templates
}

func TestCases(t *testing.T) {
	var file struct {
		Event json.RawMessage
		Cases []struct {
			Template, Want string
			Error          bool
		}
	}
	if err := json.Unmarshal(read(t, "jinja.json"), &file); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, c := range file.Cases {
		got, err := render(c.Template, file.Event, Options{})
		if got != c.Want || (err != nil) != c.Error || py.IsUnsupported(err) {
			t.Errorf("%s = %q, %v; want %q, error %t", c.Template, got, err, c.Want, c.Error)
		}
	}
}

func TestWhatIsMissingIsFoundOnLoad(t *testing.T) {
	for source, want := range map[string]string{
		"{{ 1|strftime('%c') }}":                    "the date format %c",
		"{{ 1|dns_check }}":                         "the filter dns_check",
		"{{ 1 is filter }}":                         "the test filter",
		"{{ x|map('ipaddr') }}":                     "the filter ipaddr",
		"{{ x|selectattr('a', 'match', '(?!x)') }}": "regular expression",
		`{{ x|regex_search('(a)\\1') }}`:            "regular expression",
		"{{ x|regex_replace('a*', 'b') }}":          "can match nothing",
		"{{ x|regex_match('a') }}":                  "depends on Salt's version",
		"{{ x.encode() }}":                          "the method encode",
		"{{ opts.id }}":                             "the variable opts",
		"{{ salt['cmd.run']('id') }}":               "salt['cmd.run']",
		"{{ salt.environ.get('A') }}":               "salt['environ.get']",
		"{{ salt.pillar.get('a', saltenv='b') }}":   "pillar.get",
		"{{ salt[x]() }}":                           "salt other than",
		"{% extends 'a' %}":                         "the tag extends",
		"{% for a in b recursive %}{% endfor %}":    "recursive",
	} {
		_, err := Parse("t.sls", "{% if false %}\n"+source+"{% endif %}", Options{})
		if !py.IsUnsupported(err) || !strings.HasPrefix(err.Error(), "t.sls:2:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want unsupported %s on line 2", source, err, want)
		}
	}
}

func TestErrorsAndLimits(t *testing.T) {
	const doubled = "{% set n = namespace(a=[1], b=[1]) %}{% for i in range(90) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}"
	for source, want := range map[string]string{
		"a\r\nb\r\n{{ data.d.nope }}":                                                    "t.sls:3:1: data.d.nope is undefined",
		"{% macro m() %}\n{{ 1 // 0 }}{% endmacro %}\n{{ m() }}":                         "t.sls:2:1: division by zero",
		"\n{% if true %}\n\n":                                                            "t.sls:2:1: this block has no endif",
		"{% do data.pop('n') %}\n\n{% import 'lib/values.jinja' as v %}":                 "lib/values.jinja:1:1: data.n is undefined",
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}":                                "limit of 200 levels",
		"{{ " + strings.Repeat("(", 999) + strings.Repeat(")", 999) + " }}":              "limit of 200 levels",
		"{{ 1" + strings.Repeat("+1", 999) + " }}":                                       "limit of 200 levels",
		"{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}": "steps",
		"{% for a in range(99) %}{{ 'x' * 999999 }}{% endfor %}":                         "limit of 16 MiB",
		"{{ [1] * 99999999 }}":                                                           "limit of 1048576 items",
		"{{ 9 ** 99999999 }}":                                                            "bits",
		"{% set l = [] %}{% do l.append(l) %}{{ l }}":                                    "limit of 256 levels",
		doubled + "{{ n.a == n.b }}":                                                     "parts",
	} {
		if _, err := render(source, read(t, "event.json"), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %s", source, err, want)
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, source := range append(written(f), generate(100)...) {
		f.Add(source)
	}
	event := read(f, "event.json")
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := render(source, event, Options{TrimBlocks: len(source)%2 == 0}); err != nil && err.(*py.Error).Line < 1 { //nolint:errorlint // any other type is a failure
			t.Errorf("%v has no line", err)
		}
	})
}
