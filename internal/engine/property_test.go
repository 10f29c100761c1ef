package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/sinks"
)

var seeds = flag.Uint64("seeds", 60, "how many random histories to check against the model")

// A storm is a rig that may crash between any two steps of the sim.
type storm struct {
	*rig
	random   *rand.Rand
	attempts map[string][]string // the keys of the calls for each event
}

func (s *storm) answer(_ string, call sinks.Call) (sinks.Outcome, error) {
	what := call.Args.String("what")
	if !slices.Contains(s.attempts[what], call.Key) {
		s.attempts[what] = append(s.attempts[what], call.Key)
	} else if !call.Repeat {
		s.t.Errorf("the call for event %s was made again without Repeat", what)
	}
	if n, _ := strconv.Atoi(what); slices.Index(s.attempts[what], call.Key) < failures(n) {
		return sinks.Outcome{}, errors.New("no")
	}
	return sinks.Outcome{}, nil
}

func (s *storm) settle() {
	for busy := true; busy; {
		switch s.random.IntN(40) {
		case 0, 1:
			s.Crash()
		case 2:
			s.CrashCompacting()
		case 3, 4:
			s.Compact()
		default:
			busy = s.Step()
		}
	}
}

func (s *storm) pass(d time.Duration) {
	for end := s.Now().Add(d); ; {
		s.settle()
		due, ok := s.Engine.NextTimer()
		if !ok || due.After(end) {
			s.Jump(end.Sub(s.Now()))
			return
		}
		s.Jump(due.Sub(s.Now()))
	}
}

func TestAgainstModel(t *testing.T) {
	seen := map[string]bool{}
	for seed := range *seeds {
		checkHistory(t, seed, seen)
	}
	if len(seen) != 7 {
		t.Errorf("the histories ended runs in only these ways: %v", seen)
	}
}

func checkHistory(t *testing.T, seed uint64, seen map[string]bool) {
	random := rand.New(rand.NewPCG(seed, 4))
	defer func() {
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}()
	m := newModel(random)
	s := &storm{rig: &rig{t: t}, random: random, attempts: map[string][]string{}}
	s.Sim = sim.New(sim.Config{Rules: load(t, m.rule()), Start: epoch, Answer: s.answer})

	minions := []string{"a", "b", "c"}
	events, replies := map[string][]group{}, map[string][]time.Duration{}
	store := func() {
		minion, now := minions[random.IntN(len(minions))], s.Now().Sub(epoch)
		if random.IntN(3) == 0 {
			s.Store(s.event("reply", minion))
			replies[minion] = append(replies[minion], now)
		} else {
			s.Store(s.event("go", minion))
			events[minion] = append(events[minion], group{[]int{s.sent}, now, now})
		}
	}
	for range 40 {
		s.pass(span(random, 8))
		// What overlap does with a backlog depends on how it is read in, which the model leaves open.
		if m.overlap != "queue" || random.IntN(8) > 0 {
			store()
			continue
		}
		began := s.Now().Sub(epoch)
		for range random.IntN(4) {
			s.Jump(span(random, 20))
			store()
		}
		s.Jump(span(random, 60))
		m.outages = append(m.outages, [2]time.Duration{began, s.Now().Sub(epoch)})
		if random.IntN(2) == 0 { // otherwise the process was only paused
			s.Crash()
		}
	}
	s.pass(24 * time.Hour)

	want, got, ended := map[int]string{}, map[int]string{}, map[engine.Status]int{}
	for _, minion := range minions {
		m.replies = replies[minion]
		maps.Copy(want, m.predict(events[minion]))
	}
	for _, run := range s.Runs() {
		var numbers []int
		for _, ref := range run.Events {
			n, _ := strconv.Atoi(strings.TrimPrefix(ref.ID, "e"))
			numbers = append(numbers, n)
		}
		cause, _, _ := strings.Cut(run.Reason, ":")
		how := strings.TrimSpace(fmt.Sprint(run.Status, " ", cause))
		if seen[how] = true; run.Status != engine.Skipped {
			how += fmt.Sprint(" at ", run.Ended.Sub(epoch))
		}
		got[numbers[0]] += fmt.Sprint(numbers, " ", how)
		ended[run.Status]++
	}
	for n := range s.sent + 1 {
		if got[n] != want[n] {
			t.Fatalf("event %d: got %q, want %q\nrule: %soutages: %v", n, got[n], want[n], m.rule(), m.outages)
		}
	}
	s.wantEvents("done", ended[engine.Succeeded])
	s.wantEvents("natron/run/r/failed", ended[engine.Failed])
	s.wantFailed(ended[engine.Failed])
	if open := s.Engine.Runs(engine.Filter{}, 1); len(open)+len(s.Engine.Outbox()) > 0 {
		t.Errorf("the engine still holds runs %v and events %v", open, s.Engine.Outbox())
	}
}
