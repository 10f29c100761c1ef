package sls

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/py"
)

func TestCases(t *testing.T) {
	for line := range strings.Lines(testdata(t, "reactor-sls.jsonl")) {
		var c struct {
			Name, SLS string
			Event     struct {
				Tag  string
				Data json.RawMessage
			}
			Want  json.RawMessage
			Error bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, source := range []string{c.SLS, "\ufeff" + strings.ReplaceAll(c.SLS, "\n", "\r\n")} {
			f, _ := single(t, source)
			got, err := react(t, f, "r.sls", c.Event.Tag, string(c.Event.Data))
			if (err != nil) != c.Error || errors.Is(err, ErrNeedsMaster) || !c.Error && !sameJSON(got, string(c.Want)) {
				t.Errorf("%s: got %s, %v\nwant %s", c.Name, got, err, c.Want)
			}
		}
	}
}

// spots are the places where a file can print text, as the value of kwarg's key text.
var spots = []string{
	"{{ m }}", "say {{ m }} twice {{ m }}", `"{{ m }}"`, "'a {{ m }} b'", "|\n          {{ m }}\n          end", ">-\n          a {{ m|indent(10) }}",
	"[a, {{ m }}, b]", "{k: {{ m }}, j: 1}", `["{{ m }}", '{{ m }}']`, "\n          - {{ m }}\n          - b", "x # {{ m }}",
	"{{ 'a ' ~ m|upper }}", "{{ '%s!' % m }}", "[{{ [m, m]|join(', ') }}]", "{{ echo(m)|trim }}", "{{ m|yaml_dquote }}", "{{ m|yaml_squote }}",
	"{{ {'k': m} }}", "{{ [m]|json }}", `"{{ {'k': m}|json }}"`, "{{ {'k': m}|yaml }}", "\n          {{ {'k': m, 'j': m}|yaml(False)|indent(10) }}",
	"{% load_yaml as y %}k: {{ m }}\nj: 1{% endload %}{{ y|json }}",
}

func spotFile(spot string) string {
	return "{% set m = data.m %}{% macro echo(x) %} {{ x }} {% endmacro %}\n" +
		"first:\n  local.test.echo:\n    - tgt: {{ data.id }}\n    - kwarg:\n        text: " + spot + "\n        after: {{ data.l|json }}\n" +
		ping("second", `"b"`)
}

func spotEvent(t testing.TB, m string) string {
	return encode(t, map[string]any{"id": "web1", "m": m, "l": []any{1}})
}

var hostile = []string{
	"\n", "\n  ", "\n    ", "\n        ", "\r", "\u2028", "\u0085", "\x00", "\t", " ", "a", "b", "1", "é", ": ", ":", "- ", "? ", ", ", " #", "#", `"`, "'", `\`, "[", "]", "{", "}",
	"&x ", "*x", "!!str ", "|", ">", "<<", "=", "\n---\n", "\n...\n", "%", "\nadded: runner.test.arg\n", "\n        added: 1", "\n    - tgt: '*'", `", "added": "`, "', 'added': '",
}

// shape is the outline of v, but stops wherever benign has a scalar.
func shape(v, benign py.Value) string {
	switch benign := benign.(type) {
	case *py.Dict, *py.List:
		if py.TypeName(v) != py.TypeName(benign) || py.Len(v) != py.Len(benign) {
			return "changed"
		}
	}
	out := ""
	d, _ := benign.(*py.Dict)
	for key, item := range d.All() {
		if got, ok := py.Item(v, key); ok {
			out += py.Str(key) + "(" + shape(got, item) + ")"
		}
	}
	items, _ := py.Sequence(benign)
	for i, item := range items {
		out += "[" + shape(py.GetItem(v, i), item) + "]"
	}
	return out
}

func TestEventTextNeverChangesTheShape(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, spot := range spots {
		f, _ := single(t, spotFile(spot))
		benign, err := react(t, f, "r.sls", "t", spotEvent(t, "zzz"))
		if err != nil {
			t.Fatalf("%s: %v", spot, err)
		}
		want := py.LoadJSON([]byte(benign))
		for range 250 {
			m := ""
			for range 1 + random.IntN(5) {
				m += hostile[random.IntN(len(hostile))]
			}
			got, err := react(t, f, "r.sls", "t", spotEvent(t, m))
			if err != nil {
				t.Errorf("%q with %q: %v", spot, m, err)
				continue
			}
			steps := py.LoadJSON([]byte(got))
			same := shape(steps, want) == shape(want, want)
			// Apart from the one value, not even a scalar differs.
			kwarg := func(v py.Value) *py.Dict { return py.GetItem(py.GetItem(py.GetItem(v, 0), "with"), "kwarg").(*py.Dict) }
			if same {
				kwarg(steps).Set("text", py.GetItem(kwarg(want), "text"))
			}
			if !same || !py.Equal(steps, want) {
				t.Errorf("%q with %q gave %s", spot, m, got)
			}
		}
	}
}

func TestTextThatDoesNotFitArrivesWhole(t *testing.T) {
	for _, c := range [][3]string{
		{"{{ m }}", "-----BEGIN KEY-----\n- a: b\n", `"-----BEGIN KEY-----\n- a: b\n"`},
		{"{{ m }}", "&a b", `"&a b"`},
		{"{{ m }}", "[a] # b", `"[a] # b"`},
		{"\n          - {{ m }}", "error: disk full", `["error: disk full"]`},
		{"[{{ m }}]", "a,b", `["a,b"]`},
		{`"{{ m }}"`, `C:\Users`, `"C:\\Users"`},
		{"|\n          {{ m }}", "a\n# b", `"a\n# b\n"`},
		{"{{ {'k': m} }}", `it's "so"`, `{"k":"it's \"so\""}`},
		{"{{ [m]|tojson }}", "😀", `["😀"]`},
	} {
		f, _ := single(t, spotFile(c[0]))
		if got, err := react(t, f, "r.sls", "t", spotEvent(t, c[1])); err != nil || !strings.Contains(got, `"text":`+c[2]+`,"after":[1]`) {
			t.Errorf("%q with %q gave %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestErrorsNameFileAndLine(t *testing.T) {
	const lead = "{% set a = 1 %}{#\n\n#}\n"
	for source, want := range map[string]string{
		lead + ping("x", "{{ data.nope }}"):                        ":6:1: data.nope is undefined",
		lead + ping("x", "{{ data.m }}") + ping("x", "b"):          ":7:1: the key 'x' is repeated",
		lead + ping("x", "{{ data.m }}") + "y: @\n":                ":7:1: invalid YAML",
		lead + "x:\n  local.test.ping:\n    - arg: [1]":            ":4:1: x: a local call needs tgt",
		lead + "x:\n  locl.test.ping:\n    - tgt: a":               ":4:1: x: 'locl' is not a client",
		lead + "x:\n  runner.test.arg:\n":                          ":4:1: x: runner.test.arg needs a list",
		lead + ping("x", "a") + "{{ data.d|yaml(False) }}\nz: a.b": "would add keys",
		"\xff":                             "not UTF-8",
		strings.Repeat("#", maxFileSize+1): "limit of 1 MiB",
	} {
		f, dir := single(t, source)
		_, err := do(t, f, "r.sls", "t", `{"m": "a\n\n\nb: c", "d": {"y": "runner.a.b"}}`)
		if err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "r.sls:")) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %s", source, err, want)
		}
	}
}

func TestOneBadReactionOrFileStopsNoOther(t *testing.T) {
	f, dir := single(t, ping("b", "1a")+"bad: local.test.ping\n")
	write(t, dir, "broken.sls", "{{ nope }}")
	write(t, dir, "same.sls", ping("b", "2a")+ping("a", "3a"))
	write(t, dir, ".hidden.sls", ping("c", "4a"))
	out, err := do(t, f, "*.sls", "t", "{}")
	var targets []string
	for _, step := range out.Then {
		targets = append(targets, step.ID+"="+step.Args.String("tgt"))
	}
	if got := strings.Join(targets, " "); got != "a=3a b=1a b=2a" {
		t.Errorf("got the reactions %s", got)
	}
	if err == nil || !strings.Contains(err.Error(), "broken.sls:1:1: nope is undefined") || !strings.Contains(err.Error(), "r.sls:4:1: bad:") {
		t.Errorf("the error does not name what could not run: %v", err)
	}
}

func TestNameReachesOnlyRunnersThatTakeIt(t *testing.T) {
	for call, want := range map[string]string{
		"state.orchestrate: [{name: n}, {mods: m}, {require: [x]}]": `{"mods":"m"}`,
		"virt.start: []":            `{"name":"x"}`,
		"mine_own.fun: [{name: n}]": `{"name":"n"}`,
		"mine_own.fun: []":          `{}`,
	} {
		f, _ := single(t, "x:\n  runner."+call)
		if out, err := do(t, f, "r.sls", "t", "{}"); err != nil || encode(t, out.Then[0].Args["kwarg"]) != want {
			t.Errorf("%s gave %v, %v; want %s", call, out.Then, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	f, dir := single(t, `{% if data.ok %}
one {{ data.id }}:
  local.state.apply:
    - tgt: {{ data.id }}
    - expr_form: grain
    - kwarg:
        pillar:
          - require: fine here
    - require:
      - local: two
{% endif %}
two:
  runers.state.orch:
  - mods: a
three:
  runner.state.orch:
  - mods: a
  - watch: [two]
{% include 'gone.sls' ignore missing %}
`)
	got := f.Entries()[0].Warnings
	want := []string{"5:5: expr_form does nothing", "9:5: require does nothing", "13:3: 'runers' is not a client", "18:3: watch does nothing", "19:1: there is no salt://gone.sls"}
	if !slices.EqualFunc(got, want, func(g, w string) bool { return strings.HasPrefix(g, fmt.Sprintf("%s/r.sls:%s", dir, w)) }) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func BenchmarkRender(b *testing.B) {
	f, _ := single(b, "x:\n  runner.state.orch:\n    - args:\n      - mods: a\n      - pillar: {tag: {{ tag }}, data: {{ data|json }} }\n")
	for b.Loop() {
		if _, err := do(b, f, "r.sls", "salt/minion/web1/start", idiomEvent); err != nil {
			b.Fatal(err)
		}
	}
}
