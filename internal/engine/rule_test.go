package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

// Steps for the rules below: slow holds its lane for a minute.
const (
	quick = `steps: [{do: {what: "${{ data.n }}x${{ len(events) }}"}}]`
	slow  = `steps: [{do: {what: "${{ data.n }}"}}, {sleep: 1m}]`
)

func rule(keys, steps string) string { return "- {name: r, on: go, " + keys + steps + "}\n" }

func TestLanes(t *testing.T) {
	eachWay(t, rule("", slow), func(r *rig) {
		r.send("go", "a", "a", "b", "a", "", "")
		r.wantCalls("1@0s", "3@0s", "5@0s", "6@0s")
		r.wantRuns("waiting", "queued", "waiting", "queued", "waiting", "waiting")
		r.pass(time.Hour)
		r.wantCalls("2@1m0s", "4@2m0s")
	})
}

func TestIfForEachAndKey(t *testing.T) {
	text := `- {name: r, on: go, for_each: "[1, 2, 3, 4]", if: "item != 2", key: "${{ item % 2 }}", steps: [{do: {what: "${{ item }}"}}, {sleep: 1m}]}`
	eachWay(t, text, func(r *rig) {
		r.send("go", "a")
		r.pass(time.Hour)
		r.wantCalls("1@0s", "4@0s", "3@1m0s")
	})
}

func TestOverlap(t *testing.T) {
	eachWay(t, rule("overlap: skip, ", slow), func(r *rig) {
		r.send("go", "a", "a", "b")
		r.pass(time.Minute)
		r.send("go", "a")
		r.wantRuns("succeeded", "skipped overlap", "succeeded", "waiting")
	})
	eachWay(t, rule("overlap: latest, ", slow), func(r *rig) {
		r.send("go", "", "", "", "")
		r.pass(time.Hour)
		r.wantCalls("1@0s", "4@1m0s")
		r.wantRuns("succeeded", "skipped overlap: run 3-1", "skipped overlap: run 4-1", "succeeded")
	})
}

func TestConcurrency(t *testing.T) {
	eachWay(t, rule("concurrency: 2, ", slow), func(r *rig) {
		r.send("go", "a", "b", "c", "d", "e")
		r.pass(time.Hour)
		r.wantCalls("1@0s", "2@0s", "3@1m0s", "4@1m0s", "5@2m0s")
	})
}

func TestDebounce(t *testing.T) {
	eachWay(t, rule("debounce: {quiet: 10s, max_wait: 25s}, ", quick), func(r *rig) {
		r.send("go", "b")
		for range 5 {
			r.send("go", "a")
			r.pass(8 * time.Second)
		}
		r.pass(time.Hour)
		r.wantCalls("1x1@10s", "5x4@25s", "6x1@42s")
	})
}

func TestThreshold(t *testing.T) {
	eachWay(t, rule("threshold: {count: 3, within: 1m}, ", quick), func(r *rig) {
		r.send("go", "a")
		r.pass(50 * time.Second)
		r.send("go", "a", "b")
		r.pass(20 * time.Second)
		r.send("go", "a")
		r.wantCalls()
		r.send("go", "a")
		r.wantCalls("5x3@1m10s")
		r.wantRuns("skipped threshold: only 2 of 3", "succeeded", "queued threshold: 1 of 3")
	})
}

func TestThrottle(t *testing.T) {
	eachWay(t, rule("throttle: {limit: 2, per: 1h}, ", quick), func(r *rig) {
		r.send("go", "a", "a", "a", "a", "b")
		r.wantRuns("succeeded", "succeeded", "skipped throttle", "skipped throttle", "succeeded")
		r.wantEvents("natron/rule/r/throttled", 1)
		r.pass(time.Hour)
		r.send("go", "a", "a", "a")
		r.wantCalls("1x1@0s", "2x1@0s", "5x1@0s", "6x1@1h0m0s", "7x1@1h0m0s")
		r.wantEvents("natron/rule/r/throttled", 2)
	})
}

func TestStaleAfter(t *testing.T) {
	eachWay(t, rule("stale_after: 90s, ", slow), func(r *rig) {
		r.send("go", "a", "a", "a")
		r.pass(time.Hour)
		r.wantRuns("succeeded", "succeeded", "skipped stale_after: the event was 2m old")
	})
}

func TestWindowsGoByWhenEventsWereStored(t *testing.T) {
	r := newRig(t, rule("debounce: {quiet: 10s}, ", quick))
	for _, gap := range []time.Duration{time.Second, time.Minute, time.Hour} {
		r.Store(r.event("go", "a"))
		r.Jump(gap)
	}
	r.outage(0)
	r.wantCalls("2x2@1h1m1s", "3x1@1h1m1s")
}

const hourly = `- {name: r, schedule: {cron: "30 * * * *"}, steps: [{do: {what: tick}}]}`

func TestSchedule(t *testing.T) {
	eachWay(t, hourly, func(r *rig) {
		r.pass(2 * time.Hour)
		r.wantCalls("tick@30m0s", "tick@1h30m0s")
		r.outage(5 * time.Hour)
		r.pass(time.Hour)
		r.wantCalls("tick@7h0m0s", "tick@7h30m0s")
		r.reload(rule("", quick))
		r.pass(2 * time.Hour)
		r.wantCalls()
	})
}

func TestScheduleEditedJustAsItIsDue(t *testing.T) {
	r := newRig(t, hourly)
	r.Jump(30 * time.Minute)
	r.reload(`- {name: r, schedule: {cron: "30 * * * *"}, steps: [{do: {what: tock}}]}`)
	r.wantCalls("tock@30m0s")
}

func TestSilence(t *testing.T) {
	eachWay(t, rule("", slow), func(r *rig) {
		r.send("go", "web1", "web1")
		r.Engine.AddSilence(engine.Silence{ID: "s", Rule: "*", Key: "web*", Until: epoch.Add(time.Hour), By: "ann"})
		r.settle()
		r.send("go", "web2", "db1")
		r.pass(time.Hour)
		r.send("go", "web2")
		r.wantRuns("succeeded", "skipped silenced by ann", "skipped silenced by ann", "succeeded", "waiting")

		r.Engine.AddSilence(engine.Silence{ID: "t", Rule: "r", Key: "*", Until: epoch.Add(9 * time.Hour)})
		r.settle()
		if r.lift("t") != nil || r.lift("s") == nil {
			r.t.Error("only a silence in force can be lifted")
		}
		r.settle()
		r.calls = nil
		r.send("go", "web3")
		r.wantCalls("6@1h0m0s")
	})
}

func TestSilenceThatEndsDuringALongCall(t *testing.T) {
	r := newRig(t, rule("", quick))
	r.on["1x1"] = func(sinks.Call) (sinks.Outcome, error) {
		r.Engine.AddSilence(engine.Silence{ID: "s", Rule: "*", Key: "*", Until: epoch.Add(time.Minute)})
		r.Jump(10 * time.Minute)
		return sinks.Outcome{}, nil
	}
	r.Store(r.event("go", "a"))
	r.send("go", "a")
	r.wantRuns("succeeded", "succeeded")
}

func TestLoopGuard(t *testing.T) {
	const alarm = `- {name: alarm, on: "natron/rule/*/loop", steps: [{do: {what: "${{ data.rule }} ${{ minion }}"}}, {emit: {tag: go}}]}`
	eachWay(t, rule("", "steps: [{emit: {tag: go}}]")+alarm, func(r *rig) {
		r.send("go", "a")
		r.wantRuns(append(slices.Repeat([]string{"succeeded"}, engine.MaxDepth), "skipped loop", "succeeded", "skipped loop")...)
		r.wantCalls("r a@0s")
	})
}

func TestLoopGuardFollowsJobs(t *testing.T) {
	eachWay(t, rule("", "steps: [{do: {what: job}}]"), func(r *rig) {
		var jobs []string
		r.on["job"] = func(call sinks.Call) (sinks.Outcome, error) {
			jobs = []string{call.Key}
			return sinks.Outcome{Jobs: jobs}, nil
		}
		for range engine.MaxDepth + 1 {
			event := r.event("go", "a")
			event.Jobs = jobs
			r.Store(event)
			r.settle()
		}
		r.wantRuns(append(slices.Repeat([]string{"succeeded"}, engine.MaxDepth), "skipped loop")...)
	})
}

func TestEmitCannotPoseAsNatron(t *testing.T) {
	r := newRig(t, rule("", "steps: [{emit: {tag: natron/x}}, {emit: {tag: webhook/x}}]")+`- {name: s, on: "*/x", steps: [{do: {}}]}`)
	r.send("go", "a")
	r.wantEvents("webhook/x", 1)
	r.wantRuns("succeeded")
}

func TestRunsKeepTheRuleTheyBeganWith(t *testing.T) {
	version := func(what string) string { return rule("", "steps: [{sleep: 1m}, {do: {what: "+what+"}}]") }
	eachWay(t, version("old"), func(r *rig) {
		r.send("go", "a", "a")
		r.reload(version("new"))
		r.send("go", "a")
		r.reload(hourly)
		r.pass(10 * time.Minute)
		r.wantCalls("old@1m0s", "old@2m0s", "new@3m0s")
	})
}

func TestWhatCameDueInAnOutageFiresOnce(t *testing.T) {
	eachWay(t, `
- {name: a, on: go, steps: [{sleep: 1m}, {do: {what: slept}}]}
- {name: b, on: go, debounce: {quiet: 2m}, steps: [{do: {what: quiet}}]}
- {name: c, on: go, steps: [{approve: {}, timeout: 3m}], on_failure: [{do: {what: unapproved}}]}
- {name: d, on: go, steps: [{wait: {on: never}, timeout: 4m}], on_failure: [{do: {what: unanswered}}]}
- {name: e, on: go, steps: [{do: {what: fail}, retry: {attempts: 2, backoff: 5m}}]}
- {name: f, on: go, threshold: {count: 2, within: 6m}, steps: [{do: {}}]}
`, func(r *rig) {
		r.send("go", "a")
		r.wantCalls("fail@0s")
		r.outage(time.Hour)
		r.outage(time.Hour)
		slices.Sort(r.calls)
		r.wantCalls("fail@1h0m0s", "quiet@1h0m0s", "slept@1h0m0s", "unanswered@1h0m0s", "unapproved@1h0m0s")
		r.wantRuns("succeeded", "succeeded", "failed", "failed", "failed", "skipped threshold")
	})
}

func TestSnapshotInParts(t *testing.T) {
	const queued = 2500
	r := newRig(t, rule("", "steps: [{approve: {}}]"))
	for range queued + 1 {
		r.Store(r.event("go", "a"))
	}
	r.Settle()
	for _, upset := range []func(){r.CrashCompacting, r.Crash, r.Compact, r.Crash} {
		upset()
		r.Settle()
		if got := r.Engine.Stats(); got.Queued != queued || got.Active != 1 {
			t.Fatalf("got %+v, want %d queued and 1 active", got, queued)
		}
	}
	r.must(r.Act(audit.Approve, id("1-1"), "ann"))
	r.must(r.Act(audit.Approve, id("2-1"), "ann"))
}

func TestThresholdCountsDistinctValues(t *testing.T) {
	const keys = "key: all, threshold: {count: 3, within: 1h, distinct: minion}, "
	eachWay(t, rule(keys, `steps: [{do: {what: "${{ join(map(events, .minion + string(.data.n))) }}"}}]`), func(r *rig) {
		r.send("go", "a", "b", "a", "a")
		r.wantCalls()
		r.send("go", "c")
		r.wantCalls("b2a4c5@0s")
		r.wantRuns("skipped threshold: a later event", "succeeded", "skipped threshold: a later event")

		r.send("go", "a", "b")
		r.pass(time.Hour)
		r.send("go", "c")
		r.wantCalls()
	})
}

func TestDisabledRule(t *testing.T) {
	text := func(enabled string) string {
		return rule("enabled: "+enabled+", ", "steps: [{do: {what: event}}]") +
			`- {name: s, enabled: ` + enabled + `, schedule: {cron: "0 * * * *"}, steps: [{do: {what: due}}]}`
	}
	eachWay(t, text("false"), func(r *rig) {
		r.send("go", "a")
		r.pass(time.Hour)
		r.wantRuns()
		r.reload(text("true"))
		r.send("go", "a")
		r.pass(time.Hour)
		r.wantCalls("event@1h0m0s", "due@2h0m0s")
	})
}
