package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/saltevent"
)

const lostAfter = 2 * time.Minute

// A site is a master and its minions, on a clock of their own.
type site struct {
	*testing.T
	roster  *roster.Roster
	watcher *watcher
	now     time.Time

	// dead minions do not answer, and keyless ones are not even sent a job.
	dead, keyless map[string]bool
	isAway        bool
	away          []string
	startedAt     time.Time
	refusal       error
	// isStalled holds the master's events back, though its socket is connected.
	isStalled bool
	inFlight  []event.Event

	pings []int // how many minions each went to
	lost  []string
}

func newSite(t *testing.T, minions int) *site {
	s := &site{T: t, roster: roster.New(), now: time.Now(), dead: map[string]bool{}, keyless: map[string]bool{}}
	s.watcher = newWatcher(s, lostAfter, slog.New(slog.DiscardHandler))
	s.roster.BeginWatch(roster.Watch{Since: s.now})
	for i := range minions {
		s.store(saltevent.Key(fmt.Sprint("m", i), "accept"))
	}
	return s
}

func (s *site) IsHeard() bool { return !s.isAway }

func (s *site) Away() []string { return s.away }

func (s *site) StartTime() time.Time { return s.startedAt }

func (s *site) Ping(_ context.Context, jid string, minions []string) ([]string, time.Duration, error) {
	if s.refusal != nil {
		return nil, 0, s.refusal
	}
	s.pings = append(s.pings, len(minions))
	reached := slices.DeleteFunc(slices.Clone(minions), func(id string) bool { return s.keyless[id] })
	s.inFlight = append(s.inFlight, saltevent.Announcement(jid, "test.ping"))
	for _, id := range reached {
		if !s.dead[id] {
			s.inFlight = append(s.inFlight, saltevent.Job{JID: jid, Fun: "test.ping", Return: true}.From(id))
		}
	}
	return reached, 10 * time.Second, nil
}

func (s *site) store(e event.Event) {
	e.Time = s.now
	e.Seq = s.roster.Cursor() + 1
	s.watcher.see(e, func() time.Time { return s.now })
	if err := s.roster.Apply(event.AsStored(e)); err != nil {
		s.Fatal(err)
	}
}

func (s *site) pass(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		for ; len(s.inFlight) > 0 && !s.isStalled; s.inFlight = s.inFlight[1:] {
			s.store(s.inFlight[0])
		}
		for _, notice := range s.watcher.advance(s.Context(), s.roster, s.now) {
			s.lost = append(s.lost, notice.Minion)
			s.store(notice.Event())
		}
	}
}

func (s *site) kill(from, to int) {
	for i := from; i < to; i++ {
		s.dead[fmt.Sprint("m", i)] = true
	}
}

func (s *site) wantLost(n int, when string) {
	s.Helper()
	if len(s.lost) != n {
		s.Fatalf("%s, %d minions are lost, not %d", when, len(s.lost), n)
	}
}

func TestPingsAreBatchedAndPaced(t *testing.T) {
	s := newSite(t, 1000)
	s.kill(0, 300)
	s.pass(lostAfter - time.Second)
	if s.pings != nil {
		t.Fatalf("pings went out early: %v", s.pings)
	}
	s.pass(3 * time.Second)
	if !slices.Equal(s.pings, []int{pingBatch, pingBatch, pingBatch}) {
		t.Fatalf("in three seconds, the pings went to %v", s.pings)
	}
	s.pass(15 * time.Second)
	s.wantLost(0, "after one ping")
	s.pass(15 * time.Second)
	s.wantLost(300, "after two pings")
	if slices.ContainsFunc(s.lost, func(id string) bool { return !s.dead[id] }) || len(s.pings) != 10 {
		t.Errorf("the pings went to %v, and found lost %v", s.pings, s.lost)
	}

	delete(s.dead, "m7") // it comes back without a word
	s.pass(lostAfter + time.Minute)
	s.wantLost(300, "a round later")
	if due := s.roster.Notices(); len(due) != 1 || due[0].Kind != roster.KindBack || due[0].Minion != "m7" {
		t.Errorf("the notices are %+v", due)
	}
}

func TestTroubleWithTheMasterLosesNobody(t *testing.T) {
	const minions = 30
	for name, set := range map[string]func(s *site, isOn bool){
		"it is down": func(s *site, isOn bool) {
			s.isAway = isOn
			s.startedAt = s.now
		},
		"it refuses jobs":          func(s *site, isOn bool) { s.refusal = map[bool]error{true: errors.New("no")}[isOn] },
		"its events are held back": func(s *site, isOn bool) { s.isStalled = isOn },
		"its network is cut":       func(*site, bool) {},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, minions)
			s.pass(lostAfter - time.Second)
			set(s, true)
			s.kill(0, minions)
			s.pass(10 * time.Minute)
			s.wantLost(0, "meanwhile")

			set(s, false)
			s.kill(0, minions)
			delete(s.dead, "m0")
			s.store(saltevent.Sent("m0", "salt/minion/m0/start", nil))
			s.pass(time.Minute)
			s.wantLost(0, "while the minions find their way back")

			clear(s.dead)
			s.kill(1, 2)
			s.pass(2*lostAfter + time.Minute)
			s.wantLost(1, "afterwards")
		})
	}
}

func TestAGapVoidsAPing(t *testing.T) {
	s := newSite(t, 2)
	s.kill(0, 1)
	s.pass(lostAfter + 20*time.Second)
	data, _ := json.Marshal(map[string]any{"from": s.now.Add(-time.Second), "to": s.now})
	s.store(event.Event{Tag: wire.GapTag, Source: event.SourceNatron, Data: data})
	s.pass(15 * time.Second)
	s.wantLost(0, "after the gap")
	s.pass(15 * time.Second)
	s.wantLost(1, "after two more pings")
}

func TestWitnessesTellADeadRackFromACutOffMaster(t *testing.T) {
	s := newSite(t, 40)
	s.kill(0, 30)
	s.pass(time.Minute)
	for i := 30; i < 40; i++ {
		s.store(saltevent.Sent(fmt.Sprint("m", i), "app/tick", nil))
	}
	s.keyless["m0"] = true
	s.pass(lostAfter - 30*time.Second)
	s.wantLost(29, "before the others are due")
}

func TestAMinionOfAMasterThatIsAwayIsNotLost(t *testing.T) {
	s := newSite(t, 3)
	for id, master := range map[string]string{"m0": "ams1", "m1": "ams2"} {
		e := saltevent.Job{JID: wire.NewJID(), Fun: "test.ping", Return: true}.From(id)
		e.Master = master
		s.store(e)
	}
	s.kill(0, 3)
	s.away = []string{"ams2"}
	s.pass(3 * lostAfter)
	if !slices.Equal(s.lost, []string{"m0"}) {
		t.Fatalf("lost are %v", s.lost)
	}
	s.away = nil
	s.pass(2 * lostAfter)
	s.wantLost(3, "once the master is back")
}
