package engine_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

// wantParts checks the statuses of the parts of a run's step.
func (r *rig) wantParts(run, step, want string) {
	r.t.Helper()
	record := r.Run(id(run))
	var got []string
	for _, part := range record.Steps[record.StepIndex(step)].Nest.Parts {
		got = append(got, string(part.Status))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("parts:\n got %s\nwant %s", strings.Join(got, " "), want)
	}
}

func (r *rig) wantResult(run, step, want string) {
	r.t.Helper()
	record := r.Run(id(run))
	if got := string(record.Steps[record.StepIndex(step)].Result); got != want {
		r.t.Fatalf("result:\n got %s\nwant %s", got, want)
	}
}

// patching is a rollout in which each host takes a minute.
func patching(ruleKeys, eachKeys string) string {
	return rule(ruleKeys, `steps: [{id: roll, each: {tgt: "e d c b a", `+eachKeys+` steps: [{call: {flow: patch, with: {host: "${{ item }}"}}}]}}]`) + `
flows:
  - name: patch
    inputs: {host: {type: minion}}
    steps:
      - {id: drain, do: {what: "drain ${{ inputs.host }}"}}
      - {sleep: 1m}
      - {id: check, do: {what: "check ${{ inputs.host }}"}}
`
}

func TestEachGoesInWaves(t *testing.T) {
	eachWay(t, patching("", `batch: [1, 40%], between: [{do: {what: "gate ${{ wave.number }} ${{ join(wave.items, '+') }}"}}],`), func(r *rig) {
		r.send("go", "m")
		r.wantParts("1-1", "roll", "running queued queued queued queued")
		for range 3 {
			r.pass(time.Minute)
		}
		r.wantCalls(
			"drain a@0s", "check a@1m0s", "gate 1 a@1m0s",
			"drain b@1m0s", "drain c@1m0s", "check b@2m0s", "check c@2m0s", "gate 2 b+c@2m0s",
			"drain d@2m0s", "drain e@2m0s", "check d@3m0s", "check e@3m0s",
		)
		r.wantRuns("succeeded")
		children := r.Picked(engine.Filter{Parent: id("1-1")})
		if len(children) != 7 || children[1].ID.String() != "1-1-roll-2" || children[1].Minion != "b" {
			t.Errorf("got %d children, the second being %+v", len(children), children[1])
		}
	})
}

func TestARolloutStopsAtAFailureAndGoesOnFromThere(t *testing.T) {
	eachWay(t, patching("", "batch: [1, 2],"), func(r *rig) {
		r.breaks("check b")
		r.send("go", "m")
		r.pass(time.Hour)
		r.wantCalls("drain a@0s", "check a@1m0s", "drain b@1m0s", "drain c@1m0s", "check b@2m0s", "check c@2m0s")
		r.wantRuns("failed step roll: b: step call_1: flow patch: step check: broken (of 5: 2 succeeded, 1 failed, 2 skipped)")
		r.wantFailed(1)
		r.wantEvents("natron/run/r/failed", 1)
		r.refused(r.retry("1-1-roll-2"), "is a part of run 1-1")
		r.refused(r.dismiss("1-1-roll-2"), "is a part of run 1-1")
		if needs := r.Engine.Needs(); !needs.Runs[id("1-1-roll-2")] || !needs.Runs[id("1-1-roll-2-call_1-1")] {
			t.Errorf("retention would drop the failed children: it spares %v", needs.Runs)
		}

		r.mend()
		r.must(r.retry("1-1"))
		r.pass(time.Hour)
		r.wantCalls("check b@1h0m0s", "drain d@1h0m0s", "drain e@1h0m0s", "check d@1h1m0s", "check e@1h1m0s")
		r.wantRuns("succeeded")
		if child := r.Run(id("1-1-roll-2")); child.Status != engine.Succeeded {
			t.Errorf("the child that was retried is %s", child.Status)
		}
		if spared := r.Engine.Needs().Runs; len(spared) > 0 {
			t.Errorf("retention still spares %v", spared)
		}
	})
}

func TestRetryAllRepeatsEveryItem(t *testing.T) {
	eachWay(t, rule("", `steps: [{each: {items: [a, b], steps: [{do: {what: "${{ item }}"}}]}}]`), func(r *rig) {
		r.breaks("b")
		r.send("go", "m")
		r.mend()
		r.must(r.Retry(id("1-1"), engine.RetryOptions{All: true}))
		r.wantCalls("a@0s", "b@0s", "a@0s", "b@0s")
	})
}

func TestTheResultOfAnEach(t *testing.T) {
	const steps = `steps: [{id: roll, each: {items: [a, fail, {n: 1}], max_failures: 34%, as: x, steps: [{id: act, do: {what: "${{ x }}"}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.send("go", "m")
		r.wantRuns("succeeded")
		r.wantResult("1-1", "roll", `{"ok":true,"items":[`+
			`{"item":"a","status":"succeeded","run":"1-1-roll-1","error":null},`+
			`{"item":"fail","status":"failed","run":"1-1-roll-2","error":"step act: no"},`+
			`{"item":{"n":1},"status":"succeeded","run":"1-1-roll-3","error":null}]}`)
	})
}

func TestEachWithNothingToDo(t *testing.T) {
	r := newRig(t, rule("", `steps: [{each: {items: [], steps: [{do: {}}]}}, {each: {tgt: " ", steps: [{do: {}}]}}]`))
	r.send("go", "m")
	r.wantResult("1-1", "each_1", `{"ok":true,"items":[]}`)
	r.wantRuns("failed step each_2: no minion matches")
}

func TestAFailedGateStopsTheRolloutAndIsAskedAgain(t *testing.T) {
	const steps = `steps: [{id: roll, each: {items: [a, b], max_failures: 5, steps: [{do: {what: "${{ item }}"}}], between: [{id: health, do: {what: gate}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.breaks("gate")
		r.send("go", "m")
		r.wantRuns("failed step roll: between waves 1 and 2: step health: broken (of 2: 1 succeeded, 0 failed, 1 skipped)")
		r.must(r.retry("1-1"))
		r.wantCalls("a@0s", "gate@0s", "gate@0s")
		r.mend()
		r.must(r.retry("1-1"))
		r.wantCalls("gate@0s", "b@0s")
		r.wantRuns("succeeded")
	})
}

func TestNestedStepsSeeWhatIsAroundThem(t *testing.T) {
	const steps = `steps:
      - {id: first, do: {what: one}}
      - each:
          items: [a]
          as: outer
          steps:
            - {id: second, do: {what: two}}
            - parallel:
                only:
                  - each:
                      items: [b]
                      steps:
                        - do: {what: "${{ minion }} ${{ outer }} ${{ item }} ${{ steps.first.what }} ${{ steps.second.what }} ${{ run.id }} ${{ run.top }}"}
                        - {id: last, fail: "no ${{ item }}"}
                      on_failure: [{do: {what: "${{ failure.step }}: ${{ failure.error }}"}}]`
	eachWay(t, "  - name: r\n    on: go\n    "+steps, func(r *rig) {
		r.send("go", "m")
		r.wantCalls("one@0s", "two@0s", "m a b one two 1-1-each_2-1-parallel_2-only-each_1-1 1-1@0s", "last: no b@0s")
	})
}

func TestParallelRunsEveryBranchToItsEnd(t *testing.T) {
	const steps = `steps:
      - id: both
        parallel:
          web-tier: [{sleep: 1m}, {id: got, wait: {on: reply}}]
          db: [{id: first, do: {what: one}}, {id: second, do: {what: two}}]
      - do: {what: "${{ steps.both['web-tier'].got.data.n }} ${{ steps.both.db.first.what }}"}`
	eachWay(t, "  - name: r\n    on: go\n    "+steps, func(r *rig) {
		r.breaks("two")
		r.send("go", "m")
		r.pass(time.Minute)
		r.wantRuns("waiting")
		r.send("reply", "m")
		r.wantRuns("failed step both: branch db: step second: broken")
		r.mend()
		r.must(r.retry("1-1"))
		r.wantCalls("one@0s", "two@0s", "two@1m0s", "2 one@1m0s")
	})
}

const greeting = `
flows:
  - name: greet
    inputs: {who: {type: text}, times: {type: number, default: 2}}
    steps: [{sleep: 1m}, {id: say, do: {what: "%s ${{ inputs.who }} ${{ inputs.times + 1 }}"}}]
    result: {said: "${{ steps.say.what }}"}
`

func TestARunKeepsTheFlowsThatItBeganWith(t *testing.T) {
	caller := rule("", `steps: [{sleep: 1m}, {id: hi, call: {flow: greet, with: {who: "${{ minion }}"}}}]`)
	eachWay(t, caller+fmt.Sprintf(greeting, "hello"), func(r *rig) {
		r.send("go", "a")
		r.reload(caller + fmt.Sprintf(greeting, "bye"))
		r.send("go", "b")
		r.pass(time.Minute)
		r.pass(time.Minute)
		r.wantCalls("hello a 3@2m0s", "bye b 3@2m0s")
		r.wantResult("1-1", "hi", `{"said":"hello a 3"}`)
	})
}

func TestAWrongInputFailsTheCallBeforeItsFirstStep(t *testing.T) {
	r := newRig(t, rule("", `steps: [{call: {flow: greet, with: {who: x, times: "${{ minion }}"}}}]`)+fmt.Sprintf(greeting, ""))
	r.send("go", "a")
	r.wantRuns(`failed step call_1: flow greet: input times: want a number, not "a"`)
}

func TestAStepsOwnRetryStartsFailedPartsOver(t *testing.T) {
	const steps = `steps: [{retry: {attempts: 2, backoff: 1s}, each: {items: [a, b], steps: [{do: {what: "1${{ item }}"}}, {do: {what: "2${{ item }}"}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		var keys []string
		r.on["1b"] = func(call sinks.Call) (sinks.Outcome, error) {
			keys = append(keys, call.Key)
			return sinks.Outcome{}, nil
		}
		r.breaks("2b")
		r.send("go", "m")
		r.pass(time.Second)
		r.wantCalls("1a@0s", "2a@0s", "1b@0s", "2b@0s", "1b@1s", "2b@1s")
		if keys[0] == keys[1] {
			t.Error("the second try has the idempotency key of the first")
		}
	})
}

func TestNestsHaveNoTimeoutUnlessGivenOne(t *testing.T) {
	const steps = `steps:
      - parallel: {long: [{sleep: 50m}, {sleep: 50m}]}
      - {id: roll, timeout: "${{ data.n }}m", each: {items: [a, b], steps: [{sleep: 10m}]}}`
	eachWay(t, "  - name: r\n    on: go\n    "+steps, func(r *rig) {
		r.send("go", "m")
		r.pass(100 * time.Minute)
		r.wantRuns("waiting")
		r.pass(time.Minute)
		r.wantRuns("failed step roll: timed out after 1m (of 2: 0 succeeded, 1 failed, 1 skipped)")
		r.wantParts("1-1", "roll", "cancelled skipped")
	})
}

func TestATimeoutThatIsFilledIn(t *testing.T) {
	eachWay(t, rule("", `steps: [{wait: {on: never}, timeout: "${{ data.n * 3 }}h"}]`), func(r *rig) {
		r.send("go", "m")
		r.pass(3*time.Hour - time.Second)
		r.wantRuns("waiting")
		r.pass(time.Second)
		r.wantRuns("failed step wait_1: no fitting event on never came within 3h")
	})
}

func TestCancellingARunCancelsItsChildren(t *testing.T) {
	eachWay(t, patching("", "batch: 2,"), func(r *rig) {
		r.send("go", "m")
		r.must(r.Act(audit.Cancel, id("1-1"), "ann"))
		r.pass(time.Hour)
		r.wantCalls("drain a@0s", "drain b@0s")
		r.wantParts("1-1", "roll", "cancelled cancelled skipped skipped skipped")
		if deepest := r.Filed(id("1-1-roll-2-call_1-1")); deepest.Status != engine.Cancelled {
			t.Errorf("the flow's run is %s", deepest.Status)
		}
		if r.Engine.IsOpen(id("1-1")) {
			t.Error("the run has not reached history")
		}
	})
}

func TestCancellingAChildFailsItsItem(t *testing.T) {
	eachWay(t, patching("", ""), func(r *rig) {
		r.send("go", "m")
		r.must(r.Act(audit.Cancel, id("1-1-roll-1"), "ann"))
		r.wantRuns("failed step roll: a: cancelled by ann")
	})
}

func TestApprovalsInsideARollout(t *testing.T) {
	eachWay(t, rule("", `steps: [{each: {items: [a, b], batch: 2, steps: [{approve: {}}, {do: {what: "${{ item }}"}}]}}]`), func(r *rig) {
		r.send("go", "m")
		r.refused(r.Act(audit.Approve, id("1-1"), "ann"), "2 parts of run 1-1 are asking")
		r.must(r.Act(audit.Approve, id("1-1-each_1-2"), "ann"))
		r.must(r.Act(audit.Approve, id("1-1"), "ann"))
		r.wantCalls("b@0s", "a@0s")
	})
}

func TestChildrenNeitherQueueNorDeepenAChain(t *testing.T) {
	const steps = `steps: [{each: {items: "${{ 1..20 }}", batch: 20, steps: [{sleep: 1m}, {emit: {tag: done}}]}}]`
	eachWay(t, rule("concurrency: 1, ", steps), func(r *rig) {
		r.send("go", "m")
		if stats := r.Engine.Stats(); stats.Active != 1 || stats.Queued != 0 {
			t.Errorf("got %+v", stats)
		}
		r.pass(time.Minute)
		r.wantEvents("done", 20)
		if cause := r.Events()[20].Cause; cause.Depth != 1 || cause.Run != "1-1-each_1-20" {
			t.Errorf("got the cause %+v", cause)
		}
	})
}

func TestAWaitInALaterWaveTakesNoEventFromBeforeIt(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: roll, each: {items: [a, b], steps: [{wait: {on: next}}]}}]`), func(r *rig) {
		r.send("go", "m")
		r.send("next", "m")
		r.wantParts("1-1", "roll", "succeeded running")
	})
}

func TestAChildsLostMessageCanBeSentAgain(t *testing.T) {
	const steps = `steps: [{id: first, do: {what: one}}, {each: {items: [a], steps: [{id: say, post: {what: "${{ steps.first.what }} ${{ item }}"}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.send("go", "m")
		r.Engine.Record("post", nil, []sinks.Receipt{{Run: "1-1-each_2-1", Step: "say", Error: "lost"}})
		r.settle()
		r.wantRuns("succeeded", "failed step say of run 1-1-each_2-1 was not delivered: lost")
		r.must(r.retry("1-1-each_2-1.1"))
		r.wantCalls("one@0s", "one a@0s", "one a@0s")
	})
}

func TestRetryFindsARolloutBehindANewStep(t *testing.T) {
	version := func(before, id string) string {
		return rule("", `steps: [`+before+`{`+id+`each: {items: [a, b], steps: [{do: {what: "${{ item }}"}}]}}]`)
	}
	eachWay(t, version("", ""), func(r *rig) {
		r.breaks("b")
		r.send("go", "m")
		r.mend()
		r.reload(version("{do: {what: new}}, ", ""))
		r.refused(r.retry("1-1"), "no each step with the id each_1 any more")
		r.reload(version("{do: {what: new}}, ", "id: each_1, "))
		r.must(r.retry("1-1"))
		r.wantCalls("a@0s", "b@0s", "new@0s", "b@0s")
	})
}

func TestLimitsOfAnEach(t *testing.T) {
	for items, want := range map[string]string{
		"['a', 'b', 'a']": "the item a is listed twice",
		"1..20001":        "there are 20001 items, past the limit of 20000",
		"let line = repeat('x', 1000); map(1..3000, line)": "the items are larger than the limit of 2 MiB",
	} {
		r := newRig(t, rule("", `steps: [{each: {items: "${{ `+items+` }}", steps: [{do: {}}]}}]`))
		r.send("go", "m")
		if run := r.Run(id("1-1")); !strings.Contains(run.Reason, want) || len(r.calls) > 0 {
			t.Errorf("after %d calls, got %q, want %q", len(r.calls), run.Reason, want)
		}
	}
}

func TestTheJournalGrowsWithTheItemsAndNoFaster(t *testing.T) {
	written := func(items int) int {
		r := newRig(t, rule("", fmt.Sprintf(`steps: [{each: {items: "${{ 1..%d }}", steps: [{do: {}}]}}]`, items)))
		r.send("go", "m")
		r.wantRuns("succeeded")
		return r.Written().Bytes
	}
	if few, many := written(100), written(1000); many > 11*few {
		t.Errorf("100 items wrote %d bytes, and 1,000 wrote %d", few, many)
	}
}

func TestIDsOfChildren(t *testing.T) {
	ordered := []string{"7-1", "7-1.2", "7-1-roll-2", "7-1-roll-2.1", "7-1-roll-2-call_1-1", "7-1-roll-10", "7-1-roll-between_1", "7-2"}
	var ids []engine.RunID
	text, _ := json.Marshal(ordered)
	if err := json.Unmarshal(text, &ids); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(ids); string(again) != string(text) || !slices.IsSortedFunc(ids, engine.RunID.Compare) {
		t.Errorf("got %s, which should be in order", again)
	}
	if child := ids[4]; child.Parent() != ids[2] || child.Top() != ids[0] {
		t.Errorf("%s has the parent %s and the top %s", child, child.Parent(), child.Top())
	}
	for _, bad := range []string{"7-1-", "7-1-roll", "7-1-roll-", "7-1-a b-1", "7-1-*-1", "7-1-roll-1.x"} {
		if _, err := engine.ParseRunID(bad); err == nil {
			t.Errorf("%q was read as an id", bad)
		}
	}
}

func TestARetryFollowsAnEditOfTheItems(t *testing.T) {
	for before, after := range map[string]string{"items: [a, b, c]": "items: [d, b, a]", "tgt: a b c": "tgt: a b d"} {
		version := func(keys string) string {
			return rule("", `steps: [{id: roll, each: {`+keys+`, steps: [{do: {what: "${{ item }}"}}]}}]`)
		}
		t.Run(before, func(t *testing.T) {
			eachWay(t, version(before), func(r *rig) {
				r.breaks("b")
				r.send("go", "m")
				r.reload(version(after))
				r.must(r.retry("1-1"))
				r.mend()
				r.must(r.retry("1-1"))
				r.wantCalls("a@0s", "b@0s", "b@0s", "b@0s", "d@0s")
				r.wantParts("1-1", "roll", "succeeded succeeded skipped succeeded")
			})
		})
	}
}

func TestARetryKnowsItemsOfAnyShapeAgain(t *testing.T) {
	const steps = `steps: [{id: roll, each: {items: ["<é & \u2028>", {z: 1.0, a: [1e3]}, b], steps: [{do: {what: "${{ item == 'b' ? 'b' : 'odd' }}"}}]}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.breaks("b")
		r.send("go", "m")
		r.mend()
		r.must(r.retry("1-1"))
		r.wantCalls("odd@0s", "odd@0s", "b@0s", "b@0s")
	})
}

func TestAnItemIsNotStartedOverUnasked(t *testing.T) {
	version := func(first string) string {
		return rule("", `steps: [{id: roll, each: {items: [a], steps: [`+first+`{id: one, do: {what: one}}, {id: two, do: {what: two}}]}}]`)
	}
	eachWay(t, version(""), func(r *rig) {
		r.breaks("two")
		r.send("go", "m")
		r.mend()
		r.reload(version("{id: new, do: {what: new}}, "))
		r.must(r.retry("1-1"))
		r.wantRuns("failed step roll: a: its steps have changed too much")
		r.must(r.retry("1-1"))
		r.wantCalls("one@0s", "two@0s", "new@0s", "one@0s", "two@0s")
	})
}
