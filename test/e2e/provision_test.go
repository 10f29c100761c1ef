package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

const classifyTag = "reclass/minion/classify"

// kubernetes returns that example with a master, set up as its README says. Neither is started.
func kubernetes(t *testing.T, line salttest.Line) (*site, *salttest.Master) {
	s := example(t, "kubernetes")
	master := salttest.NewMaster(t, line, fmt.Sprintf("file_roots: {base: [%s/states]}\npillar_roots: {base: [%[1]s/pillar, %[1]s/reclass]}", s.Dir))
	s.attach(master)
	return s, master
}

func nodeData(id string, address int) map[string]any {
	host, _, _ := strings.Cut(id, ".")
	return map[string]any{"node_hostname": host, "node_control_ip": fmt.Sprint("192.0.2.", address), "node_os": "bookworm"}
}

// announce has a minion do what its boot script would.
func announce(t *testing.T, minion *salttest.Minion, data map[string]any) {
	t.Helper()
	output(t, minion.Call, "event.send", classifyTag, encode(t, data))
}

// gate returns a state that adds a line to the file ran, and then holds until the file open exists.
func gate(dir string) string {
	return fmt.Sprintf(`gate:
  cmd.run:
    - name: echo ran >> ran; for i in $(seq 1500); do [ -e open ] && exit; sleep 0.2; done; exit 1
    - cwd: %s
`, dir)
}

func TestProvisionOnEachLine(t *testing.T) {
	t.Parallel()
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		t.Parallel()
		const id = "ctl01.lab.test"
		s, master := kubernetes(t, line)

		t.Log("Natron starts before the master")
		s.Launch()
		if s.Ready() == nil {
			t.Error("ready with no master")
		}
		master.Start()
		s.Eventually(s.Ready)
		minion := master.StartMinion(id, "")
		announce(t, minion, nodeData(id, 11))
		s.awaitRun("provision-node", id, 1, "succeeded")
		wantEqual(t, "updates of the message", s.awaitMessage(id+" is ready as kube-master", "changed").Updates, 1)
		wantEqual(t, "the state's file", read(t, minion.Dir, "etc/kubernetes-example/apiserver"), id+"\n")
		wantText(t, read(t, s.Dir, "reclass/nodes/_generated", id+".yml"), "cluster.lab.control", "192.0.2.11")

		t.Log("kill -9 during the highstate, which returns while Natron is away")
		original := read(t, s.Dir, "states/kube-master.sls")
		s.Write("states/kube-master.sls", gate(minion.Dir))
		announce(t, minion, nodeData(id, 11))
		s.awaitFile(filepath.Join(minion.Dir, "ran"), "ran\n")
		s.Kill()
		minion.WriteFile("open", "")
		salttest.Eventually(t, func() error {
			if jobs, _ := os.ReadDir(filepath.Join(minion.Dir, "var/cache/salt/minion/proc")); len(jobs) > 0 {
				return fmt.Errorf("job %s still runs", jobs[0].Name())
			}
			return nil
		})
		s.Start()
		s.awaitRun("provision-node", id, 2, "succeeded")
		wantEqual(t, "times that the state ran", read(t, minion.Dir, "ran"), "ran\n")
		wantEqual(t, "highstates published", s.jobs("state.apply"), 2)

		t.Log("the master restarts, and Slack is down")
		s.Write("states/kube-master.sls", original)
		wantEqual(t, "messages that say ready", s.countMessages("is ready"), 2)
		s.slack.Outage(10 * natrontest.Patience)
		master.Restart()
		master.AwaitMinions(id)
		s.Eventually(s.Ready)
		announce(t, minion, nodeData(id, 21))
		s.awaitRun("provision-node", id, 3, "succeeded")
		wantText(t, read(t, s.Dir, "reclass/classes/cluster/overrides.yml"), "192.0.2.21")
		wantEqual(t, "messages during the outage", len(s.slack.Messages()), 2)
		s.slack.Outage(0)
		wantEqual(t, "messages that say ready", s.countMessages("is ready"), 3)
	})
}

func TestKubernetesCluster(t *testing.T) {
	t.Parallel()
	s, master := kubernetes(t, salttest.Newest(t))
	s.Write("pillar/kubernetes.sls", read(t, "testdata/pillar.sls"))
	s.edit("pillar/top.sls", "- cluster", "- cluster\n    - kubernetes")
	s.Write("rules/leak.yaml", read(t, "testdata/leak.yaml"))
	master.Start()
	s.Start("--log-level", "debug")
	minions := master.StartMinions("cmp01", "cfg01", "ctl01", "ctl02", "ctl03")
	compute, config := minions[0], minions[1]

	t.Log("a compute node boots first")
	data := nodeData("cmp01", 101)
	data["node_confirm_registration"] = true
	announce(t, compute, data)
	s.awaitRun("confirm-registration", "cmp01", 1, "succeeded")
	for i, minion := range minions[1:4] {
		announce(t, minion, nodeData(minion.ID, 10+i))
	}
	for _, minion := range minions[1:4] {
		s.awaitRun("provision-node", minion.ID, 1, "succeeded")
	}
	held := s.awaitRun("provision-node", "cmp01", 1, "waiting")
	wantEqual(t, "its step, with two controllers on file", held.Steps[len(held.Steps)-1].ID, "controllers")
	announce(t, minions[4], nodeData("ctl03", 13))
	for _, minion := range minions {
		s.awaitRun("provision-node", minion.ID, 1, "succeeded")
	}
	wantEqual(t, "its API servers", read(t, compute.Dir, "etc/kubernetes-example/api-servers"),
		"https://192.0.2.11:6443\nhttps://192.0.2.12:6443\nhttps://192.0.2.13:6443\n")
	wantEqual(t, "the config host's file", read(t, config.Dir, "etc/kubernetes-example/domain"), "lab.test\n")
	wantText(t, output(t, master.Run, "--out=json", "mine.get", "cmp01", "cmp01_classified"), `"cmp01": true`)

	t.Log("a failed state, a render error, nobody matched and a stopped minion")
	minions[4].Kill()
	s.Write("states/top.sls", "base: {ctl01: [fails], ctl02: [unrendered]}")
	s.Write("states/fails.sls", "etcd-health: {test.fail_without_changes: [{comment: etcd has no quorum}]}")
	s.Write("states/unrendered.sls", "{{ no_such_variable }}")
	failures := map[string][]string{
		"ctl01": {"highstate", "failed on ctl01", "etcd-health", "etcd has no quorum"},
		"ctl02": {"highstate", "failed on ctl02", "unrendered", "no_such_variable"},
		"ctl03": {"role", "silent on ctl03", "no answer"},
		"ctl04": {"role", "no minion matches", "ctl04"},
	}
	for id := range failures {
		s.MustRun("send", classifyTag, encode(t, map[string]any{"id": id, "data": nodeData(id, 10+int(id[4]-'0'))}))
	}

	t.Log("credentials in returns")
	checkNoLeak(s, config)

	for id, parts := range failures {
		n := 2
		if id == "ctl04" {
			n = 1
		}
		wantText(t, s.awaitRun("provision-node", id, n, "failed").Reason, parts...)
		wantText(t, s.awaitMessage(id+" failed at").Text, parts...)
	}
	wantEqual(t, "messages that say ready", s.countMessages("is ready"), 5)

	t.Log("a node leaves")
	output(t, compute.Call, "event.send", "reclass/minion/declassify")
	run := s.awaitRun("retire-node", "cmp01", 1, "waiting")
	wantText(t, read(t, s.Dir, "reclass/nodes/_generated/cmp01.yml"), "cluster.lab.compute")
	s.MustRun("runs", "approve", run.ID, "--by", "ops")
	s.awaitMessage("cmp01 has left the cluster, approved by ops")
	if _, err := os.Stat(filepath.Join(s.Dir, "reclass/nodes/_generated/cmp01.yml")); err == nil {
		t.Error("its file is still there")
	}
}

// checkNoLeak has a minion return the pillar as data, as a file's diff and in a failed state's comment.
func checkNoLeak(s *site, minion *salttest.Minion) {
	t := s.t
	const mark = "hush" // in every credential of the pillar
	pillar := read(t, "testdata/pillar.sls")
	s.Write("states/pillar.txt", pillar)
	s.Write("states/leak.sls", fmt.Sprintf(`
whole: {file.managed: [{name: %s}, {source: "salt://pillar.txt"}]}
rotated: {file.managed: [{name: %s}, {source: "salt://pillar.txt"}]}
dumped: {test.fail_without_changes: [{comment: {{ pillar.kubernetes.master | string | json }}}]}
`, minion.WriteFile("whole", "old\n"), minion.WriteFile("rotated", strings.Replace(pillar, "hush-scheduler", "hush-before", 1))))
	s.MustRun("send", "test/leak", encode(t, map[string]string{"id": minion.ID}))
	run := s.awaitRun("leak", minion.ID, 1, "failed")
	s.awaitMessage("the end")
	wantText(t, encode(t, s.Events("salt/job/*/ret/"+minion.ID)), "hush-password", "+      scheduler: hush-scheduler")
	for place, text := range map[string]string{
		"Slack": encode(t, s.slack.Messages()), "the log": s.Log(), "runs": s.MustRun("runs", "--json"),
		"runs show": s.MustRun("runs", "show", run.ID), "runs show --json": s.MustRun("runs", "show", run.ID, "--json"),
	} {
		if at := strings.Index(text, mark); at >= 0 {
			t.Errorf("%s shows a credential: …%s…", place, text[max(at-200, 0):min(at+60, len(text))])
		}
		if place == "Slack" || place == "runs show --json" {
			wantText(t, text, "k8s.example.test", "********")
		}
	}
}
