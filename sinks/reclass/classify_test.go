package reclass_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/reclass"
)

// The rows hold what salt-formula-reclass gives, unless marked differs_from_formula.
func TestCases(t *testing.T) {
	rows, err := os.ReadFile("testdata/classify.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(rows)) {
		decoded, _ := value.Decode([]byte(line))
		row := decoded.(data)
		t.Run(row["name"].(string), func(t *testing.T) {
			r, node := &rig{TB: t, dir: t.TempDir()}, row["node"].(string)
			r.write("mapping.yml", line) // JSON is YAML, and the row has class_mapping at its top
			err := r.open("mapping.yml")
			var result data
			if err == nil {
				result, err = r.try(node, row["payload"].(data))
			}
			if part, fails := row["error_names"].(string); fails {
				wantError(t, err, part)
				entries, _ := os.ReadDir(r.dir)
				equal(t, "files", len(entries), 1)
				return
			}
			r.must(err)
			var file any
			r.must(yaml.Unmarshal([]byte(r.read(nodeFile(node))), &file))
			equal(t, "node file", file, dig(row, "want", "node_file"))
			equal(t, "cluster_params", result["cluster_params"], dig(row, "want", "cluster_params"))
			r.must(r.open("mapping.yml"))
			again := r.classify(node, row["payload"].(data))
			equal(t, "overrides on file", again["overrides"], dig(row, "want", "cluster_params"))
			equal(t, "changed again", again["changed"], false)
		})
	}
}

func TestNodeLifecycle(t *testing.T) {
	r := newRig(t, basicMapping)
	r.classify("ctl", data{"host": "ctl", "ip": "192.0.2.1"})
	worker := data{"host": "cmp1", "ip": "192.0.2.2"}
	equal(t, "result", r.classify("cmp1", worker), data{
		"changed": true, "classes": []any{"role.worker"}, "node_params": data{"address": "192.0.2.2"},
		"cluster_params": data{}, "overrides": data{"controller": "192.0.2.1"},
	})

	for name, d := range map[string]data{nodeFile("cmp1"): worker, overridesFile: {"host": "ctl", "ip": "192.0.2.1"}} {
		before, _ := os.Stat(r.path(name))
		equal(t, "changed", r.classify(d["host"].(string), d)["changed"], false)
		after, _ := os.Stat(r.path(name))
		equal(t, name+" is the same file", os.SameFile(before, after), true)
	}

	equal(t, "changed by a new address", r.classify("cmp1", data{"host": "cmp1", "ip": "192.0.2.3"})["changed"], true)
	equal(t, "changed by no class", r.classify("cmp1", data{})["changed"], false)
	equal(t, "has the new address", strings.Contains(r.read(nodeFile("cmp1")), "address: 192.0.2.3\n"), true)

	for _, changed := range []bool{true, false} {
		result, err := r.do(r.inv.Sinks()[1], "cmp1", nil)
		r.must(err)
		equal(t, "declassify changed", result["changed"], changed)
		equal(t, "overrides", result["overrides"], data{"controller": "192.0.2.1"})
		equal(t, "node file", r.read(nodeFile("cmp1")), "")
	}
}

func TestNodeDefinedByHand(t *testing.T) {
	r, worker := newRig(t, basicMapping), data{"host": "cmp", "ip": "x"}
	r.classify("moved", worker)
	r.write("elsewhere/linked.yml", "{}")
	r.must(os.Symlink(r.path("elsewhere"), r.path("nodes/link")))
	r.must(os.Symlink(r.path("nodes"), r.path("elsewhere/loop")))
	for node, file := range map[string]string{
		"top": "nodes/top.yml", "deep": "nodes/a/b/deep.yaml", "twin": "nodes/_generated/twin.yaml",
		"linked": "elsewhere/linked.yml", "moved": "nodes/a/moved.yml",
	} {
		r.write(file, "# mine\n")
		equal(t, node+" changed", r.classify(node, worker)["changed"], node == "moved")
		_, err := r.do(r.inv.Sinks()[1], node, nil)
		r.must(err)
		equal(t, file, r.read(file), "# mine\n")
	}
	equal(t, "classes, with no need of ip", r.classify("top", data{"host": "cmp"})["classes"], []any{})
	equal(t, "overrides", r.classify("top", data{"host": "ctl", "ip": "y"})["overrides"], data{"controller": "y"})
	r.must(os.Remove(r.path("nodes/top.yml")))
	equal(t, "changed once the file is gone", r.classify("top", worker)["changed"], true)
}

func TestEventTextStaysText(t *testing.T) {
	for _, tc := range []struct{ template, a, b, refused string }{
		{"<<a>>", "${_param:key}", "", "a"},
		{"<<a>>", "$[ exports:key ]", "", "a"},
		{"<<a>>", `\${x}`, "", "a"},
		{"<<a>><<b>>", "$", "{_param:key}", "a"},
		{"$<<b>>", "", "{_param:key}", "b"},
		{"<<a>>{_param:key}", "$", "", "a"},
		{"$<<a>>{_param:key}", "", "", "a"},
		{"<<a>>${_param:key}", `\`, "", "a"},
		{`<<a>>\${_param:key}`, `\`, "", "a"},
		{"<<a>>${_param:key}<<b>>", "$", "}", ""},
		{"<<a>>${_param:key}", "", "", ""},
		{"<<a>>", "$6$salt{<<b>>}", "", ""},
	} {
		r := newRig(t, fmt.Sprintf("class_mapping: {e: {cluster_param: {p: {value_template: %q}}}}", tc.template))
		result, err := r.try("n", data{"a": tc.a, "b": tc.b})
		if tc.refused != "" {
			wantError(t, err, tc.refused+" in the node's data would make or change a reclass reference")
			equal(t, "overrides", r.read(overridesFile), "")
			continue
		}
		equal(t, tc.template, dig(result, "overrides", "p"), strings.NewReplacer("<<a>>", tc.a, "<<b>>", tc.b).Replace(tc.template))
	}

	r := newRig(t, "class_mapping: {e: {node_class: {value_template: [role.<<a>>]}}}")
	for _, bad := range []any{"", "../x", "a/b", ".a", "a..b", "a b", "a\n", "${x}", strings.Repeat("a", 221), []any{"a"}} {
		_, err := r.try("n", data{"a": bad})
		wantError(t, err, "a in the node's data")
	}
	for _, bad := range []string{"", ".", "..", "a/b", ".hidden", "-a", "a\n", "a\x00", "${x}", "*", strings.Repeat("a", 221)} {
		_, err := r.try(bad, data{"a": "worker"})
		wantError(t, err, "node ")
		_, err = r.inv.Sinks()[1].Kind().Prepare(sinks.Args{"node": sinks.Text{{Text: bad, Filled: true}}})
		wantError(t, err, "node ")
	}
	r.classify(strings.Repeat("a", 220), data{"a": "worker"})
	r.write("classes/role/22.04.yml", "{}")
	r.classify("n", data{"a": "22.04"})
	equal(t, "log", r.log.String(), "")
	r.classify("n", data{"a": "absent"})
	equal(t, "warns of the class", strings.Contains(r.log.String(), "class=role.absent"), true)
}

// Each Inventory has its own lock handles, as a process has.
func TestManyAtOnceLoseNoParameter(t *testing.T) {
	const nodes = 500
	var mapping strings.Builder
	mapping.WriteString(basicMapping)
	want := data{}
	for i := range nodes {
		fmt.Fprintf(&mapping, "  e%d: {expression: <<host>>__equals__cmp%[1]d, cluster_param: {p%[1]d: {value_template: <<ip>>}}}\n", i)
		want[fmt.Sprint("p", i)] = fmt.Sprint("ip", i)
	}
	r := newRig(t, mapping.String())
	first := r.inv
	r.must(r.open("mapping.yml"))
	var wg sync.WaitGroup
	for i := range nodes {
		wg.Go(func() {
			node := fmt.Sprint("cmp", i)
			inv := []*reclass.Inventory{first, r.inv}[i%2]
			if _, err := r.do(inv.Sinks()[0], node, data{"host": node, "ip": fmt.Sprint("ip", i)}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	var file any
	r.must(yaml.Unmarshal([]byte(r.read(overridesFile)), &file))
	equal(t, "parameters", dig(file, "parameters", "_param"), want)
	entries, _ := os.ReadDir(r.path("nodes/_generated"))
	equal(t, "node files", len(entries), nodes)
}

func TestLockHoldsOffWritesOnly(t *testing.T) {
	r := newRig(t, basicMapping)
	r.classify("cmp", data{"host": "cmp", "ip": "old"})
	dir, err := os.Open(r.dir)
	r.must(err)
	defer dir.Close()
	r.must(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX))
	r.classify("cmp", data{"host": "cmp", "ip": "old"})
	for _, host := range []string{"cmp", "ctl"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := r.inv.Sinks()[0].Do(ctx, sinks.Call{Args: sinks.Args{"node": host, "data": data{"host": host, "ip": "new"}}})
		cancel()
		wantError(t, err, "wait for")
	}
}

func TestOwnerModeAndLink(t *testing.T) {
	for _, shared := range []string{"shared/overrides.yml", "overrides.yml"} {
		r := newRig(t, basicMapping)
		uid, gid := os.Getuid(), os.Getgid()
		if uid == 0 {
			uid, gid = 1234, 5678
		}
		r.write(shared, "# shared\n")
		r.must(os.Mkdir(r.path("classes/cluster"), 0o755))
		r.must(os.Symlink("../../"+shared, r.path(overridesFile)))
		for name, mode := range map[string]os.FileMode{".": 0o750, shared: 0o604} {
			r.must(os.Chown(r.path(name), uid, gid))
			r.must(os.Chmod(r.path(name), mode))
		}
		r.classify("ctl", data{"host": "ctl", "ip": "a"})
		r.classify("cmp", data{"host": "cmp", "ip": "b"})
		equal(t, "linked file", r.read(shared), "# shared\nparameters:\n  _param:\n    controller: a\n")
		for name, mode := range map[string]os.FileMode{shared: 0o604, "nodes": 0o750, "nodes/_generated": 0o750, nodeFile("cmp"): 0o640} {
			info, err := os.Stat(r.path(name))
			r.must(err)
			owner := info.Sys().(*syscall.Stat_t)
			equal(t, name, []any{int(owner.Uid), int(owner.Gid), info.Mode().Perm()}, []any{uid, gid, mode})
		}
	}
}

func TestUnavailable(t *testing.T) {
	inv, err := reclass.Open(reclass.Config{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "warnings", len(inv.Warnings()), 0)
	for i, name := range []string{"classify", "declassify"} {
		sink := inv.Sinks()[i]
		equal(t, "kind", []string{sink.Kind().Name, sink.Kind().Unavailable}, []string{name, "reclass.inventory is not set"})
		_, err := sink.Do(t.Context(), sinks.Call{Args: sinks.Args{"node": "n"}})
		wantError(t, err, "reclass.inventory")
	}
}

// The time per node should not grow with the fleet. As many nodes again are
// defined by hand.
func BenchmarkFleet(b *testing.B) {
	for _, nodes := range []int{1000, 10000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			var spent [2]time.Duration
			for range b.N {
				r := newRig(b, basicMapping)
				for i := range nodes {
					r.write(fmt.Sprintf("nodes/rack%d/db%d.yml", i%10, i), "{}")
				}
				for pass := range spent {
					start := time.Now()
					for i := range nodes {
						r.classify(fmt.Sprint("cmp", i), data{"host": "cmp", "ip": "192.0.2.1"})
					}
					spent[pass] += time.Since(start)
				}
			}
			b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N*nodes), "µs/new")
			b.ReportMetric(float64(spent[1].Microseconds())/float64(b.N*nodes), "µs/unchanged")
		})
	}
}
