package masters

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

func TestHotHot(t *testing.T) {
	eachLine(t, []string{"3008", "3006", "3007"}, func(t *testing.T, line salttest.Line) {
		s := newSite(t, salttest.StartPair(t, line, masterSettings+"auto_accept: false"))
		stored := s.watchNATS()
		s.addMinion("web1", salttest.HotHot)
		s.addMinion("web2", salttest.HotHot)
		s.checkEachEventMakesOneRun(2, [2]int{0, 1})
		s.checkKeysAreAcceptedOnBoth()
		s.checkRunnersGoWhereTheyShould()
		s.checkNoKeyHasCrossed(stored)
		s.checkLoneInstanceIsWarned()
		s.checkPausedMasterPublishesNothingLate()
		s.checkLossOfTheOwnersHost()
	})
}

func TestFailover(t *testing.T) {
	eachLine(t, []string{"3006", "3007", "3008"}, func(t *testing.T, line salttest.Line) {
		s := newSite(t, salttest.StartPair(t, line, masterSettings))
		s.addMinion("web1", salttest.Failover)
		s.addMinion("web2", strings.Replace(salttest.Failover, "127.0.0.1, 127.0.0.2", "127.0.0.2, 127.0.0.1", 1))
		s.checkEachEventMakesOneRun(1, [2]int{0, 1})
		s.checkLoneInstanceIsWarned()
		s.checkFleetHasBothMastersMinions()
		s.checkMinionOfAnAwayMasterIsNotPassedOver()
	})
}

func TestMasterCluster(t *testing.T) {
	eachLine(t, []string{"3007", "3008"}, func(t *testing.T, line salttest.Line) {
		s := newSite(t, salttest.StartCluster(t, line, masterSettings))
		s.addMinion("web1", "")
		s.addMinion("web2", "master: 127.0.0.2\n")
		s.checkEachEventMakesOneRun(2, [2]int{0, 0})
		s.checkKeysAreAcceptedOnBoth()
		s.checkLoneInstanceIsWarned()
	})
}

// checkEachEventMakesOneRun is for two minions that have just been launched. The masters
// fire so many copies of each of their events, and reach them as via says.
func (s *site) checkEachEventMakesOneRun(copies int, via [2]int) {
	t, n := s.t, s.instances[1]
	isStart := func(e wire.Event) bool { return e.Tag == "salt/minion/"+e.Text("id")+"/start" }
	s.awaitCopies(2*copies, isStart)
	n.AwaitRuns(reactor.Query{Rule: "react"}, 2)

	for i, minion := range s.minions {
		minion.WriteFile("trip", "")
		s.publish(via[i], minion.ID, "event.send", "test/send")
	}
	_, err := s.minions[0].Call("event.send", "test/call")
	s.must(err)
	for i, minion := range s.minions {
		s.publish(via[i], minion.ID, "schedule.add", "once", "function=test.true", "seconds=3600", "run_on_start=True")
	}
	s.awaitCopies(2*copies, tagged("test/send"))
	s.awaitCopies(2*copies, func(e wire.Event) bool { return strings.HasPrefix(e.Tag, "salt/beacon/") })
	s.awaitCopies(2*copies, func(e wire.Event) bool { return e.Text("schedule") == "once" })
	n.AwaitRuns(reactor.Query{Rule: "react"}, 9) // before the burst, behind which their returns would queue

	for i, minion := range s.minions {
		s.publish(via[i], minion.ID, "site.burst", 100)
	}
	s.awaitCopies(200*copies, tagged("test/count"))
	s.catchUp()

	if runs := n.AwaitRuns(reactor.Query{Rule: "count"}, 200); len(runs) != 200 {
		t.Errorf("200 events made %d runs", len(runs))
	}
	runs := n.AwaitRuns(reactor.Query{Rule: "react"}, 9)
	for _, run := range runs {
		if run.Status != "succeeded" || len(runs) != 9 {
			t.Errorf("of %d runs, that of %s is %s: %s", len(runs), run.Tag, run.Status, run.Reason)
		}
	}
	for i, want := range []string{"[beacon call job minion send]", "[beacon job minion send]"} {
		if got := fmt.Sprint(notesOf(s.minions[i])); got != want {
			t.Errorf("%s has executed %s, want %s", s.minions[i].ID, got, want)
		}
	}
	jids := map[string]bool{}
	for _, e := range n.Events("salt/job/*/new") {
		if jids[e.Tag] || !slices.Contains(names[:], e.Master) {
			t.Errorf("%s from master %q is stored twice, or without its master", e.Tag, e.Master)
		}
		jids[e.Tag] = true
	}
}
