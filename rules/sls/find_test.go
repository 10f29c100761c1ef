package sls

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// openAll writes files in a folder of their own, and opens the map at paths in it.
func openAll(t *testing.T, files map[string]string, paths ...string) (f *Files, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		write(t, dir, name, text)
	}
	var full []string
	for _, path := range paths {
		full = append(full, filepath.Join(dir, path))
	}
	f, err = OpenAll(Config{Map: full[0]}, full[1:])
	return f, dir, err
}

func TestMapIsFoundWhereverItIsKept(t *testing.T) {
	masterD := map[string]string{
		"etc/master":              "reactor: []",
		"etc/master.d/a.conf":     "reactor: [a: x]",
		"etc/master.d/b.conf":     "reactor: [b: x]",
		"etc/master.d/api.conf":   "rest_cherrypy: {port: 8000}",
		"etc/master.d/none.conf":  "# nothing",
		"etc/master.d/.old.conf":  "reactor: [hidden: x]",
		"etc/master.d/c.conf.bak": "reactor: [backup: x]",
		"etc/master.d/r.sls":      "{% if %}",
		"more.yaml":               "- c: x",
	}
	for name, c := range map[string]struct {
		files         map[string]string
		paths         []string
		tags, warning string
	}{
		"a master's config":  {files: masterD, paths: []string{"etc/master"}, tags: "a b"},
		"a folder":           {files: masterD, paths: []string{"etc/master.d"}, tags: "a b"},
		"a glob":             {files: masterD, paths: []string{"e*/master.d/*.conf"}, tags: "a b"},
		"several":            {files: masterD, paths: []string{"more.yaml", "etc/master.d/b.conf", "etc/master.d"}, tags: "c b a"},
		"a glob with no fit": {files: masterD, paths: []string{"more.yaml", "*.cnf"}, tags: "c", warning: "*.cnf:1:1: the reactor map is empty"},
		"an include":         {files: map[string]string{"master": "include: [r/*]", "r/one": "reactor: [a: x]"}, paths: []string{"master"}, tags: "a"},
		"master.d replaces the main file's": {
			files: map[string]string{"master": "reactor: [main: x]", "master.d/a.conf": "reactor: [a: x]"},
			paths: []string{"master"}, tags: "a", warning: "master:1:17: Salt does not use this file's entries",
		},
		"every key of salt-formula": {
			files: map[string]string{"p.sls": "salt:\n reactor: [a: [x]]\n reactors: [{b: [x], c: [x]}]\n master:\n  reactors: [d: [x]]\n  reactor: [e: [x]]"},
			paths: []string{"p.sls"}, tags: "e a b c d",
		},
		"salt-formula under reclass": {
			files: map[string]string{"c.yml": "parameters: {reactor: other, salt: {master: {reactors: [a: [x]]}}}"},
			paths: []string{"c.yml"}, tags: "a",
		},
		"beside Natron's config": {files: map[string]string{"natron.yaml": "salt: {reactor: [.]}", "r.conf": "- a: x"}, paths: []string{"."}, tags: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			f, _, err := openAll(t, c.files, c.paths...)
			if err != nil {
				t.Fatal(err)
			}
			var tags []string
			for _, e := range f.Entries() {
				tags = append(tags, e.Tag)
			}
			if got := strings.Join(tags, " "); got != c.tags {
				t.Errorf("got the tags %q, want %q", got, c.tags)
			}
			if got := strings.Join(f.Warnings(), "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
				t.Errorf("got the warnings %q, want %q", got, c.warning)
			}
		})
	}
}

func TestEachMapHasItsOwnFolder(t *testing.T) {
	f, dir, err := openAll(t, map[string]string{
		"one/map.conf": "- t: r.sls", "one/r.sls": ping("x", "one"),
		"two/map.conf": "- t: [r.sls, salt://s.sls]", "two/r.sls": ping("x", "two"), "two/s.sls": ping("x", "served"),
	}, "one/map.conf", "two")
	if err != nil {
		t.Fatal(err)
	}
	entries := f.Entries()
	for i, want := range []string{"one", "two", "served"} {
		wantTargets(t, f, entries[i].Ref, fmt.Sprintf("x=%s ", want))
	}
	if entries[0].Ref != "r.sls" || entries[0].Name == entries[1].Name {
		t.Errorf("the entries are %+v", entries)
	}
	if !slices.Contains(f.Watched(), filepath.Join(dir, "two")) {
		t.Errorf("a new map in the folder would go unseen: %q", f.Watched())
	}
}

func TestBrokenMapAmongSeveral(t *testing.T) {
	files := map[string]string{"ok.conf": "- a: x", "d/bad.conf": "reactor: [", "self.conf": "reactor: self.conf"}
	for path, want := range map[string]string{
		"d":         "bad.conf:",
		"gone.conf": "gone.conf:1:1: cannot read the reactor map",
		"self.conf": "self.conf:1:10: expected a list",
	} {
		if _, _, err := openAll(t, files, "ok.conf", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}
