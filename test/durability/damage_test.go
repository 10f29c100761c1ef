package durability

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const gateRules = "rules:\n  - {name: gate, on: gate, key: one, steps: [{approve: {text: Go on}}]}\n"

const cure = "run `natron repair`, or move data_dir aside"

// A site is a data folder whose work is done, but for a run that waits and one behind it.
type site struct {
	*receiver
	dir    string
	events int // under work/
}

func newSite(t *testing.T, events int, end func(*natrontest.Natron)) site {
	r := newReceiver(t)
	n := alone(r, "")
	n.Write("rules/gate.yaml", gateRules)
	n.Start()
	n.MustRun("send", "gate")
	n.MustRun("send", "gate")
	for i := range events {
		_, err := n.Client().Send(t.Context(), []api.Submission{work(fmt.Sprint("k", i%lanes), i/lanes)})
		must(t, err)
	}
	n.Eventually(r.has(callsPerEvent * events))
	awaitStatus(n, func(s api.Status) bool { return s.Lag == 0 && s.Active == 1 && s.Queued == 1 })
	end(n)
	return site{receiver: r, dir: n.Dir, events: events}
}

// copy returns an instance on a copy of the site's store.
func (s site) copy(t *testing.T) *natrontest.Natron {
	n := natrontest.New(t, named("instance-a"))
	n.Write("rules/relay.yaml", s.rules())
	n.Write("rules/gate.yaml", gateRules)
	must(t, os.CopyFS(filepath.Join(n.Dir, "data", "bus"), os.DirFS(filepath.Join(s.dir, "data", "bus"))))
	return n
}

func streamFolder(n *natrontest.Natron, stream string) string {
	return filepath.Join(n.Dir, "data", "bus", "jetstream", "$G", "streams", "NATRON_"+stream)
}

// A harm changes the contents of a block file at an offset.
type harm func(block []byte, offset int, random *rand.Rand) []byte

func flipBit(block []byte, offset int, random *rand.Rand) []byte {
	block[offset] ^= 1 << random.IntN(8)
	return block
}

func cutOff(block []byte, offset int, _ *rand.Rand) []byte { return block[:offset] }

func harmBlock(t *testing.T, n *natrontest.Natron, stream string, do harm, random *rand.Rand) {
	paths, err := filepath.Glob(filepath.Join(streamFolder(n, stream), "msgs", "*.blk"))
	must(t, err)
	path := paths[random.IntN(len(paths))]
	block, err := os.ReadFile(path)
	must(t, err)
	offset := random.IntN(len(block))
	t.Logf("byte %d of %d in %s", offset, len(block), filepath.Base(path))
	must(t, os.WriteFile(path, do(block, offset, random), 0o600))
}

func isHalted(n *natrontest.Natron) bool {
	err := n.Ready()
	return err != nil && strings.Contains(err.Error(), cure)
}

// launchUntilDecided reports whether the service halted, or else caught up.
func launchUntilDecided(n *natrontest.Natron) (halted bool) {
	n.Launch()
	n.Eventually(func() error {
		halted = isHalted(n)
		if halted {
			return nil
		}
		return n.Ready()
	})
	return halted
}

func checkHalted(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	_, err := n.Client().Send(t.Context(), []api.Submission{{Tag: "late"}})
	if err == nil || !strings.Contains(err.Error(), cure) {
		t.Errorf("sending an event gave %v", err)
	}
	for _, args := range [][]string{{"status"}, {"backup", "natron.backup"}} {
		if out, code := n.Run(args...); code != 1 || !strings.Contains(out, cure) {
			t.Errorf("%s exited with %d: %s", args[0], code, out)
		}
	}
	n.AwaitLog("stopped acting, as the store is damaged", 1)
}

// repairAndStart checks that a repair acts only when it is told to, and leaves a record.
func repairAndStart(t *testing.T, n *natrontest.Natron) (report string) {
	t.Helper()
	report, code := n.Run("repair")
	if code != 1 || !strings.Contains(report, "gives up: ") {
		t.Fatalf("repair exited with %d: %s", code, report)
	}
	findings, _, _ := strings.Cut(report, "nothing has been changed")
	if applied := n.MustRun("repair", "--apply"); !strings.HasPrefix(applied, findings) {
		t.Errorf("it reported:\n%s\nand then did:\n%s", report, applied)
	}
	n.Start()
	if records := n.Events("natron/store/repaired"); len(records) != 1 || !strings.Contains(string(records[0].Data), "given_up") {
		t.Errorf("the repair is recorded as %+v", records)
	}
	if _, err := os.Stat(filepath.Join(n.Dir, "data", "repairs.log")); err != nil {
		t.Error(err)
	}
	return report
}

// checkEachHasOneRun checks that no event has lost its run, or got another.
func (s site) checkEachHasOneRun(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	want := 2*s.events + 2
	n.Eventually(func() error {
		runsOf := map[string]int{}
		for _, run := range n.Runs(reactor.Query{}) {
			id, _, _ := strings.Cut(run.ID, "-")
			runsOf[id]++
			if runsOf[id] > 1 {
				t.Fatalf("event %s has two runs", id)
			}
		}
		if len(runsOf) != want {
			return fmt.Errorf("%d of %d events have a run", len(runsOf), want)
		}
		return nil
	})
}

// checkGoesOn checks that new work is done, that nothing else is, and that the store stays whole.
func (s site) checkGoesOn(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	before, _ := s.counts()
	_, err := n.Client().Send(t.Context(), []api.Submission{work(fmt.Sprint("after-", before), 0)})
	must(t, err)
	n.Eventually(s.has(before + callsPerEvent))
	awaitStatus(n, func(s api.Status) bool { return s.Lag == 0 && s.Active <= 1 && s.Queued <= 1 })
	n.MustRun("backup", "natron.backup")
	n.Stop()
	if _, repeats := s.counts(); repeats > 0 {
		t.Fatalf("%d finished steps were repeated", repeats)
	}
	if out := n.MustRun("repair"); !strings.Contains(out, "the store is whole") {
		t.Errorf("repair says: %s", out)
	}
}

// After a clean stop JetStream trusts its index, and after kill -9 it reads its
// files again, so it takes the same damage in different ways.
func TestDamageIsFoundAndRepaired(t *testing.T) {
	ends := []struct {
		name string
		end  func(*natrontest.Natron)
	}{
		{name: "killed", end: (*natrontest.Natron).Kill},
		{name: "stopped", end: (*natrontest.Natron).Stop},
	}
	harms := []struct {
		name, stream string
		do           harm
		trials       int
	}{
		{name: "flip", stream: "JOURNAL", do: flipBit, trials: natrontest.Length(1, 25)},
		{name: "cut", stream: "JOURNAL", do: cutOff, trials: natrontest.Length(1, 10)},
		{name: "flip", stream: "EVENTS", do: flipBit, trials: natrontest.Length(1, 10)},
		{name: "cut", stream: "EVENTS", do: cutOff, trials: natrontest.Length(0, 5)},
		{name: "flip", stream: "HISTORY", do: flipBit, trials: natrontest.Length(0, 5)},
	}
	t.Parallel()
	awaitTurn(t, &crashQueue)
	for seed, e := range ends {
		s := newSite(t, 40, e.end)
		random := rand.New(rand.NewPCG(12, uint64(seed)))
		for _, h := range harms {
			for trial := range h.trials {
				t.Run(fmt.Sprint(e.name, "-", h.name, "-", h.stream, "-", trial), func(t *testing.T) {
					n := s.copy(t)
					harmBlock(t, n, h.stream, h.do, random)
					s.outlastDamage(t, n, h.stream)
				})
			}
		}
	}
}

func (s site) outlastDamage(t *testing.T, n *natrontest.Natron, stream string) {
	if !launchUntilDecided(n) {
		// A start reads the whole journal, and a backup reads all else.
		out, code := n.Run("backup", "natron.backup")
		if code == 0 {
			t.Log("the bit was one that nothing reads")
			s.checkEachHasOneRun(t, n)
			s.checkGoesOn(t, n)
			return
		}
		if stream == "JOURNAL" || !isHalted(n) {
			t.Fatalf("the service is ready, though a backup says: %s", out)
		}
	}
	checkHalted(t, n)
	n.Stop()
	t.Log(repairAndStart(t, n))
	if stream != "HISTORY" {
		s.checkEachHasOneRun(t, n)
	}
	s.checkGoesOn(t, n)
}

func TestLostJournalRepeatsNothing(t *testing.T) {
	mostlyWaits(t)
	s := newSite(t, 5, (*natrontest.Natron).Kill)
	n := s.copy(t)
	must(t, os.RemoveAll(streamFolder(n, "JOURNAL")))
	if !launchUntilDecided(n) {
		t.Fatal("the service is ready")
	}
	n.Stop()
	report := repairAndStart(t, n)
	if !strings.Contains(report, "1-1 gate, 2-1 gate") {
		t.Errorf("the report does not name the runs that were open:\n%s", report)
	}
	s.checkEachHasOneRun(t, n)

	if out := n.MustRun("runs", "show", "1-1"); !strings.Contains(out, "may or may not have run") {
		t.Errorf("the run does not say why it failed:\n%s", out)
	}
	n.MustRun("runs", "dismiss", "2-1")
	n.MustRun("runs", "retry", "1-1")
	n.AwaitRuns(reactor.Query{Rule: "gate", Status: "waiting"}, 1)
	n.MustRun("runs", "approve", "1-1")
	n.AwaitRuns(reactor.Query{Rule: "gate", Status: "succeeded"}, 1)
	s.checkGoesOn(t, n)
}

// hoardRules leave runs that need an event and a large result. The rule's name tells their state.
const hoardRules = `
rules:
  - name: waits
    on: waits
    steps: [{exec: {command: [seq, "3000"]}}, {approve: {text: Go on}}]
  - name: fails
    on: fails
    steps: [{sleep: '${{ data.absent }}'}]
`

func TestRepairNamesTheRunsThatLostSomething(t *testing.T) {
	const (
		events = "an event of 2 runs (1-1 waits, 2-1 fails)"
		result = "a step's result or state of 1 run (1-1 waits)"
		record = "1 run (2-1 fails) that had failed"
	)
	cases := []struct {
		stream, config string
		want           []string
	}{
		{stream: "EVENTS", want: []string{events}},
		{stream: "VALUES", want: []string{result}},
		{stream: "HISTORY", want: []string{record}},
		{stream: "KEPT", config: "bus: {retain: 1s}", want: []string{"an event of 1 run (1-1 waits)", result, record}},
	}
	mostlyWaits(t)
	for _, c := range cases {
		t.Run(c.stream, func(t *testing.T) {
			n := natrontest.New(t, c.config)
			n.Write("rules/hoard.yaml", hoardRules)
			n.Start()
			n.MustRun("send", "waits")
			n.MustRun("send", "fails")
			n.AwaitRuns(reactor.Query{Rule: "waits", Status: "waiting"}, 1)
			awaitStatus(n, func(s api.Status) bool {
				isAllKept := s.Storage["events"]+s.Storage["history"]+s.Storage["values"] == 0
				return s.FailedBytes > 0 && s.Storage["history"]+s.Storage["kept"] > 0 && isAllKept == (c.stream == "KEPT")
			})
			n.Stop()
			blocks, err := filepath.Glob(filepath.Join(streamFolder(n, c.stream), "msgs", "*.blk"))
			must(t, err)
			for _, path := range blocks {
				must(t, os.Truncate(path, 0))
			}

			if !launchUntilDecided(n) {
				t.Fatal("the service is ready")
			}
			checkHalted(t, n)
			n.Stop()
			report := repairAndStart(t, n)
			for _, want := range c.want {
				if !strings.Contains(report, want) {
					t.Errorf("the report lacks %q:\n%s", want, report)
				}
			}
			if lines := strings.Count(report, "gives up: "); lines != len(c.want)+1 {
				t.Errorf("the report gives up too much:\n%s", report)
			}
			if slices.Contains(c.want, record) {
				n.AwaitRuns(reactor.Query{Rule: "fails", Status: "cancelled"}, 1)
			}
			n.MustRun("backup", "natron.backup")
		})
	}
}

func TestEmptiedFileOfTheDataFolderIsNamed(t *testing.T) {
	mostlyWaits(t)
	n := natrontest.New(t, "")
	n.Start()
	for _, name := range []string{"admin.token", "admin.url"} {
		n.Write(filepath.Join("data", name), "\n")
		if out, code := n.Run("status"); code != 1 || !strings.Contains(out, name+" is empty: restart the service") {
			t.Errorf("status exited with %d: %s", code, out)
		}
	}
	n.Stop()
	n.Start()
	n.MustRun("status")
}

func TestRepairThatWasCutShortIsFinished(t *testing.T) {
	mostlyWaits(t)
	s := newSite(t, 5, func(n *natrontest.Natron) {
		n.MustRun("backup", filepath.Join("data", "bus", "whole.backup"))
		n.Stop()
	})
	n := s.copy(t)
	must(t, os.Rename(filepath.Join(n.Dir, "data", "bus", "whole.backup"), filepath.Join(n.Dir, "data", "repair.pending")))
	must(t, os.RemoveAll(streamFolder(n, "EVENTS")))
	for _, command := range []string{"serve", "repair"} {
		if out, code := n.Run(command); code != 1 || !strings.Contains(out, "a repair was cut short") {
			t.Errorf("%s exited with %d: %s", command, code, out)
		}
	}
	n.MustRun("repair", "--apply")
	n.Start()
	s.checkEachHasOneRun(t, n)
	s.checkGoesOn(t, n)
}

// JetStream's own checksum holds for this event, as it would after bad memory or a stray client.
func TestUnreadableEventHaltsACluster(t *testing.T) {
	mostlyWaits(t)
	c := newCluster(t, 1, "")
	c.start()
	owner, standby := c.roles()
	owner.MustRun("send", "work/a", `{"key": "a", "n": 0}`, "--wait")
	owner.Eventually(c.has(callsPerEvent))
	awaitStatus(owner, idle)
	_, err := c.jetStream().Publish(t.Context(), "natron.store.events.event", []byte("not an event"))
	must(t, err)
	for _, n := range c.instances {
		n.AwaitLog("stopped acting, as the store is damaged", 1)
		checkHalted(t, n)
	}

	owner.Stop()
	if out, code := owner.Run("repair", "--apply"); code != 1 || !strings.Contains(out, "stop every instance first") {
		t.Errorf("beside a living instance, repair exited with %d: %s", code, out)
	}
	standby.Stop()
	owner.MustRun("repair", "--apply")
	standby.Start() // its watermarks are of the store that has been replaced
	standby.MustRun("send", "work/a", `{"key": "a", "n": 1}`, "--wait")
	standby.Eventually(c.has(2 * callsPerEvent))
	awaitStatus(standby, idle)
	checkRecord(t, standby, 2)
}
