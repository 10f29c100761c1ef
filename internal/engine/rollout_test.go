package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

// A fleet is the hosts of a rollout, as they see it. It takes two calls with one key for one.
type fleet struct {
	*rig
	seed     uint64
	maxWave  int
	isFrozen bool
	breaksAt map[string]int // how often a host's last step is yet to fail
	answered map[string]error
	begun    map[string]int
	done     map[string]int
	busy     map[string]bool
}

func (f *fleet) answer(call sinks.Call) (sinks.Outcome, error) {
	err, isRepeat := f.answered[call.Key]
	if !isRepeat {
		action, host, _ := strings.Cut(call.Args.String("what"), " ")
		err = f.act(action, host)
		f.answered[call.Key] = err
	}
	if f.isFrozen {
		f.t.Fatalf("seed %d: %s during a freeze", f.seed, call.Args.String("what"))
	}
	return sinks.Outcome{}, err
}

func (f *fleet) act(action, host string) error {
	if action == "drain" {
		f.begun[host]++
		f.busy[host] = true
		if len(f.busy) > f.maxWave {
			f.t.Fatalf("seed %d: %v are under way, and a wave has %d", f.seed, f.busy, f.maxWave)
		}
		return nil
	}
	delete(f.busy, host)
	if f.breaksAt[host] > 0 {
		f.breaksAt[host]--
		return errors.New("broken")
	}
	f.done[host]++
	return nil
}

// Between any two of the engine's smallest steps it may crash. With freezes, a
// window and retries on top, each host must still be begun once, and done once.
func TestARolloutLosesNoItemAndStartsNoneTwice(t *testing.T) {
	for seed := range *seeds / 4 {
		random := rand.New(rand.NewPCG(seed, 3))
		hosts := 1 + random.IntN(12)
		f := &fleet{
			seed:     seed,
			maxWave:  1 + random.IntN(4),
			breaksAt: map[string]int{},
			answered: map[string]error{},
			begun:    map[string]int{},
			done:     map[string]int{},
			busy:     map[string]bool{},
		}
		f.rig = newRig(t, randomRollout(random, hosts, f.maxWave))
		for i := range hosts {
			host := fmt.Sprint(i + 1)
			f.breaksAt[host] = max(random.IntN(8)-5, 0)
			f.on["drain "+host] = f.answer
			f.on["check "+host] = f.answer
		}
		f.Store(f.event("go", "m"))
		f.driveToSuccess(random)
		for i := range hosts {
			if host := fmt.Sprint(i + 1); f.begun[host] != 1 || f.done[host] != 1 {
				t.Fatalf("seed %d: host %s was begun %d times, and done %d", seed, host, f.begun[host], f.done[host])
			}
		}
		if needs := f.Engine.Needs(); len(needs.Runs)+len(needs.Events) > 0 {
			t.Fatalf("seed %d: the engine still needs %+v", seed, needs)
		}
	}
}

func randomRollout(random *rand.Rand, hosts, wave int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const call = `{call: {flow: patch, with: {host: "${{ item }}"}}}`
	each := fmt.Sprintf(`{each: {items: "${{ 1..%d }}", batch: [1, %d], %s steps: [%s]}}`,
		hosts, wave, pick("", "between: [{sleep: 20s}],"), pick(call, "{parallel: {idle: [{sleep: 1s}], work: ["+call+"]}}"))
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
