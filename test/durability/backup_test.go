package durability

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

// A backup is taken under load from the embedded server and restored to a
// cluster, and then the other way round.
func TestBackupUnderLoadAndRestore(t *testing.T) {
	mostlyWaits(t)
	r := newReceiver(t)
	first := alone(r, "")
	servers := natrontest.StartNATS(t, 3, "")
	second := alone(r, "bus: {url: ["+(&cluster{servers: servers}).urls()+"]}")
	third := alone(r, "")
	file := filepath.Join(t.TempDir(), "natron.backup")

	first.Write("rules/gate.yaml", "rules:\n  - {name: gate, on: gate, steps: [{approve: {text: Go on}}]}\n")
	first.Start()
	first.MustRun("send", "gate")
	l := startLoad(r, 2*time.Millisecond, first)
	l.awaitProgress(first)
	acceptedBefore := int(l.accepted.Load())
	first.MustRun("backup", file)
	l.ending.Store(true)
	l.senders.Wait()
	first.Eventually(r.has(callsPerEvent * int(l.accepted.Load())))
	first.Stop()
	if out, code := first.Run("restore", file); code != 1 || !strings.Contains(out, "there is data here already") {
		t.Errorf("restoring over data exited with %d: %s", code, out)
	}

	// What was done after the backup is done again, under the same Idempotency-Keys.
	r.excuseAll()
	for _, n := range []*natrontest.Natron{second, third} {
		whole, err := os.ReadFile(file)
		must(t, err)
		if out, code := n.Run("restore", n.Write("cut.backup", string(whole[:len(whole)-100]))); code != 1 || !strings.Contains(out, "cut short") {
			t.Errorf("restoring a cut file exited with %d: %s", code, out)
		}
		n.MustRun("restore", file)
		n.Start()
		if n == second {
			n.MustRun("backup", file) // while it works off what was open
		}
		count := len(n.Events("work/*"))
		if count < acceptedBefore {
			t.Errorf("%d of the %d events from before the backup are there", count, acceptedBefore)
		}
		n.MustRun("runs", "approve", n.AwaitRuns(reactor.Query{Rule: "gate", Status: "waiting"}, 1)[0].ID)
		n.AwaitRuns(reactor.Query{}, 2*count+1)
		checkRecord(t, n, count)
		n.Stop()
	}
}
