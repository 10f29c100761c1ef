package engine_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/sinks"
)

func TestFailure(t *testing.T) {
	text := rule("", `steps: [
    {do: {what: never}, if: "minion == 'b'"},
    {do: {what: fail}, continue_on_error: true},
    {id: one, do: {what: first}},
    {id: two, do: {what: "${{ steps.one.what }}!"}, expect: "result.what == 'other'"},
    {do: {what: never}}],
  on_failure: [{do: {what: fail}}, {do: {what: "${{ failure.step }}"}}]`) +
		`- {name: s, on: "natron/run/*/failed", steps: [{do: {what: "${{ data.rule }} ${{ data.step }}"}}]}`
	eachWay(t, text, func(r *rig) {
		r.send("go", "a")
		r.wantCalls("fail@0s", "first@0s", "first!@0s", "fail@0s", "two@0s", "r two@0s")
		r.wantRuns("failed step two: expect:", "succeeded")
		r.wantFailed(1)
	})
}

func TestARuleThatReportsFailuresDoesNotReportItsOwn(t *testing.T) {
	r := newRig(t, `- {name: r, on: [go, "natron/run/*/failed"], steps: [{do: {what: fail}}]}`)
	r.send("go", "a")
	r.wantRuns("failed", "failed")
}

func TestRetryBacksOffUnderNewKeys(t *testing.T) {
	eachWay(t, rule("", `steps: [{do: {what: poll}, expect: result == 4, retry: {attempts: 9, backoff: 10s, max_backoff: 30s}}]`), func(r *rig) {
		keys := map[string]bool{}
		r.on["poll"] = func(call sinks.Call) (sinks.Outcome, error) {
			keys[call.Key] = true
			return sinks.Outcome{Result: len(keys)}, nil
		}
		r.send("go", "a")
		r.pass(15 * time.Second)
		r.pass(time.Hour)
		r.wantCalls("poll@0s", "poll@10s", "poll@30s", "poll@1m0s")
		r.wantRuns("succeeded")
	})
}

func TestWhatCannotBeFilledInIsNotRetried(t *testing.T) {
	r := newRig(t, rule("", `steps: [{do: {what: "${{ data.absent }}"}, retry: {}}]`))
	r.send("go", "a")
	r.wantRuns("failed step do_1: what:")
}

func TestUnreachableSink(t *testing.T) {
	eachWay(t, rule("", `steps: [{do: {what: "${{ minion }}"}, timeout: 2s}]`), func(r *rig) {
		var first string
		r.on["dead"] = func(call sinks.Call) (sinks.Outcome, error) {
			if first == "" {
				first = call.Key
			} else if call.Key != first || !call.Repeat {
				r.t.Errorf("a repeated call has key %s (first %s) and Repeat %t", call.Key, first, call.Repeat)
			}
			return sinks.Outcome{}, sinks.Unreachable(errors.New("refused"))
		}
		r.send("go", "dead", "alive")
		r.pass(time.Minute)
		r.wantCalls("dead@0s", "alive@0s", "dead@250ms", "dead@750ms", "dead@1.75s", "dead@2s")
		r.wantRuns("failed step do_1: gave up after 2s: refused", "succeeded")
	})
}

func TestACallInFlightAtACrashRepeats(t *testing.T) {
	r := newRig(t, rule("", quick))
	var calls []sinks.Call
	r.on["1x1"] = func(call sinks.Call) (sinks.Outcome, error) {
		calls = append(calls, call)
		return sinks.Outcome{}, nil
	}
	for r.Store(r.event("go", "a")); len(calls) == 0; {
		r.Step()
	}
	r.outage(0)
	if len(calls) != 2 || calls[0].Key != calls[1].Key || calls[0].Repeat || !calls[1].Repeat {
		t.Errorf("got calls %+v, want a first and a repeat under one key", calls)
	}
}

func TestASinkThatPanicsFailsItsStep(t *testing.T) {
	r := newRig(t, rule("", quick))
	r.on["1x1"] = func(sinks.Call) (sinks.Outcome, error) { panic("oops") }
	r.send("go", "a", "a")
	r.wantRuns("failed step do_1: the step panicked: oops", "succeeded")
}

func TestASinkThatParks(t *testing.T) {
	eachWay(t, rule("", `steps: [{do: {what: job}, timeout: 1m}]`), func(r *rig) {
		var got []int
		r.on["job"] = func(call sinks.Call) (sinks.Outcome, error) {
			got = append(got, len(call.Events))
			return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage("1"), Await: []sinks.Await{{Tag: "ret/*", Count: 2}}}}, nil
		}
		r.send("go", "a")
		r.send("ret/x", "a", "b", "c")
		r.pass(time.Hour)
		r.wantCalls("job@0s", "job@0s", "job@1m0s")
		r.wantRuns("failed step do_1: timed out after 1m")
		if !slices.Equal(got, []int{0, 2, 1}) {
			r.t.Errorf("the calls were handed %v events, want each event once", got)
		}
	})
}

func TestSleepOutlastsTheDefaultTimeout(t *testing.T) {
	eachWay(t, rule("", `steps: [{sleep: 2d}, {do: {what: up}}]`), func(r *rig) {
		r.send("go", "a")
		r.pass(24 * time.Hour)
		r.pass(48 * time.Hour)
		r.wantCalls("up@48h0m0s")
	})
}

func TestApprove(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: ask, approve: {text: ok}, timeout: 10m}, {do: {what: "${{ steps.ask.by }}"}}]`), func(r *rig) {
		r.send("go", "a", "b", "c", "c")
		r.pass(time.Minute)
		r.must(r.Act(audit.Approve, id("1-1"), "ann"))
		r.must(r.Act(audit.Deny, id("2-1"), "bob"))
		r.refused(r.Act(audit.Approve, id("4-1"), "ann"), "no such open run")
		r.Jump(9 * time.Minute)
		r.refused(r.Act(audit.Approve, id("3-1"), "ann"), "has run out")
		r.settle()
		r.wantCalls("ann@1m0s")
		r.wantRuns("succeeded", "failed step ask: denied by bob", "failed step ask: nobody approved within 10m", "waiting")
	})
}

const (
	awaitReply = `{id: w, wait: {on: "reply/*", if: next.minion == minion}, timeout: 5m}, {do: {what: "${{ steps.w.data.n }}"}}`
	askAndWait = `steps: [{sleep: 1m}, {sleep: 1m}, ` + awaitReply + `]`
)

func TestWait(t *testing.T) {
	eachWay(t, rule("", "steps: ["+awaitReply+"]"), func(r *rig) {
		r.send("reply/x", "a") // before the run's event
		r.send("go", "a", "b")
		r.pass(time.Minute)
		r.send("other", "a")
		r.send("reply/x", "c", "a")
		r.pass(time.Hour)
		r.wantCalls("6@1m0s")
		r.wantRuns("succeeded", "failed step w: no fitting event on reply/* came within 5m")
	})
}

func TestWaitSeesBackToTheStepBefore(t *testing.T) {
	eachWay(t, rule("", askAndWait), func(r *rig) {
		r.send("go", "a")
		r.send("reply/early", "a")
		r.pass(90 * time.Second)
		r.send("reply/x", "a")
		r.pass(time.Hour)
		r.wantCalls("3@2m0s")
	})
}

func TestTwoWaitsTakeTwoEvents(t *testing.T) {
	eachWay(t, rule("", `steps: [{sleep: 1m}, {wait: {on: "reply/*"}}, `+awaitReply+`]`), func(r *rig) {
		r.send("go", "a")
		r.send("reply/x", "a", "a", "a")
		r.pass(time.Hour)
		r.wantCalls("3@1m0s")
	})
}

func TestARetriedWaitTakesTheNextEvent(t *testing.T) {
	eachWay(t, rule("", `steps: [{wait: {on: reply}, expect: result.data.n == 3, retry: {attempts: 2}}]`), func(r *rig) {
		r.send("go", "a")
		r.send("reply", "a", "a")
		r.pass(time.Minute)
		r.wantRuns("succeeded")
	})
}

func TestWaitGoesByWhenTheReplyWasStored(t *testing.T) {
	eachWay(t, rule("", "steps: ["+awaitReply+"]"), func(r *rig) {
		r.send("go", "a", "b")
		r.Jump(4 * time.Minute)
		r.Store(r.event("reply/x", "a"))
		r.Jump(2 * time.Minute)
		r.Store(r.event("reply/x", "b"))
		r.outage(time.Hour)
		r.wantCalls("3@1h6m0s")
		r.wantRuns("succeeded", "failed")
	})
}

func TestWaitFindsAReplyOlderThanTheIndex(t *testing.T) {
	r := newRig(t, rule("", askAndWait))
	r.send("go", "a")
	r.pass(90 * time.Second)
	r.send("reply/x", "a")
	noise := r.event("noise", "a")
	for range 70_000 {
		r.Store(noise)
	}
	r.pass(time.Minute)
	r.wantCalls("2@2m0s")
	if r.Reads() < 1000 {
		t.Errorf("only %d events were read, so the reply was still in the index", r.Reads())
	}
}

func TestGeneratedSteps(t *testing.T) {
	text := rule("", `steps: [{do: {what: plan}}, {id: last, do: {what: last}}], on_failure: [{do: {what: "${{ failure.step }}"}}]`)
	eachWay(t, text, func(r *rig) {
		refuse := func(sinks.Call) (sinks.Outcome, error) { return sinks.Outcome{}, errors.New("no") }
		r.on["x"], r.on["last"] = refuse, refuse
		r.on["plan"] = func(sinks.Call) (sinks.Outcome, error) {
			return sinks.Outcome{Then: []sinks.Step{{ID: "x", Kind: "do", Args: sinks.Args{"what": "x"}}, {ID: "y", Kind: "do", Args: sinks.Args{"what": "y"}}}}, nil
		}
		r.send("go", "a")
		r.wantCalls("plan@0s", "x@0s", "y@0s", "x@0s")
		delete(r.on, "x")
		r.must(r.retry("1-1"))
		r.wantCalls("x@0s", "last@0s", "last@0s")
		delete(r.on, "last")
		r.must(r.retry("1-1"))
		r.wantCalls("last@0s")
		r.wantRuns("succeeded")
	})
}

func TestAFailedStepStillHasItsGeneratedStepsRun(t *testing.T) {
	eachWay(t, rule("", `steps: [{do: {what: plan}}, {do: {what: never}}]`), func(r *rig) {
		r.on["plan"] = func(sinks.Call) (sinks.Outcome, error) {
			return sinks.Outcome{Then: []sinks.Step{{ID: "x", Kind: "do", Args: sinks.Args{"what": "x"}}}}, errors.New("one is bad")
		}
		r.send("go", "a")
		r.wantCalls("plan@0s", "x@0s")
		r.wantRuns("failed step do_1: one is bad")
	})
}
