package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/testrig/hosts"
	"github.com/natron/natron/sinks"
)

// A fleet is a rig with the hosts of a rollout.
type fleet struct {
	*rig
	*hosts.Fleet
	seed     uint64
	isFrozen bool
}

func (f *fleet) answer(call sinks.Call) (sinks.Outcome, error) {
	what := call.Args.String("what")
	if f.isFrozen {
		f.t.Fatalf("seed %d: %s during a freeze", f.seed, what)
	}
	action, number, _ := strings.Cut(what, " ")
	host, _ := strconv.Atoi(number)
	if action == "drain" {
		f.Begin(host, call.Key)
		return sinks.Outcome{}, nil
	}
	return sinks.Outcome{}, f.Finish(host, call.Key)
}

// Between any two of the engine's smallest steps it may crash. With freezes, a
// window and retries on top, each host must still be begun once, and done once.
func TestARolloutLosesNoItemAndStartsNoneTwice(t *testing.T) {
	for seed := range *seeds / 4 {
		random := rand.New(rand.NewPCG(seed, 3))
		count := 1 + random.IntN(12)
		maxWave := 1 + random.IntN(4)
		f := &fleet{rig: newRig(t, randomRollout(random, count, maxWave)), Fleet: hosts.New(t, seed, count, maxWave), seed: seed}
		for i := range count {
			f.on[fmt.Sprint("drain ", i+1)] = f.answer
			f.on[fmt.Sprint("check ", i+1)] = f.answer
		}
		f.Store(f.event("go", "m"))
		f.driveToSuccess(random)
		if !f.IsDone() || t.Failed() {
			t.Fatalf("seed %d: not every host was begun once, and finished once", seed)
		}
		if needs := f.Engine.Needs(); len(needs.Runs)+len(needs.Events) > 0 {
			t.Fatalf("seed %d: the engine still needs %+v", seed, needs)
		}
	}
}

func randomRollout(random *rand.Rand, count, wave int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const call = `{call: {flow: patch, with: {host: "${{ item }}"}}}`
	each := fmt.Sprintf(`{each: {items: "${{ 1..%d }}", batch: [1, %d], %s steps: [%s]}}`,
		count, wave, pick("", "between: [{sleep: 20s}],"), pick(call, "{parallel: {idle: [{sleep: 1s}], work: ["+call+"]}}"))
	return rule(pick("", `window: {cron: "*/5 * * * *", for: 1m}, `), "steps: ["+pick(each, "{parallel: {all: ["+each+"]}}")+"]") + `
flows:
  - name: patch
    inputs: {host: {type: number}}
    steps: [{do: {what: "drain ${{ inputs.host }}"}}, {sleep: "${{ inputs.host * 7 }}s"}, {do: {what: "check ${{ inputs.host }}"}}]
`
}

func (f *fleet) driveToSuccess(random *rand.Rand) {
	for range 2000 {
		for f.Step() {
			if upset := random.IntN(40); upset < 3 {
				[]func(){f.Crash, f.Compact, f.CrashCompacting}[upset]()
			}
		}
		switch f.Run(id("1-1")).Status {
		case engine.Succeeded:
			return
		case engine.Failed:
			f.must(f.retry("1-1"))
		}
		if random.IntN(10) == 0 {
			f.freezeFor(span(random, 600))
		}
		due, isSet := f.Engine.NextTimer()
		if isSet {
			f.Jump(max(due.Sub(f.Now()), 0))
		}
	}
	f.t.Fatalf("seed %d: the rollout never ended: %+v", f.seed, f.Run(id("1-1")))
}

func (f *fleet) freezeFor(length time.Duration) {
	f.silence(engine.Silence{Defer: true}, length)
	f.isFrozen = true
	f.Advance(length / 2)
	f.Crash()
	f.Advance(length/2 - 1)
	f.isFrozen = false
}

// Holds come and go at any point. No step begins for a host while it is held, and
// an item has succeeded only if its host took every step.
func TestHoldsLeaveNoItemLookingDone(t *testing.T) {
	for seed := range *seeds / 4 {
		random := rand.New(rand.NewPCG(seed, 4))
		r := newRig(t, patching("", fmt.Sprintf("batch: %d,", 1+random.IntN(3))))
		held := ""
		calls := map[string]int{}
		for host := range strings.FieldsSeq("a b c d e") {
			act := func(sinks.Call) (sinks.Outcome, error) {
				if host == held {
					t.Fatalf("seed %d: a step began for %s, which is held", seed, host)
				}
				calls[host]++
				return sinks.Outcome{}, nil
			}
			r.on["drain "+host] = act
			r.on["check "+host] = act
		}
		r.send("go", "m")
		for range 12 {
			held = string(rune('a' + random.IntN(8)))
			r.silence(engine.Silence{Minion: held}, time.Hour)
			if random.IntN(2) == 0 {
				r.Crash()
			}
			r.pass(30 * time.Second)
		}
		r.wantRuns("succeeded")
		for _, part := range r.Run(id("1-1")).Steps[0].Nest.Parts {
			if isDone := calls[part.Label()] == 2; isDone != (part.Status == engine.Succeeded) {
				t.Fatalf("seed %d: %s took %d steps, and is %s", seed, part.Label(), calls[part.Label()], part.Status)
			}
		}
	}
}
