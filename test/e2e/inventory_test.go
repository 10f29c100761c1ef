package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

// nodeParams returns a node's parameters as the real reclass reads them.
func nodeParams(t *testing.T, inventory, node string) map[string]any {
	t.Helper()
	need(t, "reclass")
	out, err := exec.Command("reclass", "--inventory-base-uri", inventory, "--output", "json", "--nodeinfo", node).CombinedOutput()
	var info struct {
		Parameters struct {
			Param map[string]any `json:"_param"`
		}
	}
	if err != nil || json.Unmarshal(out, &info) != nil {
		t.Fatalf("reclass --nodeinfo %s: %v\n%s", node, err, out)
	}
	return info.Parameters.Param
}

func TestFiveHundredNodesAtOnce(t *testing.T) {
	t.Parallel()
	// Every fifth node adds a parameter. Each that does has the whole file parsed, which the race detector makes slow.
	const nodes, every = 500, 5
	s := newSite(t, "reclass: {inventory: reclass, class_mapping: [mapping.yml]}")
	s.Write("reclass/classes/cluster/overrides.yml", "# comments only\n")
	s.Write("rules/a.yaml", "rules: [{name: classify, on: "+classifyTag+", steps: [{classify: {}}]}]")
	var mapping, events strings.Builder
	mapping.WriteString("class_mapping:\n  all: {node_class: {value: [cluster.overrides]}}\n")
	for i := range nodes {
		if i%every == 0 {
			fmt.Fprintf(&mapping, "  n%d: {expression: <<host>>__equals__n%[1]d, cluster_param: {n%[1]d_rack: {value_template: <<rack>>}}}\n", i)
		}
		fmt.Fprintf(&events, `{"tag": %q, "data": {"id": "n%d", "data": {"host": "n%[2]d", "rack": "r%[2]d"}}}`+"\n", classifyTag, i)
	}
	s.Write("mapping.yml", mapping.String())
	s.Start()
	s.MustRun("send", "--wait", "--file", s.Write("events.jsonl", events.String()))

	files, err := os.ReadDir(filepath.Join(s.Dir, "reclass/nodes/_generated"))
	must(t, err)
	wantEqual(t, "node files", len(files), nodes)
	params := nodeParams(t, filepath.Join(s.Dir, "reclass"), "n7")
	for i := 0; i < nodes; i += every {
		wantEqual(t, "a cluster parameter", params[fmt.Sprintf("n%d_rack", i)], any(fmt.Sprint("r", i)))
	}
}

func TestRefusesToClassifyBesideTheMastersReactor(t *testing.T) {
	t.Parallel()
	s, master := kubernetes(t, salttest.Newest(t))
	file := master.WriteFile("etc/master.d/_reactor.conf", "reactor:\n  - "+classifyTag+": [salt://reclass/reactor/node_register.sls]\n")
	out, code := s.Run("serve")
	wantEqual(t, "exit code", code, 1)
	wantText(t, out, "provision-node", classifyTag, file, "reclass model")
	s.Launch("--dry-run")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	folder := func(t *testing.T) *natrontest.Natron {
		n := natrontest.New(t, "a config that the demo must not read: true")
		n.Env = []string{"TMPDIR=" + n.Dir}
		return n
	}

	t.Run("twice in one folder", func(t *testing.T) {
		n := folder(t)
		first, second := n.MustRun("demo", "--dir", "d"), n.MustRun("demo", "--dir", "d")
		wantEqual(t, "the second output", second, first)
		before, after, _ := strings.Cut(first, "ctl03.lab.test boots")
		wantText(t, before, "cmp01.lab.test boots", "holds its highstate", "would send to Salt", "would send to Slack")
		wantText(t, after, "cmp01.lab.test is ready as kube-node", "Provisioned 6 nodes")
		params := nodeParams(t, filepath.Join(n.Dir, "d/reclass"), "cmp01.lab.test")
		for name, want := range map[string]any{"single_address": "192.0.2.101", "controller03_address": "192.0.2.13", "role": "kube-node"} {
			wantEqual(t, name, params[name], want)
		}
	})

	t.Run("spares a folder of yours", func(t *testing.T) {
		n := folder(t)
		mine := n.Write("mine/reclass/nodes/db.yml", "mine")
		out, code := n.Run("demo", "--dir", "mine")
		wantEqual(t, "exit code", code, 1)
		wantText(t, out, "not a demo's")
		wantEqual(t, "the file", read(t, mine), "mine")
	})

	t.Run("serves", func(t *testing.T) {
		n := folder(t)
		demo := n.Command(t.Context(), "demo", "--serve")
		stdout, err := demo.StdoutPipe()
		must(t, err)
		must(t, demo.Start())
		printed := map[string]string{}
		for lines := bufio.NewScanner(stdout); printed["Console"] == "" && lines.Scan(); {
			if words := strings.Fields(lines.Text()); len(words) == 2 {
				printed[words[0]] = words[1]
			}
		}
		dir := filepath.Dir(printed["Inventory"])
		wantEqual(t, "the sign-in link", printed["Console"],
			strings.TrimSpace(read(t, dir, "data/admin.url"))+"/login#token="+strings.TrimSpace(read(t, dir, "data/admin.token")))
		config := filepath.Join(dir, "natron.yaml")
		wantText(t, n.MustRun("-c", config, "runs", "--status", "failed"), "cmp03.lab.test")
		wantText(t, n.MustRun("-c", config, "runs", "--status", "waiting"), "retire-node")
		wantDemoFleet(t, n, config)
		out, _ := n.Run("demo", "--dir", dir)
		wantText(t, out, "in use")
		must(t, demo.Process.Signal(os.Interrupt))
		must(t, demo.Wait())
		wantText(t, read(t, printed["Inventory"], "nodes/_generated/cmp01.lab.test.yml"), "cluster.lab.compute")
	})
}
