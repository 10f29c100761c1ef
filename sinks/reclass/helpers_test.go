package reclass_test

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/reclass"
)

const (
	overridesFile = "classes/cluster/overrides.yml"

	basicMapping = `class_mapping:
  worker:
    expression: <<host>>__startswith__cmp
    node_class: {value: [role.worker]}
    node_param:
      address: {value_template: <<ip>>}
  controller:
    expression: <<host>>__equals__ctl
    cluster_param:
      controller: {value_template: <<ip>>}
`
)

type data = map[string]any

// A rig is an inventory in a folder of its own.
type rig struct {
	testing.TB
	dir string
	inv *reclass.Inventory
	log bytes.Buffer
}

func newRig(tb testing.TB, mapping string) *rig {
	tb.Helper()
	r := &rig{TB: tb, dir: tb.TempDir()}
	r.write("mapping.yml", mapping)
	r.write("classes/role/worker.yml", "{}\n")
	if err := r.open("mapping.yml"); err != nil {
		tb.Fatal(err)
	}
	return r
}

func (r *rig) open(files ...string) (err error) {
	cfg := reclass.Config{Inventory: r.dir, Logger: slog.New(slog.NewTextHandler(&r.log, nil))}
	for _, file := range files {
		cfg.ClassMapping = append(cfg.ClassMapping, r.path(file))
	}
	r.inv, err = reclass.Open(cfg)
	return err
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o644))
}

// read returns "" for a missing file.
func (r *rig) read(name string) string {
	text, _ := os.ReadFile(r.path(name))
	return string(text)
}

func nodeFile(node string) string { return "nodes/_generated/" + node + ".yml" }

func (r *rig) do(sink sinks.Sink, node string, d data) (data, error) {
	out, err := sink.Do(r.Context(), sinks.Call{Args: sinks.Args{"node": node, "data": d}})
	result, _ := out.Result.(data)
	return result, err
}

func (r *rig) try(node string, d data) (data, error) { return r.do(r.inv.Sinks()[0], node, d) }

func (r *rig) classify(node string, d data) data {
	r.Helper()
	result, err := r.try(node, d)
	r.must(err)
	return result
}

func equal(tb testing.TB, what string, got, want any) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func wantError(tb testing.TB, err error, part string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		tb.Errorf("got error %v, want one with %q", err, part)
	}
}

func skip(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("NATRON_TEST_REQUIRE") == "1" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}

// pyYAML returns what PyYAML reads in each text. A date comes back as its repr.
func pyYAML(t *testing.T, texts ...any) []any {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import yaml").Run() != nil {
			continue
		}
		input, _ := value.Encode(texts)
		cmd := exec.Command(python, "-c", "import json, sys, yaml; print(json.dumps([yaml.safe_load(t) for t in json.load(sys.stdin.buffer)], default=repr))")
		cmd.Stdin = bytes.NewReader(input)
		return runJSON(t, cmd).([]any)
	}
	skip(t, "needs PyYAML: apt-get install python3-yaml")
	return nil
}

func runJSON(t *testing.T, cmd *exec.Cmd) any {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, &stderr)
	}
	v, err := value.Decode(out)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func dig(v any, path ...string) any {
	for _, key := range path {
		m, _ := v.(data)
		v = m[key]
	}
	return v
}
