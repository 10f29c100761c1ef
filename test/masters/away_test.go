package masters

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

type jobResult struct {
	JID     string
	OK      bool
	Away    []string `json:"masters_away"`
	Minions map[string]struct{ Status, Reason string }
}

func (s *site) jobOf(run reactor.Run) (result jobResult) {
	s.t.Helper()
	s.must(json.Unmarshal(run.Steps[0].Result, &result))
	return result
}

func (s *site) checkPausedMasterPublishesNothingLate() {
	t := s.t
	s.masters[1].Pause()
	job := s.jobOf(s.runByHand(0, "note", "text=paused"))
	if !job.OK || fmt.Sprint(job.Away) != "[ams2]" {
		t.Errorf("the job gave %+v", job)
	}
	all := s.runByHand(0, "update", "master=all")
	if on := s.resultOf(all).Masters; all.Status != "failed" || !on["ams1"].OK || on["ams2"].Error != "it is away" {
		t.Errorf("a runner for all is %s: %+v", all.Status, on)
	}
	if out := s.instances[0].MustRun("status"); !strings.Contains(out, "away") || !strings.Contains(out, "has not answered for 5s") {
		t.Errorf("status says:\n%s", out)
	}

	s.masters[1].Resume()
	s.awaitUp(0, names[:]...)
	if later := s.jobOf(s.runByHand(0, "note", "text=resumed")); !later.OK || later.Away != nil {
		t.Errorf("a later job gave %+v", later)
	}
	s.catchUp()
	if late := s.heardBy(1, tagged("salt/job/"+job.JID+"/new")); len(late) > 0 {
		t.Error("the master has published the job after its pause")
	}
}

// checkLossOfTheOwnersHost is for hot-hot minions.
func (s *site) checkLossOfTheOwnersHost() {
	t, survivor, web1 := s.t, s.instances[1], s.minions[0]
	isStreamed := func(e wire.Event) bool { return e.Tag == "test/count" && strings.Contains(string(e.Data), "serial") }
	hasReached := func(item string) func() error {
		return func() error {
			if !slices.Contains(notesOf(web1), "roll-"+item) {
				return fmt.Errorf("the rollout has not reached %s", item)
			}
			return nil
		}
	}
	s.publish(1, "web1", "site.stream")
	s.awaitCopies(4, isStreamed)
	survivor.MustRun("send", "test/roll")
	salttest.Eventually(t, hasReached("b"))

	s.instances[0].Kill()
	s.masters[0].Kill()
	killed := time.Now()
	survivor.MustRun("send", "test/whoami")
	if who := s.resultOf(survivor.AwaitRuns(reactor.Query{Rule: "whoami"}, 3)[0]); who.Master != "ams2" {
		t.Errorf("a runner gave %+v", who)
	}
	t.Logf("a new run had called a runner after %v", time.Since(killed))
	salttest.Eventually(t, hasReached("c"))
	t.Logf("the rollout went on after %v", time.Since(killed))
	survivor.AwaitRuns(reactor.Query{Rule: "roll"}, 1)

	s.masters[0].Start()
	s.listenTo(0)
	s.instances[0].Start()
	s.awaitUp(1, names[:]...)
	before := len(s.heardBy(0, isStreamed))
	salttest.Eventually(t, func() error {
		if len(s.heardBy(0, isStreamed)) < before+10 {
			return fmt.Errorf("%s does not hear the stream again", names[0])
		}
		return nil
	})
	web1.WriteFile("stop", "")
	s.awaitCopies(1, func(e wire.Event) bool { return e.Text("fun") == "site.stream" && e.Field("return") != nil })
	s.catchUp()

	s.checkStreamMadeOneRunEach(isStreamed)
	for _, minion := range s.minions {
		rolled := slices.DeleteFunc(notesOf(minion), func(note string) bool { return !strings.HasPrefix(note, "roll-") })
		if got := strings.Join(rolled, " "); got != "roll-a roll-b roll-c roll-d roll-e roll-f" {
			t.Errorf("%s has executed %s", minion.ID, got)
		}
	}
	if gaps := survivor.Events("natron/salt/gap"); len(gaps) != 1 || gaps[0].Master != "ams1" {
		t.Errorf("the gaps are %+v", gaps)
	}
}

func (s *site) checkStreamMadeOneRunEach(isStreamed func(wire.Event) bool) {
	n := s.instances[1]
	runs := map[string]int{} // by event
	for _, run := range n.AwaitRuns(reactor.Query{Rule: "count"}, 200) {
		runs[run.Events[0]]++
	}
	bySerial := map[string]int{}
	for _, e := range n.Events("test/count") {
		var sent struct{ Data json.RawMessage }
		s.must(json.Unmarshal(e.Data, &sent))
		bySerial[string(sent.Data)] += runs[e.ID]
	}
	for _, e := range s.heardBy(1, isStreamed) {
		if count := bySerial[string(e.Field("data"))]; count != 1 {
			s.t.Errorf("%s made %d runs", e.Field("data"), count)
		}
	}
}

// checkMinionOfAnAwayMasterIsNotPassedOver is for web2, whose key only ams2 has.
func (s *site) checkMinionOfAnAwayMasterIsNotPassedOver() {
	s.instances[1].Stop()
	s.awaitUp(0, "ams1")
	run := s.runByHand(0, "note", "text=alone")
	job := s.jobOf(run)
	missed := job.Minions["web2"]
	if job.OK || job.Minions["web1"].Status != "ok" || missed.Status != "silent" || !strings.Contains(missed.Reason, "master ams2 was away") {
		s.t.Errorf("the job gave %+v", job)
	}
	if !strings.Contains(run.Steps[0].Error, "master ams2 was away") {
		s.t.Errorf("its error is %q", run.Steps[0].Error)
	}
	rollout := s.runByHand(0, "by-grain", "text=rolled")
	if summary := string(rollout.Steps[1].Result); !strings.Contains(summary, "master ams2 was away, so minions may have been missed") {
		s.t.Errorf("a rollout is summed up as %s", summary)
	}

	s.instances[1].Start()
	s.awaitUp(0, names[:]...)
	s.instances[0].MustRun("runs", "retry", run.ID)
	s.instances[0].AwaitRuns(reactor.Query{Rule: "note", Status: "succeeded"}, 1)
	for _, minion := range s.minions {
		if notes := strings.Join(notesOf(minion), " "); strings.Count(notes, "alone") != 1 {
			s.t.Errorf("after a retry, %s has executed %s", minion.ID, notes)
		}
	}
}
