package durability

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

func previousRelease(t *testing.T) string {
	return natrontest.ReleaseBinary(t, releaseOf(t, store.Format-1))
}

func checkRefusesByName(t *testing.T, n *natrontest.Natron, old string) {
	t.Helper()
	n.Program = old
	out, code := n.Run("serve")
	if code != 1 || !strings.Contains(out, fmt.Sprintf("it has format %d", store.Format)) || !strings.Contains(out, "open stream") {
		t.Errorf("the old release exited with %d: %s", code, out)
	}
	n.Program = ""
}

func TestPreviousReleasesBackupRestores(t *testing.T) {
	mostlyWaits(t)
	old := previousRelease(t)
	file := filepath.Join(t.TempDir(), "natron.backup")
	source, slack := formatProject(t, "broken")
	source.Program = old
	leaveWork(t, source, slack)
	source.MustRun("backup", file)
	source.Stop()

	n, slack := formatProject(t, "mended")
	n.MustRun("restore", file)
	checkRefusesByName(t, n, old)
	finishWork(n, slack)

	// Only serving upgrades a store, so a command that was run too early does no harm.
	source.Program = ""
	if out, code := source.Run("restore", file); code != 1 {
		t.Errorf("restoring over data exited with %d: %s", code, out)
	}
	source.MustRun("repair")
	source.Program = old
	source.Start()
	source.Stop()

	source.Program = ""
	source.Start()
	source.Stop()
	checkRefusesByName(t, source, old)
}

// These are the steps of docs/operation.md, under load.
func TestClusterUpgrades(t *testing.T) {
	mostlyWaits(t)
	old := previousRelease(t)
	c := newCluster(t, natrontest.Length(1, 3), "")
	for _, n := range c.instances {
		n.Program = old
		n.Write("rules/gate.yaml", gateRules)
	}
	c.start()
	owner, standby := c.roles()
	owner.MustRun("send", "gate")
	l := startLoad(c.receiver, 50*time.Millisecond, c.instances...)
	l.awaitProgress(owner)
	owner.MustRun("backup", "natron.backup")

	l.aim(owner)
	standby.Stop()
	standby.Program = ""
	standby.Spawn()
	standby.AwaitLog("waiting until the instances of an earlier release have stopped", 1)
	l.awaitProgress(owner)
	if strings.Contains(standby.Log(), "the store has been upgraded") {
		t.Fatal("the store was upgraded under an instance of the old release")
	}

	owner.Stop()
	l.aim()
	standby.AwaitLog("natron is running", 2)
	l.aim(standby)
	l.awaitProgress(standby)
	checkRefusesByName(t, owner, old)
	owner.Start()
	l.aim(c.instances...)
	l.awaitProgress(owner)

	owner.MustRun("runs", "approve", owner.AwaitRuns(reactor.Query{Rule: "gate", Status: "waiting"}, 1)[0].ID)
	checkRecord(t, owner, l.finish(owner))
	if _, repeats := c.counts(); repeats > 0 {
		t.Errorf("the upgrade repeated %d calls", repeats)
	}
}
