package sls

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
)

func TestMapForms(t *testing.T) {
	const list = "- 'a/*': [x.sls, 'salt://r/init.sls?saltenv=dev']\n- b: /srv/x.sls\n"
	const tags = "      a/*:\n      - x.sls\n      - salt://r/init.sls?saltenv=dev\n      b: [/srv/x.sls]\n"
	for name, text := range map[string]string{
		"bare list": list,
		"config":    "user: salt\nuser: root\nreactor:\n" + list,
		"windows":   "\ufeff" + strings.ReplaceAll("reactor:\n"+list, "\n", "\r\n"),
		"by path":   "reactor: list",
		"pillar":    "salt:\n  master:\n    reactor:\n" + tags,
		"reclass":   "classes: [a]\nparameters:\n salt:\n  master:\n    reactor:\n" + tags,
	} {
		dir := t.TempDir()
		write(t, dir, "list", list)
		got := ""
		for _, e := range open(t, Config{Map: write(t, dir, "map", text)}).Entries() {
			got += fmt.Sprintln(e.Name, e.Tag, e.Ref)
		}
		if want := "x a/* x.sls\nr a/* salt://r/init.sls?saltenv=dev\nx-64a819 b /srv/x.sls\n"; got != want {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}

func TestBrokenMaps(t *testing.T) {
	for text, want := range map[string]string{
		"reactor:\n  - a: [b\n":           "invalid YAML",
		"user: salt":                      "map:1:1: no reactor map here",
		"reactor:\n  - a:\n    - b: c":    "map:3:7: expected a path",
		"reactor: []\nreactor:\n  - a: b": "map:2:1: the key reactor is repeated",
		"reactor: gone":                   "gone:1:1: cannot read the reactor map",
	} {
		if _, err := Open(Config{Map: write(t, t.TempDir(), "map", text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	f := open(t, Config{Map: write(t, t.TempDir(), "map", "- a: x\n  b: y\n- c: [z, z]\n- d:")})
	if len(f.Warnings()) != 3 || len(f.Entries()) != 1 {
		t.Errorf("got %q and %v", f.Warnings(), f.Entries())
	}
}

func TestEntriesSayHowEachFileRuns(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"native.sls": ping("a", "{{ data.id }}"), "py.sls": "#!py\ndef run(): return {}", "syntax.sls": "\n{% if %}",
		"imports.sls": "{% import 'lib.jinja' as l %}", "lib.jinja": "\n{{ grains.os }}", "static.sls": "a: local.test.ping",
	} {
		write(t, dir, name, text)
	}
	f := open(t, Config{Map: write(t, dir, "map", "- t: [salt://native.sls, py.sls, imports.sls, syntax.sls, static.sls, gone.sls]")})
	want := []string{
		" []", "py.sls:1:1: uses the renderer py []", "lib.jinja:2:1: uses the variable grains []",
		` [syntax.sls:2:1: expected an expression, got "%}"]`, " [static.sls:1:1: a: a local call needs tgt]", " [map:1:71: no such reactor file: gone.sls]",
	}
	for i, e := range f.Entries() {
		if got := strings.ReplaceAll(fmt.Sprint(e.Via, " ", e.Errors), dir+"/", ""); got != want[i] {
			t.Errorf("got %q, want %q", got, want[i])
		}
		if _, err := do(t, f, e.Ref, "t", `{"id": "a"}`); errors.Is(err, ErrNeedsMaster) != (e.Via != "") || (err == nil) != (i == 0) {
			t.Errorf("%s: %v", e.Ref, err)
		}
	}
	for _, path := range []string{dir, dir + "/map", dir + "/lib.jinja", dir + "/native.sls"} {
		if !slices.Contains(f.Watched(), path) {
			t.Errorf("%s is not in %q", path, f.Watched())
		}
	}
}

func TestFilesAreReadAgain(t *testing.T) {
	f, dir := single(t, "{% include 'part.sls' %}")
	for _, tgt := range []string{"a", "b", "c"} { // the same size, and perhaps the same time
		write(t, dir, "part.sls", ping("x", tgt))
		wantTargets(t, f, "r.sls", "x="+tgt+" ")
	}
	if err := os.Remove(dir + "/r.sls"); err != nil {
		t.Fatal(err)
	}
	if _, err := do(t, f, "r.sls", "t", "{}"); !errors.Is(err, errMissing) {
		t.Errorf("a deleted file gave %v", err)
	}
}

func TestMasterConfig(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "two/r.sls", "x:\n  local.test.ping:\n    {% if true %}\n    - tgt: base\n    {% endif %}\n")
	write(t, dir, "dev/r.sls", ping("x", "dev"))
	own := write(t, dir, "master.d/reactor.conf", fmt.Sprintf("reactor:\n- a: [%s/two/r.sls]\n- c: [salt://r.sls]", dir))
	config := Config{
		Map:          write(t, dir, "map", "- a: salt://r.sls\n- b: salt://r.sls"),
		MasterConfig: write(t, dir, "master", strings.ReplaceAll("file_roots: {base: [D/one, D/t*], dev: [D/dev]}", "D", dir)),
	}
	f := open(t, config)
	wantTargets(t, f, "salt://r.sls", "x=base ")
	wantTargets(t, f, "salt://r.sls?saltenv=dev", "x=dev ")
	if _, err := do(t, f, "salt://../dev/r.sls", "t", "{}"); !errors.Is(err, errMissing) {
		t.Errorf("a path out of the roots gave %v", err)
	}
	if e := f.Entries(); !strings.Contains(e[0].Conflict, own) || e[1].Conflict != "" {
		t.Errorf("conflicts are %q and %q", e[0].Conflict, e[1].Conflict)
	}
	write(t, dir, "master.d/jinja.conf", "jinja_env: {line_statement_prefix: '%'}")
	if via := open(t, config).Entries()[0].Via; !strings.Contains(via, "line_statement_prefix") {
		t.Errorf("via is %q", via)
	}
}

func TestSkips(t *testing.T) {
	for _, c := range []struct {
		tag, data string
		cause     *bus.Cause
		want      bool
	}{
		{"salt/run/1/ret", `{"user":"root"}`, nil, false},
		{"salt/run/1/ret", `{"user":"root"}`, &bus.Cause{}, true},
		{"salt/wheel/1/new", `{"user":"sudo_natron"}`, nil, true},
		{"salt/run/1/new", `{"user":"Reactor"}`, nil, true},
		{"salt/job/1/ret/web1", `{"user":"sudo_natron"}`, &bus.Cause{}, false},
	} {
		if got := Skips(bus.Event{Tag: c.tag, Data: json.RawMessage(c.data), Cause: c.cause}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
