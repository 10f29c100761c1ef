package engine_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

const day = 24 * time.Hour

// eachJump runs an example with the clock wrong by a day, either way.
func eachJump(t *testing.T, text string, example func(r *rig, by time.Duration)) {
	for _, by := range []time.Duration{day, -day} {
		t.Run(by.String(), func(t *testing.T) {
			eachWay(t, text, func(r *rig) { example(r, by) })
		})
	}
}

func TestEventFromAWrongClockMovesNoTimer(t *testing.T) {
	eachJump(t, rule("stale_after: 1h, ", "steps: [{sleep: 10m}]"), func(r *rig, by time.Duration) {
		r.send("go", "a")
		r.StoreStamped(r.event("go", "b"), by)
		r.settle()
		r.send("go", "c")
		r.pass(9 * time.Minute)
		r.wantRuns("waiting", "waiting", "waiting")
		r.pass(time.Minute)
		r.wantRuns("succeeded", "succeeded", "succeeded")
	})
}

func TestEventFromAWrongClockEndsAWait(t *testing.T) {
	eachJump(t, rule("", "steps: [{do: {what: ask}}, {wait: {on: reply}, timeout: 10m}]"), func(r *rig, by time.Duration) {
		r.send("go", "a")
		r.StoreStamped(r.event("reply", "a"), by)
		r.settle()
		r.wantRuns("succeeded")
	})
}

func TestReplyStampedBeforeAJumpAndReadAfterItEndsAWait(t *testing.T) {
	eachJump(t, rule("", "steps: [{do: {what: late}}, {do: {what: ask}}, {wait: {on: reply}, timeout: 10m}]"), func(r *rig, by time.Duration) {
		r.on["ask"] = func(sinks.Call) (sinks.Outcome, error) {
			r.Store(r.event("reply", "a"))
			r.JumpClock(by)
			return sinks.Outcome{}, nil
		}
		r.on["late"] = func(sinks.Call) (sinks.Outcome, error) {
			r.Jump(time.Second) // the engine's clock now lags the wall clock
			return sinks.Outcome{}, nil
		}
		r.send("go", "a")
		r.wantRuns("succeeded")
	})
}

func TestUnreadEventsDoNotGoStaleByAJump(t *testing.T) {
	eachJump(t, rule("stale_after: 1h, ", quick), func(r *rig, by time.Duration) {
		r.Store(r.event("go", "a"))
		r.Jump(by)
		r.Store(r.event("go", "b")) // stamped after the jump, and before the engine hears of it
		r.Jump(-by)
		r.JumpClock(by)
		r.settle()
		r.wantRuns("succeeded", "succeeded")
	})
}

func TestSleepsTimeoutsAndWindowsKeepTheirLengthAcrossAJump(t *testing.T) {
	const rules = `
- {name: nap, on: go, steps: [{sleep: 10m}]}
- {name: ask, on: go, steps: [{approve: {}, timeout: 10m}]}
- {name: hear, on: go, steps: [{wait: {on: never}, timeout: 10m}]}
- {name: calm, on: go, debounce: {quiet: 10m}, steps: [{do: {}}]}
`
	eachJump(t, rules, func(r *rig, by time.Duration) {
		r.send("go", "a")
		r.pass(4 * time.Minute)
		r.JumpClock(by)
		r.settle()
		r.pass(5 * time.Minute)
		r.wantRuns("waiting", "waiting", "waiting", "queued")
		r.pass(time.Minute)
		r.wantRuns("succeeded", "failed step approve_1: nobody", "failed step wait_1: no fitting", "succeeded")
	})
}

func TestQueuedRunsAndSilencesDoNotAgeByAJump(t *testing.T) {
	eachJump(t, rule("stale_after: 1h, ", slow), func(r *rig, by time.Duration) {
		r.send("go", "a", "a")
		r.Engine.AddSilence(engine.Silence{ID: "s", Rule: "*", Key: "b", Until: r.Now().Add(time.Hour)})
		r.JumpClock(by)
		r.settle()
		r.send("go", "b")
		r.pass(time.Hour)
		r.send("go", "b")
		r.wantRuns("succeeded", "succeeded", "skipped silenced", "waiting")
	})
}

// A sink's state is its own, and may hold times. Its clock must go on evenly.
func TestAParkedSinkSeesNoJump(t *testing.T) {
	eachJump(t, rule("", "steps: [{do: {what: poll}, timeout: 10m}]"), func(r *rig, by time.Duration) {
		r.on["poll"] = func(call sinks.Call) (sinks.Outcome, error) {
			if call.Now.Sub(epoch) >= 6*time.Minute {
				return sinks.Outcome{}, nil
			}
			return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage("{}"), Wake: call.Now.Add(3 * time.Minute)}}, nil
		}
		r.send("go", "a")
		r.pass(time.Minute)
		r.JumpClock(by)
		r.settle()
		r.pass(5 * time.Minute)
		r.wantCalls("poll@0s", "poll@3m0s", "poll@6m0s")
		r.wantRuns("succeeded")
	})
}

func TestClockSetBackDuringAnOutageHoldsNothingUp(t *testing.T) {
	eachWay(t, rule("", "steps: [{sleep: 10m}]"), func(r *rig) {
		r.send("go", "a")
		r.outage(-day)
		r.send("go", "b")
		r.pass(9 * time.Minute)
		r.wantRuns("waiting", "waiting")
		r.pass(time.Minute)
		r.wantRuns("succeeded", "succeeded")
	})
}

func TestSchedulesStartAfreshAfterACorrection(t *testing.T) {
	eachWay(t, `- {name: r, schedule: {cron: "0 13 * * *"}, steps: [{do: {}}]}`, func(r *rig) {
		r.JumpClock(30 * day)
		r.pass(time.Minute)
		r.JumpClock(-30 * day)
		r.settle()
		r.wantRuns()
		r.pass(time.Hour)
		r.wantRuns("succeeded")

		r.JumpClock(-time.Hour) // a small step back does not repeat it
		r.pass(2 * time.Hour)
		r.wantRuns("succeeded")
	})
}

func TestAnOutageUsesUpNoTimeToAct(t *testing.T) {
	r := newRig(t, rule("", "steps: [{do: {what: act}, timeout: 10m}]"))
	var left time.Duration
	r.on["act"] = func(call sinks.Call) (sinks.Outcome, error) {
		left = call.Deadline.Sub(call.Now)
		return sinks.Outcome{}, sinks.Unreachable(errors.New("connection refused"))
	}
	r.Store(r.event("go", "a"))
	r.Step() // takes it in
	r.Step() // commits the call, which is then in flight
	r.outage(time.Hour)
	if left != 10*time.Minute {
		t.Errorf("the call that was in flight had %s left", left)
	}
	r.pass(5 * time.Minute)
	r.outage(time.Hour)
	if left < 4*time.Minute || left > 5*time.Minute {
		t.Errorf("the call that had been failing for five minutes had %s left", left)
	}
	r.wantRuns("waiting")
	r.pass(5 * time.Minute)
	r.wantRuns("failed step do_1: gave up after 10m: connection refused")
}

func TestRetentionIsNotHeldUpByALongStep(t *testing.T) {
	r := newRig(t, rule("", "steps: [{do: {what: slow}}, {do: {what: follow}}]"))
	var during engine.Needs
	r.on["slow"] = func(sinks.Call) (sinks.Outcome, error) {
		r.send("noise", "a", "a")
		r.Jump(2 * time.Minute)
		during = r.Engine.Needs()
		return sinks.Outcome{}, nil
	}
	r.on["follow"] = func(sinks.Call) (sinks.Outcome, error) {
		return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage("{}"), Await: []sinks.Await{{Tag: "reply"}}}}, nil
	}
	r.send("go", "a")
	r.send("reply", "a")
	r.send("noise", "a")
	parked := r.Engine.Needs()
	if during.Floor != 4 || parked.Floor != 6 || len(parked.Events) != 2 || !parked.Events[1] || !parked.Events[4] {
		t.Errorf("during the slow call the needs were %+v, and while parked %+v", during, parked)
	}
}
