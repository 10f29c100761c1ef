package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/sinks"
)

// The model leaves out operators, couriers and reloads. For those the measure is
// the engine itself: the same history must go the same way with crashes as without.
func TestCrashesDoNotShow(t *testing.T) {
	for seed := range *seeds / 4 {
		calm := operate(t, seed, func(*sim.Sim) {})
		random := rand.New(rand.NewPCG(seed, 2))
		upset := operate(t, seed, func(s *sim.Sim) {
			[]func(){s.Crash, s.Compact, s.CrashCompacting, s.Settle}[random.IntN(4)]()
		})
		for i := range calm {
			if calm[i] != upset[i] {
				t.Fatalf("seed %d, move %d:\ncalm:\n%s\nwith crashes:\n%s", seed, i, calm[i], upset[i])
			}
		}
	}
}

// operate makes random moves, and returns the state after each.
func operate(t *testing.T, seed uint64, upset func(*sim.Sim)) (states []string) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	version := func() string {
		return rule(
			pick("", "overlap: latest, ", "overlap: skip, ", "debounce: {quiet: 5s}, ", "throttle: {limit: 2, per: 1m}, "),
			`steps: [{id: say, post: {}}, {approve: {}, timeout: 40s}, {do: {what: `+pick("fail", "fine")+`}}], on_failure: [{id: sorry, post: {}}]`)
	}
	r := newRig(t, version())
	r.upset = upset
	r.send("go", "a")
	for range 60 {
		r.Advance(span(random, 4))
		runs := r.Runs()
		run := runs[max(len(runs)-1-random.IntN(5), 0)].ID.String()
		var err error
		switch random.IntN(12) {
		case 0:
			r.SetRules(load(t, version()))
		case 1:
			err = r.Act(audit.Cancel, id(run), "ann")
		case 2:
			err = r.dismiss(run)
		case 3, 4:
			err = r.retry(run)
		case 5, 6:
			err = r.Act(audit.Approve, id(run), "ann")
		case 7, 8, 9:
			r.Engine.Record("post", nil, []sinks.Receipt{{Run: run, Step: pick("say", "say", "sorry"), Error: pick("", "lost")}})
		default:
			r.Store(r.event("go", pick("a", "b")))
		}
		r.settle()
		state := fmt.Sprintln(err, len(r.calls), len(r.Events()), r.Engine.Failed(engine.RunID{}, 1000))
		for _, run := range r.Runs() {
			state += fmt.Sprintln(run.ID, run.Revision, run.Status, run.Reason, len(run.Steps))
		}
		states = append(states, state)
	}
	r.pass(24 * time.Hour)
	if left := r.Engine.Stats(); left.Active+left.Queued > 0 {
		t.Fatalf("seed %d: a day later, %+v are left", seed, left)
	}
	return states
}
