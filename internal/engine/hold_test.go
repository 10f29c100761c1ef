package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// The rig's clock starts at noon, on a Monday.
const afternoon = `window: {cron: "0 13 * * *", for: 90s}, `

func (r *rig) silence(s engine.Silence, length time.Duration) {
	s.ID = "s1"
	s.By = "ann"
	s.Rule = "*"
	if s.Key == "" {
		s.Key = "*"
	}
	s.Until = r.Now().Add(length)
	r.Engine.AddSilence(s)
	r.settle()
}

func (r *rig) byHand(text string, req ruleset.Request) {
	r.t.Helper()
	ev, err := load(r.t, text).EventFor(req)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Store(ev)
	r.settle()
}

func TestRunsWaitForTheirWindow(t *testing.T) {
	eachWay(t, rule(afternoon, `steps: [{do: {what: "${{ data.n }}"}}]`), func(r *rig) {
		r.send("go", "a", "b", "a")
		const waiting = "queued window: closed until 2026-01-05T13:00:00Z"
		r.wantRuns(waiting, waiting, waiting)
		r.must(r.Act(audit.Cancel, id("1-1"), "ann"))
		r.pass(time.Hour)
		r.wantCalls("2@1h0m0s", "3@1h0m0s")
		r.pass(90 * time.Second)
		r.send("go", "a")
		r.wantCalls()
		r.reload(rule("", `steps: [{do: {}}]`))
		r.wantCalls("4@1h1m30s")
	})
}

func TestOnlyTheLatestWaitsForTheWindow(t *testing.T) {
	eachWay(t, rule(afternoon+"overlap: latest, ", `steps: [{do: {what: "${{ data.n }}"}}]`), func(r *rig) {
		r.send("go", "a", "a", "a")
		r.pass(time.Hour)
		r.wantCalls("3@1h0m0s")
		r.wantRuns("skipped overlap", "skipped overlap", "succeeded")
	})
}

func TestAWindowThatClosesLetsTheWaveFinish(t *testing.T) {
	// In Amsterdam, the clocks go forward on 29 March 2026.
	const window = `window: {cron: "0 4 * * 6", for: 90s, tz: Europe/Amsterdam}, `
	eachWay(t, patching(window, "batch: 2,"), func(r *rig) {
		r.pass(time.Date(2026, 3, 28, 3, 0, 0, 0, time.UTC).Sub(epoch))
		r.send("go", "m")
		r.pass(time.Hour)
		r.wantParts("1-1", "roll", "succeeded succeeded succeeded succeeded queued")
		r.wantRuns("waiting window: closed until 2026-04-04T02:00:00Z")
		r.outage(48 * time.Hour)
		r.calls = nil
		opens := time.Date(2026, 4, 4, 2, 0, 0, 0, time.UTC)
		r.pass(opens.Sub(r.Now()))
		r.wantCalls("drain e@" + opens.Sub(epoch).String())
		r.wantRuns("waiting")
		r.pass(time.Minute)
		r.wantRuns("succeeded")
	})
}

func TestAWindowHoldsNoWaveInsideAWave(t *testing.T) {
	const steps = `steps: [{each: {items: [a, b], steps: [{each: {items: [1, 2, 3], as: n, steps: [{do: {what: "${{ item }}${{ n }}"}}, {sleep: 1m}]}}]}}]`
	eachWay(t, rule(afternoon, steps), func(r *rig) {
		r.send("go", "m")
		r.pass(2 * time.Hour)
		r.wantCalls("a1@1h0m0s", "a2@1h1m0s", "a3@1h2m0s")
	})
}

func TestAWindowHoldsTheNextWaveOfASink(t *testing.T) {
	eachWay(t, rule(afternoon, `steps: [{do: {what: batch}, timeout: 10m}]`), func(r *rig) {
		r.on["batch"] = func(call sinks.Call) (sinks.Outcome, error) {
			if call.State == nil {
				return sinks.Outcome{Park: &sinks.Park{State: []byte("1"), Wake: call.Now.Add(2 * time.Minute), NextWave: true}}, nil
			}
			if left := call.Deadline.Sub(call.Now); left != 8*time.Minute {
				t.Errorf("the step has %s left", left)
			}
			return sinks.Outcome{}, nil
		}
		r.send("go", "m")
		r.pass(2 * time.Hour)
		r.pass(23 * time.Hour)
		r.wantCalls("batch@1h0m0s", "batch@25h0m0s")
	})
}

func TestAFreezeHoldsEverythingAndLosesNothing(t *testing.T) {
	eachWay(t, rule("", `steps: [{approve: {}}, {do: {what: "${{ minion }}"}, timeout: 1m}]`), func(r *rig) {
		r.breaks("failed")
		r.send("go", "failed")
		r.must(r.Act(audit.Approve, id("1-1"), "ann"))
		r.mend()
		r.on["unreached"] = func(sinks.Call) (sinks.Outcome, error) {
			return sinks.Outcome{}, sinks.Unreachable(errors.New("down"))
		}
		r.send("go", "approved", "unreached")
		r.must(r.Act(audit.Approve, id("4-1"), "ann"))
		r.wantCalls("failed@0s", "unreached@0s")

		r.silence(engine.Silence{Defer: true, Reason: "sale"}, 24*time.Hour)
		r.must(r.retry("1-1"))
		r.must(r.Act(audit.Approve, id("3-1"), "ann"))
		r.send("go", "new")
		r.pass(23 * time.Hour)
		r.wantCalls()
		const why = " deferred by ann until 2026-01-06T12:00:00Z (silence s1): sale"
		r.wantRuns("queued"+why, "waiting"+why, "waiting"+why, "queued"+why)

		r.mend()
		r.must(r.lift("s1"))
		r.settle()
		r.wantCalls("approved@23h0m0s", "unreached@23h0m0s", "failed@23h0m0s")
		r.wantRuns("succeeded", "succeeded", "succeeded", "waiting")
	})
}

func TestAFreezeUsesUpNoTimeoutAboveIt(t *testing.T) {
	eachWay(t, rule("", `steps: [{timeout: 5m, each: {items: [a, b], batch: 2, steps: [{sleep: 2m}, {sleep: 2m}, {sleep: 2m}]}}]`), func(r *rig) {
		r.silence(engine.Silence{Defer: true, From: epoch.Add(time.Minute)}, time.Hour)
		r.send("go", "m")
		r.pass(30 * time.Minute)
		r.wantRuns("waiting deferred by ann")
		r.pass(33*time.Minute - time.Second)
		r.wantRuns("waiting")
		r.pass(time.Second)
		r.wantRuns("failed step each_1: timed out after 5m")
	})
}

func TestASilenceThatStartsLater(t *testing.T) {
	eachWay(t, rule("", `steps: [{do: {}}]`), func(r *rig) {
		r.silence(engine.Silence{From: epoch.Add(time.Minute)}, time.Hour)
		r.send("go", "a")
		r.pass(time.Minute)
		r.send("go", "a")
		r.wantRuns("succeeded", "skipped silenced by ann")
	})
}

func TestAHeldMinion(t *testing.T) {
	const steps = `steps: [{id: roll, each: {tgt: "a b c", steps: [{do: {what: "${{ item }}"}}]}}]`
	eachWay(t, rule("key: all, ", steps), func(r *rig) {
		r.on["a"] = func(call sinks.Call) (sinks.Outcome, error) {
			if len(call.Held) != 1 || call.Held[0].Minions != "b*" {
				t.Errorf("the sink is told of %v", call.Held)
			}
			return sinks.Outcome{}, nil
		}
		r.silence(engine.Silence{Minion: "b*", Reason: "disk"}, time.Hour)
		r.send("go", "b", "m")
		r.wantCalls("a@0s", "c@0s")
		r.wantRuns("skipped held by ann", "succeeded")
		r.wantResult("2-1", "roll", `{"ok":true,"items":[`+
			`{"item":"a","status":"succeeded","run":"2-1-roll-1","error":null},`+
			`{"item":"b","status":"skipped","run":null,"error":"held by ann until 2026-01-05T13:00:00Z (silence s1): disk"},`+
			`{"item":"c","status":"succeeded","run":"2-1-roll-3","error":null}]}`)
	})
}

func TestRunningARuleByHand(t *testing.T) {
	const text = `
  - name: r
    on: go
    if: "false"
    debounce: {quiet: 1h}
    inputs: {group: {type: text, default: webs}}
    steps: [{do: {what: "${{ inputs.group }} ${{ minion }}"}}, {sleep: 1m}]
  - {name: spy, on: "*", steps: [{do: {what: spy}}]}
`
	eachWay(t, text, func(r *rig) {
		r.byHand(text, ruleset.Request{Rule: "r", Inputs: map[string]any{"group": "dbs"}, Minion: "a"})
		r.byHand(text, ruleset.Request{Rule: "r", Minion: "a"})
		r.pass(time.Minute)
		r.wantCalls("dbs a@0s", "webs a@1m0s")
	})
}

func TestNowPassesTheRunsThatWaitForTheWindow(t *testing.T) {
	text := rule(afternoon+"key: one, inputs: {name: {type: text, default: event}}, ",
		`steps: [{each: {items: [1, 2], steps: [{do: {what: "${{ inputs.name }}"}}]}}]`)
	eachWay(t, text, func(r *rig) {
		r.send("go", "a")
		r.byHand(text, ruleset.Request{Rule: "r", Inputs: map[string]any{"name": "patient"}})
		r.byHand(text, ruleset.Request{Rule: "r", Inputs: map[string]any{"name": "now"}, Now: true})
		r.wantCalls("now@0s", "now@0s")
		r.pass(time.Hour)
		r.wantCalls("event@1h0m0s", "event@1h0m0s", "patient@1h0m0s", "patient@1h0m0s")
	})
}

const heldByAnn = "held by ann until 2026-01-05T13:00:00Z (silence s1)"

func TestAnItemThatIsHeldHalfWayIsLeftThere(t *testing.T) {
	eachWay(t, patching("", "batch: 100%,"), func(r *rig) {
		r.send("go", "m")
		r.calls = nil
		r.silence(engine.Silence{Minion: "[b-e]"}, time.Hour)
		r.pass(time.Minute)
		r.wantCalls("check a@1m0s")
		r.wantRuns("succeeded")
		r.wantParts("1-1", "roll", "succeeded skipped skipped skipped skipped")
		if got := r.Run(id("1-1-roll-2")).Reason; got != "left at step call_1: left at step check: "+heldByAnn {
			t.Errorf("the item's reason is %q", got)
		}
	})
}

func TestAFlowIsNotCalledForAHeldMinion(t *testing.T) {
	const flow = `
flows: [{name: f, inputs: {host: {type: minion}}, steps: [{do: {what: "${{ inputs.host }}"}}]}]`
	const steps = `steps: [
      {id: roll, each: {items: [{name: a}, {name: b}], steps: [{call: {flow: f, with: {host: "${{ item.name }}"}}}, {do: {what: after}}]}},
      {call: {flow: f, with: {host: b}}}]`
	eachWay(t, rule("", steps)+flow, func(r *rig) {
		r.silence(engine.Silence{Minion: "b"}, time.Hour)
		r.send("go", "m")
		r.wantCalls("a@0s", "after@0s")
		r.wantParts("1-1", "roll", "succeeded skipped")
		if call := r.Run(id("1-1")).Steps[1]; call.Status != engine.Skipped || call.Error != heldByAnn {
			t.Errorf("the call is %s: %s", call.Status, call.Error)
		}
	})
}

func TestAStepWhoseMinionsAreAllHeldEndsItsItemOrFailsItsGate(t *testing.T) {
	const steps = `steps: [{id: roll, each: {items: [a, b], steps: [{id: act, do: {what: "${{ item }}"}}, {do: {what: after}}], between: [{id: health, do: {what: a}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.on["a"] = func(sinks.Call) (sinks.Outcome, error) { return sinks.Outcome{Held: "lb is held"}, nil }
		r.send("go", "m")
		r.wantCalls("a@0s", "a@0s")
		r.wantRuns("failed step roll: between waves 1 and 2: left at step health: lb is held (of 2: 0 succeeded, 0 failed, 2 skipped)")
	})
}

func TestHoldingAFailedItemDoesNotHideItsFailure(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: roll, each: {items: [a], steps: [{id: act, do: {what: a}}]}}]`), func(r *rig) {
		r.breaks("a")
		r.send("go", "m")
		r.silence(engine.Silence{Minion: "a"}, time.Hour)
		r.must(r.retry("1-1"))
		r.wantResult("1-1", "roll", `{"ok":true,"items":[{"item":"a","status":"skipped","run":"1-1-roll-1","error":"`+heldByAnn+`; it had failed: step act: broken"}]}`)
	})
}
