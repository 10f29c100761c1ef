package durability

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

// A process is a NATS server or an instance.
type process interface {
	Signal(syscall.Signal)
	Kill()
}

// A fault stops a process, and returns what brings it back.
type fault func(p process, start func()) (mend func())

var faults = []struct {
	name   string
	strike fault
}{
	{"kill -9", func(p process, start func()) func() {
		p.Kill()
		return start
	}},
	{"SIGSTOP", func(p process, _ func()) func() {
		p.Signal(syscall.SIGSTOP)
		return func() { p.Signal(syscall.SIGCONT) }
	}},
}

func TestAnyOneOfFiveMayFail(t *testing.T) {
	mostlyWaits(t)
	c := newCluster(t, 3, "")
	c.start()
	l := startLoad(c.receiver, 50*time.Millisecond, c.instances...)
	// The time is reported and never asserted: a busy machine would fail it.
	outlast := func(what string, survivor *natrontest.Natron, strike func() (mend func())) {
		l.awaitProgress(survivor)
		c.longestLull()
		mend := strike()
		l.awaitProgress(survivor)
		l.awaitProgress(survivor) // the first may have been met by events from before
		t.Logf("%s: work stopped for %s", what, c.longestLull().Round(100*time.Millisecond))
		mend()
		l.aim(c.instances...)
	}
	for range natrontest.Length(1, 3) {
		for _, f := range faults {
			for i := range natrontest.Length(1, len(c.servers)) {
				leads := c.leaders()
				if !fullLength { // only the one that hurts most
					i = slices.IndexFunc(c.servers, func(s *natrontest.NATS) bool { return slices.Contains(leads[s.Name], "JOURNAL") })
				}
				server := c.servers[i]
				outlast(fmt.Sprintf("%s of the server that led %v", f.name, leads[server.Name]), c.instances[0], func() func() {
					return f.strike(server, server.Start)
				})
			}
			c.leaders()
			for i, role := range []string{"owner", "standby"} {
				victim, survivor := c.roles()
				if i == 1 {
					victim, survivor = survivor, victim
				}
				outlast(f.name+" of the "+role, survivor, func() func() {
					l.aim(survivor)
					if role == "owner" && f.name == "SIGSTOP" {
						c.excuse(c.name(victim))
					}
					return f.strike(victim, func() { victim.Start() })
				})
			}
		}
	}
	_, standby := c.roles()
	checkRecord(t, standby, l.finish(standby))
}

func TestLossOfTheMajority(t *testing.T) {
	if !fullLength {
		t.Skip("it waits out every timeout; set NATRON_TEST_LONG=1")
	}
	mostlyWaits(t)
	c := newCluster(t, 3, "")
	c.start()
	l := startLoad(c.receiver, 50*time.Millisecond, c.instances...)
	l.awaitProgress(c.instances[0])
	c.servers[0].Kill()
	c.servers[1].Kill()
	for _, n := range c.instances {
		n.Eventually(func() error {
			why := fmt.Sprint(n.Ready())
			if !strings.Contains(why, "most servers are up") {
				return fmt.Errorf("with no majority, /readyz gives %s", why)
			}
			return nil
		})
	}
	c.servers[0].Start()
	l.awaitProgress(c.instances[0])
	checkRecord(t, c.instances[0], l.finish(c.instances[0]))
}

// The owner is paused with a timer about to fire, and with events that it has yet to read.
func TestPausedOwnerStartsNothingNew(t *testing.T) {
	mostlyWaits(t)
	c := newCluster(t, 1, "")
	for _, n := range c.instances {
		n.Write("rules/later.yaml", fmt.Sprintf(`
rules:
  - name: later
    on: later
    steps:
      - sleep: 3s
      - http:
          url: %s
          headers:
            Instance: ${{ secret("instance") }}
          json: {lane: later, place: 0}
`, c.url))
	}
	c.start()
	owner, standby := c.roles()
	owner.MustRun("send", "later")
	owner.AwaitRuns(reactor.Query{Status: "waiting"}, 1)
	owner.Signal(syscall.SIGSTOP)
	before := c.callers()[c.name(owner)]

	standby.MustRun("send", "work/a", `{"key": "a", "n": 0}`)
	standby.Eventually(c.has(1 + callsPerEvent))
	owner.Signal(syscall.SIGCONT)
	owner.AwaitLog("another instance has taken over", 1)
	owner.MustRun("send", "work/a", `{"key": "a", "n": 1}`, "--wait")
	standby.Eventually(c.has(1 + 2*callsPerEvent))
	if after := c.callers()[c.name(owner)]; after != before {
		t.Errorf("the owner made %d calls after it woke", after-before)
	}
}
