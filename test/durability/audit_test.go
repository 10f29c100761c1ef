package durability

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const askingRules = `
rules:
  - name: ask
    inputs: {note: {type: text}}
    steps: [{id: ok, approve: {}}, {fail: so that it can be retried}]
`

// operators make every kind of change without a pause, each under a note of its own.
type operators struct {
	clients atomic.Pointer[[]*api.Client]
	done    atomic.Int64
	stop    context.CancelFunc
	working sync.WaitGroup

	mu           sync.Mutex
	acknowledged []string // as "action note"
}

func startOperators(t *testing.T, at ...*natrontest.Natron) *operators {
	ctx, stop := context.WithCancel(t.Context())
	o := &operators{stop: stop}
	o.aim(at...)
	for operator := range 4 {
		o.working.Go(func() {
			for round := 0; ctx.Err() == nil; round++ {
				clients := *o.clients.Load()
				if len(clients) == 0 || !o.work(ctx, clients[round%len(clients)], fmt.Sprintf("n%d.%d", operator, round)) {
					retry.Sleep(ctx, 20*time.Millisecond)
				}
			}
		})
	}
	t.Cleanup(o.finish)
	return o
}

// aim has the operators use these instances. The port of one that is down may be anybody's.
func (o *operators) aim(instances ...*natrontest.Natron) {
	var clients []*api.Client
	for _, n := range instances {
		clients = append(clients, n.Client())
	}
	o.clients.Store(&clients)
}

// work goes through a round of changes, and reports whether it got to the end.
func (o *operators) work(ctx context.Context, client *api.Client, note string) bool {
	acknowledge := func(action string, err error) bool {
		if err == nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.acknowledged = append(o.acknowledged, action+" "+note)
			o.done.Add(1)
		}
		return err == nil
	}
	_, err := client.Send(ctx, []api.Submission{{Tag: note}})
	if !acknowledge("send", err) {
		return false
	}
	silence, err := client.AddSilence(ctx, reactor.Silence{Rule: note, Reason: note, Until: time.Now().Add(24 * time.Hour)})
	if !acknowledge("silence", err) || !acknowledge("unsilence", client.RemoveSilence(ctx, silence.ID)) {
		return false
	}
	var start api.Start
	start.SetText("note", note)
	started, err := client.StartRule(ctx, "ask", start)
	if !acknowledge("start", err) || len(started.Runs) == 0 {
		return false
	}
	for _, action := range [][]string{{"deny", "retry", "cancel"}, {"approve", "dismiss"}}[o.done.Load()%2] {
		mayPass := func(err error) bool { return strings.Contains(err.Error(), " is ") } // the run has yet to get there
		err := retry.Policy{Pause: 2 * time.Millisecond, Patience: time.Second}.Do(ctx, mayPass, func() error {
			_, err := client.Change(ctx, started.Runs[0].ID, action, api.ChangeOptions{Reason: note})
			return err
		})
		if !acknowledge(action, err) {
			return false
		}
	}
	return true
}

func (o *operators) awaitChanges(n *natrontest.Natron, count int) {
	wanted := o.done.Load() + int64(count)
	n.Eventually(func() error {
		if done := o.done.Load(); done < wanted {
			return fmt.Errorf("%d of %d changes have been made", done, wanted)
		}
		return nil
	})
}

func (o *operators) finish() {
	o.stop()
	o.working.Wait()
}

func auditOf(t *testing.T, n *natrontest.Natron) (entries []audit.Listed) {
	t.Helper()
	for entry, err := range n.Client().Audit(t.Context(), api.AuditQuery{}) {
		must(t, err)
		entries = append(entries, entry)
	}
	return entries
}

// changesIn counts the entries by "action note".
func changesIn(entries []audit.Listed) map[string]int {
	counts := map[string]int{}
	for _, e := range entries {
		note := e.Reason
		switch e.Action {
		case audit.Send:
			note = e.Target
		case audit.Start:
			_, note, _ = strings.Cut(e.Detail, `"note":"`)
			note, _, _ = strings.Cut(note, `"`)
		case audit.Unsilence:
			note, _, _ = strings.Cut(strings.TrimPrefix(e.Detail, "rule "), ",")
		}
		if strings.HasPrefix(note, "n") {
			counts[string(e.Action)+" "+note]++
		}
	}
	return counts
}

// effectsAt returns the changes that have left a trace other than in the audit record.
func effectsAt(t *testing.T, n *natrontest.Natron) map[string]int {
	effects := map[string]int{}
	for _, e := range n.Events("n[0-9]*") {
		effects["send "+e.Tag]++
	}
	for _, e := range n.Events("natron/manual/ask") {
		_, note, _ := strings.Cut(string(e.Data), `"note":"`)
		note, _, _ = strings.Cut(note, `"`)
		effects["start "+note]++
	}
	for _, run := range n.Runs(reactor.Query{Rule: "ask"}) {
		for _, entry := range run.History {
			if entry.Action != "start" {
				effects[entry.Action+" "+entry.Reason]++
			}
		}
	}
	for silence, err := range n.Client().Silences(t.Context()) {
		must(t, err)
		effects["silence "+silence.Reason]++
	}
	return effects
}

// check waits until the audit record has each change that took effect once, and no other.
func (o *operators) check(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	o.finish()
	n.Eventually(func() error { // a request that was cut off may still be under way
		recorded := changesIn(auditOf(t, n))
		for change, count := range recorded {
			if count > 1 {
				t.Fatalf("%s is recorded %d times", change, count)
			}
		}
		for _, change := range o.acknowledged {
			if recorded[change] == 0 {
				return fmt.Errorf("%s was acknowledged, and is not recorded", change)
			}
		}
		want := effectsAt(t, n)
		for change := range recorded { // a silence that has been lifted leaves no other trace
			if note, isLifted := strings.CutPrefix(change, "unsilence "); isLifted {
				want["silence "+note]++
				want[change]++
			}
		}
		for _, change := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(recorded))) {
			if want[change] != recorded[change] {
				return fmt.Errorf("%s took effect %d times, and is recorded %d times", change, want[change], recorded[change])
			}
		}
		return nil
	})
	t.Logf("%d changes were acknowledged", len(o.acknowledged))
}

func TestKillsLeaveEachChangeRecordedOnce(t *testing.T) {
	keepsBusy(t, &crashQueue)
	random := rand.New(rand.NewPCG(15, 4))
	n := natrontest.New(t, named("instance-a"))
	n.Write("rules/ask.yaml", askingRules)
	n.Start()
	o := startOperators(t, n)
	for i := range natrontest.Length(8, 200) {
		if i%4 != 3 { // the rest come during recovery
			o.awaitChanges(n, 1+random.IntN(80))
		}
		o.aim()
		n.Kill()
		n.Launch()
		o.aim(n)
	}
	o.awaitChanges(n, 40)
	o.check(t, n)
}

func TestTakeoversLeaveEachChangeRecordedOnce(t *testing.T) {
	mostlyWaits(t)
	c := newCluster(t, natrontest.Length(1, 3), "")
	for _, n := range c.instances {
		n.Write("rules/ask.yaml", askingRules)
	}
	c.start()
	o := startOperators(t, c.instances...)
	for range natrontest.Length(1, 10) {
		owner, standby := c.roles()
		o.awaitChanges(owner, 60)
		o.aim(standby)
		owner.Kill()
		o.awaitChanges(standby, 60)
		owner.Start()
		o.aim(c.instances...)
	}
	_, standby := c.roles()
	o.check(t, standby)
}

// A backup reads the journal first and the audit log last, which by then has entries
// for events that the restored engine has yet to take in.
func TestARestoreRecordsNothingTwice(t *testing.T) {
	mostlyWaits(t)
	file := filepath.Join(t.TempDir(), "natron.backup")
	source := natrontest.New(t, "")
	restored := natrontest.New(t, "")
	for _, n := range []*natrontest.Natron{source, restored} {
		n.Write("rules/ask.yaml", askingRules)
	}
	source.Start()
	o := startOperators(t, source)
	o.awaitChanges(source, 300)
	before := changesIn(auditOf(t, source))
	source.MustRun("backup", file)
	o.finish()
	source.Stop()

	restored.MustRun("restore", file)
	restored.Start()
	awaitStatus(restored, func(s api.Status) bool { return s.Lag == 0 })
	restored.Kill()
	restored.Start()
	after := changesIn(auditOf(t, restored))
	for change, count := range after {
		if count > 1 {
			t.Errorf("%s is recorded %d times", change, count)
		}
	}
	maps.Copy(before, effectsAt(t, restored))
	for change := range before {
		if after[change] == 0 {
			t.Errorf("%s is not recorded", change)
		}
	}
}

func TestTheAuditRecordHasARetentionOfItsOwn(t *testing.T) {
	mostlyWaits(t)
	n := natrontest.New(t, "bus: {retain: 1s}")
	n.Write("rules/ask.yaml", askingRules)
	n.Start()
	n.MustRun("send", "n1")
	awaitStatus(n, func(s api.Status) bool { return s.Storage["events"] == 0 })
	if got := changesIn(auditOf(t, n)); got["send n1"] != 1 {
		t.Errorf("once its event is gone, the record has %v", got)
	}

	n.Stop()
	n.Write("natron.yaml", "admin: {listen: '127.0.0.1:0', audit_retain: 3s}\n")
	n.Start()
	awaitStatus(n, func(s api.Status) bool { return s.Storage["audit"] == 0 })
	n.MustRun("send", "n2") // its page follows one that is gone
	awaitStatus(n, func(s api.Status) bool { return s.Storage["audit"] > 0 })
}

func TestARepairKeepsWhatItCanOfTheAuditRecord(t *testing.T) {
	mostlyWaits(t)
	const sent = 2 + 5
	s := newSite(t, 5, func(n *natrontest.Natron) {
		auditOf(t, n)
		n.Stop()
	})
	sends := func(n *natrontest.Natron) int {
		return len(slices.DeleteFunc(auditOf(t, n), func(e audit.Listed) bool { return e.Action != audit.Send }))
	}
	for stream, want := range map[string]int{"JOURNAL": sent, "AUDIT": 0} {
		n := s.copy(t)
		must(t, os.RemoveAll(streamFolder(n, stream)))
		if !launchUntilDecided(n) {
			t.Fatalf("without %s the service is ready", stream)
		}
		n.Stop()
		report := repairAndStart(t, n)
		if stream == "AUDIT" && !strings.Contains(report, "the lost entries of the audit record") {
			t.Errorf("the report does not say what is lost:\n%s", report)
		}
		n.MustRun("send", "afterwards")
		if got := sends(n); got != want+1 {
			t.Errorf("without %s, %d sends are recorded, want %d", stream, got, want+1)
		}
		n.Stop()
	}
}
