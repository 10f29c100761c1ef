package durability

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
)

var connected = regexp.MustCompile(`"connected to NATS(?: again)?" server=(\S+)`)

// serverOf returns the name of the server that an instance last connected to.
func serverOf(n *natrontest.Natron) string {
	found := connected.FindAllStringSubmatch(n.Log(), -1)
	return found[len(found)-1][1]
}

// gatherOn restarts the instances until each has picked the server, which they do at random.
func (c *cluster) gatherOn(server *natrontest.NATS) {
	for _, n := range c.instances {
		for restarts := 0; serverOf(n) != server.Name; restarts++ {
			if restarts == 50 {
				c.t.Fatalf("%s never picked %s", c.name(n), server.Name)
			}
			n.Stop()
			n.Launch()
		}
	}
}

// The server still answers its clients, so nothing but the lack of progress shows the partition.
func TestServerThatIsCutOffIsLeft(t *testing.T) {
	mostlyWaits(t)
	servers, network := natrontest.StartPartitionableNATS(t, 3)
	c := clusterOn(t, servers, "")
	c.start()
	l := startLoad(c.receiver, 50*time.Millisecond)
	for round := range natrontest.Length(1, 4) {
		// In turn, the server that leads the journal and one that does not.
		leads := c.leaders()
		victim := servers[slices.IndexFunc(servers, func(s *natrontest.NATS) bool {
			return slices.Contains(leads[s.Name], "JOURNAL") == (round%2 == 0)
		})]
		c.gatherOn(victim)
		_, standby := c.roles()
		l.aim(c.instances...)
		l.awaitProgress(standby)

		c.longestLull()
		network.CutOff(victim)
		l.awaitProgress(standby)
		l.awaitProgress(standby) // the first may have been met by events from before
		// The time is reported and never asserted: a busy machine would fail it.
		t.Logf("cutting off the server that led %v: work stopped for %s", leads[victim.Name], c.longestLull().Round(100*time.Millisecond))
		c.roles()

		network.Heal()
		l.awaitProgress(standby)
		l.aim()
	}
	l.aim(c.instances...)
	checkRecord(t, c.instances[0], l.finish(c.instances[0]))
}
