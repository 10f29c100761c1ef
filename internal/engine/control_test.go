package engine_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/sinks"
)

func TestRetryGoesOnFromTheFailedStepUnderTheMendedRule(t *testing.T) {
	version := func(what string) string { return rule("", "steps: [{do: {what: first}}, {do: {what: "+what+"}}]") }
	eachWay(t, version("fail"), func(r *rig) {
		r.send("go", "a")
		r.must(r.retry("1-1"))
		r.wantCalls("first@0s", "fail@0s", "fail@0s")
		r.wantEvents("natron/run/r/failed", 2)
		r.reload(rule("", "steps: [{sleep: 1s}]"))
		r.refused(r.retry("1-1"), "changed too much")
		r.reload(version("mended"))
		r.must(r.retry("1-1"))
		r.wantCalls("mended@0s")
		r.wantRuns("succeeded")
		r.wantFailed(0)
		r.refused(r.retry("1-1"), "is succeeded, not failed")
	})
}

func TestRetryOfARunWhoseConditionFailed(t *testing.T) {
	eachWay(t, rule(`if: "data.n > data.id", `, quick), func(r *rig) {
		r.send("go", "a")
		r.wantRuns("failed if:")
		r.refused(r.retry("1-1"), "still fails")
		r.reload(rule(`if: "data.n > 0", `, quick))
		r.must(r.retry("1-1"))
		r.wantCalls("1x1@0s")
	})
}

func TestCancel(t *testing.T) {
	text := rule("", slow+", on_failure: [{do: {}}]") + `- {name: s, on: burst, debounce: {quiet: 1m}, steps: [{do: {}}]}`
	eachWay(t, text, func(r *rig) {
		r.send("go", "a", "a", "a")
		r.send("burst", "a", "a")
		for _, run := range []string{"2-1", "1-1", "4-1"} {
			r.must(r.Act(audit.Cancel, id(run), "ann"))
		}
		r.pass(time.Hour)
		r.wantCalls("1@0s", "3@0s")
		r.wantRuns("cancelled cancelled by ann", "cancelled", "succeeded", "cancelled")
	})
}

func TestAStepCancelledBeforeItsCommitIsNotCalled(t *testing.T) {
	r := newRig(t, rule("", `steps: [{do: {what: first}}, {do: {what: second}}]`))
	for r.Store(r.event("go", "a")); len(r.calls) == 0; {
		r.Step()
	}
	r.must(r.Act(audit.Cancel, id("1-1"), "ann"))
	r.wantCalls("first@0s")
}

// A dismissed run comes back from history without its rule, which must not pass for the rule itself.
func TestDismissKeepsTheRuleWhole(t *testing.T) {
	text := rule("", `steps: [{do: {what: "${{ minion }}"}}, {sleep: 1m}]`)
	for name, dismiss := range map[string]func(*rig) error{
		"crash":    func(r *rig) error { r.Compact(); defer r.Crash(); defer r.Settle(); return r.dismiss("1-1") },
		"snapshot": func(r *rig) error { defer r.Compact(); return r.dismiss("1-1") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, text)
			r.send("go", "fail")
			r.must(dismiss(r))
			r.wantFailed(0)
			r.send("go", "a")
			r.outage(time.Hour)
			r.wantRuns("cancelled dismissed by ann; it had failed", "succeeded")
			if got := r.Runs()[1].Rule; got != "r" {
				t.Errorf("the run's rule is %q, want r", got)
			}
		})
	}
}

func (r *rig) receipt(run, failure string) {
	r.Engine.Record("post", nil, []sinks.Receipt{{Run: run, Step: "say", Error: failure}})
	r.settle()
}

const posting = `steps: [{do: {what: first}}, {id: say, post: {what: hello}}, {do: {what: last}}]`

func TestACourierHoldsUpHistoryButNotTheLane(t *testing.T) {
	eachWay(t, rule("", posting), func(r *rig) {
		r.send("go", "a", "a")
		r.wantRuns("succeeded", "succeeded")
		r.Engine.Record("post", map[string]json.RawMessage{"kept": []byte("1"), "gone": []byte("2")}, nil)
		r.Engine.Record("post", map[string]json.RawMessage{"gone": nil}, nil)
		r.receipt("1-1", "")
		if r.Filed(id("1-1")) == nil || r.Filed(id("2-1")) != nil {
			r.t.Error("want only the run whose message was delivered in history")
		}
		if got := r.Engine.Ledger("post"); len(got) != 1 || string(got["kept"]) != "1" {
			r.t.Errorf("the ledger is %s, want only kept", got)
		}
	})
}

func TestAnUndeliveredMessageIsAFailedRun(t *testing.T) {
	eachWay(t, rule("", posting), func(r *rig) {
		r.send("go", "a")
		r.calls = nil
		for _, run := range []string{"1-1", "1-1.2"} {
			r.receipt(run, "no such channel")
			r.wantRuns("succeeded", "failed step say of run 1-1 was not delivered: no such channel")
			r.wantFailed(1)
			r.must(r.retry("1-1.2"))
			r.wantCalls("hello@0s")
		}
		r.receipt("1-1.2", "")
		r.wantRuns("succeeded", "succeeded")
		r.wantFailed(0)
		r.wantEvents("natron/run/r/failed", 2)
	})
}

func TestAMessageLostAgainAfterItsRunIsRetried(t *testing.T) {
	text := rule("", `steps: [{do: {what: fail}}], on_failure: [{id: say, post: {}}]`)
	eachWay(t, text, func(r *rig) {
		r.send("go", "a")
		r.receipt("1-1", "lost")
		r.must(r.retry("1-1.2"))
		r.receipt("1-1.2", "lost")
		r.must(r.dismiss("1-1.2"))
		r.must(r.retry("1-1"))
		r.receipt("1-1", "lost again")
		r.wantRuns("failed", "failed step say of run 1-1 was not delivered: lost again")

		// And once more, while the retry of the message is still queued.
		r.must(r.retry("1-1"))
		if err := r.retry("1-1.2"); err != nil {
			r.t.Fatal(err)
		}
		r.receipt("1-1", "lost a third time")
		r.wantRuns("failed", "failed step say of run 1-1 was not delivered: lost a third time")
		r.wantFailed(2)
	})
}
