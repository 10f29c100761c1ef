package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// One minion joins, has a service that keeps dying, and reboots.
func TestSelfHeal(t *testing.T) {
	t.Parallel()
	master := salttest.StartMaster(t, salttest.Newest(t), "auto_accept: false\njob_cache: false")
	s := example(t, "self-heal")
	// The test's minion shares this machine, which must not reboot, and whose services are not ours.
	s.edit("rules/reboot.yaml", "system.reboot", "test.true")
	s.Write("modules/service.py", read(t, "testdata/service.py"))
	s.edit("pillar/beacons.sls", "nginx", "natron-test")
	s.edit("pillar/beacons.sls", "interval: 10", "interval: 1")
	master.WritePillar("top.sls", read(t, s.Dir, "pillar/top.sls"))
	master.WritePillar("beacons.sls", read(t, s.Dir, "pillar/beacons.sls"))
	minion := master.NewMinion("web01", fmt.Sprintf("module_dirs: [%s/modules]", s.Dir))
	up := minion.WriteFile("up", "")
	s.attach(master)
	s.Start()
	wantText(t, s.MustRun("check", "--connect"), "warning: job_cache is off")

	t.Log("a pending key is accepted after one approval, which outlasts kill -9")
	minion.Launch()
	run := s.awaitRun("accept-key", "web01", 1, "waiting")
	s.awaitMessage("web01 asks to join")
	wantEqual(t, "questions", s.countMessages("web01"), 1)
	s.Kill()
	s.Start()
	s.AwaitRuns(reactor.Query{Rule: "accept-key", Status: "skipped"}, 2)
	wantText(t, strings.ReplaceAll(s.MustRun("runs", "show", run.ID), ":", ""), "fingerprint "+fingerprint(t, minion))
	wantText(t, output(t, master.Key, "--list", "unaccepted"), "web01")
	s.MustRun("runs", "approve", run.ID, "--by", "ops")
	s.awaitMessage("web01 has joined, approved by ops")
	wantEqual(t, "questions", s.countMessages("web01"), 1)
	master.AwaitMinions("web01")

	t.Log("nobody is asked about a key that the master does not have")
	s.MustRun("send", "salt/auth", `{"id": "*", "act": "pend"}`)
	wantText(t, s.awaitRun("accept-key", "*", 1, "failed").Reason, "pending")
	wantEqual(t, "questions", s.countMessages("asks to join"), 0)

	t.Log("three restarts, and then the owner is told")
	for i, status := range []string{"succeeded", "succeeded", "succeeded", "skipped"} {
		s.Eventually(func() error { // the beacon tells of changes only, so it must have seen the service up
			if seen := strings.Count(encode(t, s.Events("salt/beacon/*")), `"running":true`); seen <= i {
				return fmt.Errorf("the beacon saw the service come up %d times", seen)
			}
			return nil
		})
		must(t, os.Remove(up))
		s.awaitRun("restart-service", "web01", i+1, status)
	}
	wantEqual(t, "the owner's channel", s.awaitMessage("web01 needed 3 restarts in 1h").Channel, "#web")
	s.awaitFile(filepath.Join(minion.Dir, "restarts"), strings.Repeat("natron-test\n", 3))

	t.Log("a reboot waits for the minion to return")
	output(t, minion.Call, "event.send", "host/reboot-required")
	s.Eventually(func() error {
		if run := s.awaitRun("reboot", "web01", 1, "waiting"); run.Steps[len(run.Steps)-1].ID != "back" {
			return fmt.Errorf("the run is at %+v", run.Steps)
		}
		return nil
	})
	minion.Kill()
	wantEqual(t, "reboot jobs", s.jobs("test.true"), 1)
	minion.Start()
	s.awaitRun("reboot", "web01", 1, "succeeded")
	s.awaitMessage("web01 is back from its reboot")
	wantEqual(t, "messages to the owner", s.countMessages("needs a person"), 1)
}

// fingerprint is what the README has people read on the new host, without its colons.
func fingerprint(t *testing.T, minion *salttest.Minion) string {
	if minion.Line.Name >= "3008" {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(read(t, minion.Dir, "etc/salt/pki/minion/minion.pub")))))
	}
	return strings.NewReplacer("local: ", "", ":", "", "\n", "").Replace(output(t, minion.Call, "--local", "--out=txt", "key.finger"))
}
