package engine_test

import (
	"strings"
	"testing"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

const approvedJob = `rules:
  - name: r
    on: go
    description: before
    inputs: {size: {type: text, default: small}}
    steps:
      - do: {what: early}
      - {id: ok, approve: {text: Go}}
      - do: {what: middle}
      - {id: job, do: {what: job}}
      - do: {what: "${{ vars.used }} ${{ inputs.size }}"}
      - call: {flow: outer}
    on_failure:
      - {id: undo, sleep: 0s}
flows:
  - {name: outer, steps: [call: {flow: inner}]}
  - {name: inner, steps: [do: {what: deep}]}
  - {name: other, steps: [do: {what: unrelated}]}
`

func (r *rig) reloadWithVars(text, used, unused string) {
	r.t.Helper()
	opts := ruleset.Options{Sinks: []sinks.Sink{doSink{}}, Vars: map[string]any{"used": used, "unused": unused}}
	set, err := ruleset.Parse("rules.yaml", []byte(text), opts)
	if err != nil {
		r.t.Fatal(err)
	}
	r.SetRules(set)
	r.settle()
}

func TestWhichEditsHaveARetryAskAgain(t *testing.T) {
	for name, edit := range map[string]struct {
		old, new     string
		used, unused string
		asks         bool
	}{
		"nothing":            {},
		"the description":    {old: "before", new: "after"},
		"an earlier step":    {old: "early", new: "earlier"},
		"quotes and comment": {old: "{id: job, do: {what: job}}", new: "id: job  # note\n        do: {what: 'job'}"},
		"another flow":       {old: "unrelated", new: "other"},
		"another var":        {unused: "x"},

		"the failed step":   {old: "what: job", new: "what: everywhere", asks: true},
		"a step between":    {old: "middle", new: "centre", asks: true},
		"a later step":      {old: "call: {flow: outer}", new: "call: {flow: other}", asks: true},
		"a new last step":   {old: "    on_failure:", new: "      - sleep: 0s\n    on_failure:", asks: true},
		"a flow of a flow":  {old: "deep", new: "deeper", asks: true},
		"on_failure":        {old: "undo, sleep: 0s", new: "undo, sleep: 1s", asks: true},
		"an input":          {old: "small", new: "large", asks: true},
		"a var":             {used: "x", asks: true},
		"the approval's if": {old: "{id: ok, ", new: "{id: ok, if: 'true', ", asks: true},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, rule("", "steps: [sleep: 0s]"), func(r *rig) {
				r.reloadWithVars(approvedJob, "", "")
				r.breaks("job")
				r.send("go", "a")
				r.approve("1-1", "Go")
				r.wantCalls("early@0s", "middle@0s", "job@0s")
				r.mend()
				r.reloadWithVars(strings.Replace(approvedJob, edit.old, edit.new, 1), edit.used, edit.unused)
				r.must(r.retry("1-1"))
				if edit.asks {
					r.wantCalls()
					if !r.wantAsking("1-1", "Go").IsRenewed {
						r.t.Error("the question does not say that it is asked again")
					}
					r.approve("1-1", "Go")
				}
				r.wantRuns("succeeded")
				if len(r.calls) != 3 {
					r.t.Errorf("after the retry the calls were %q, want only the last three steps", r.calls)
				}
			})
		})
	}
}

func TestADenialOfARenewalRepeatsNothing(t *testing.T) {
	steps := func(job string) string {
		return rule("", `steps: [{approve: {text: "One `+job+`"}}, {do: {what: a}}, {approve: {text: Two}}, {do: {what: b}}, {do: {what: `+job+`}}], on_failure: [{do: {what: sorry}}]`)
	}
	eachWay(t, steps("fail"), func(r *rig) {
		r.send("go", "a")
		r.approve("1-1", "One fail")
		r.approve("1-1", "Two")
		r.wantCalls("a@0s", "b@0s", "fail@0s", "sorry@0s")
		r.reload(steps("all"))
		r.must(r.retry("1-1"))
		r.deny("1-1", "One all")
		r.wantRuns("failed step approve_1: denied by bob")
		r.wantCalls("sorry@0s")

		r.must(r.retry("1-1"))
		r.approve("1-1", "One all")
		r.deny("1-1", "Two")
		r.wantCalls("sorry@0s")
		r.must(r.retry("1-1"))
		r.approve("1-1", "Two")
		r.wantCalls("all@0s")
		r.wantRuns("succeeded")
	})
}

func TestASkippedApprovalIsWeighedAgain(t *testing.T) {
	steps := func(condition, job string) string {
		return rule("", `steps: [{approve: {text: Go}, if: "`+condition+`"}, {do: {what: `+job+`}}]`)
	}
	eachWay(t, steps("false", "fail"), func(r *rig) {
		r.send("go", "a")
		r.reload(steps("true", "all"))
		r.must(r.retry("1-1"))
		r.wantCalls("fail@0s")
		r.wantAsking("1-1", "Go")
	})
}

func TestAParentsApprovalCoversItsChildren(t *testing.T) {
	steps := func(items string) string {
		return rule("", `steps: [{approve: {text: Go}}, {id: roll, each: {items: `+items+`, steps: [do: {what: "${{ item }}"}]}}]`)
	}
	eachWay(t, steps("[x, fail]"), func(r *rig) {
		r.send("go", "a")
		r.approve("1-1", "Go")
		r.wantCalls("x@0s", "fail@0s")
		r.reload(steps("[x, y, z]"))
		r.must(r.retry("1-1"))
		r.deny("1-1", "Go")
		r.must(r.retry("1-1"))
		r.wantCalls()
		r.approve("1-1", "Go")
		r.wantCalls("y@0s", "z@0s")
	})
}

func askingFlow(steps string) string {
	return rule("", "steps: ["+steps+"]") + `flows:
  - name: gated
    inputs: {host: {type: text}}
    steps: [{do: {what: prepare}}, {id: ok, approve: {text: "${{ inputs.host }}"}}, {do: {what: "${{ inputs.host }}"}}]
    result: ${{ steps.ok.by }}
`
}

func TestAChildAsksAgainForOtherInputs(t *testing.T) {
	calling := func(host string) string {
		return askingFlow(`{id: c, call: {flow: gated, with: {host: ` + host + `}}}`)
	}
	eachWay(t, calling("fail"), func(r *rig) {
		r.send("go", "a")
		r.approve("1-1-c-1", "fail")
		r.must(r.retry("1-1"))
		r.wantCalls("prepare@0s", "fail@0s", "fail@0s")
		r.reload(calling("all"))
		r.must(r.retry("1-1"))
		r.must(r.Act(audit.Cancel, id("1-1-c-1"), "bob"))
		r.must(r.retry("1-1"))
		r.wantCalls()
		r.approve("1-1-c-1", "all")
		r.wantCalls("all@0s")
		r.wantRuns("succeeded")
	})
}

func TestAnApprovalInsideACallCoversWhatFollowsTheCall(t *testing.T) {
	steps := func(job string) string {
		return askingFlow(`{id: c, call: {flow: gated, with: {host: web}}}, {do: {what: middle}}, {do: {what: "` + job + `"}}`)
	}
	eachWay(t, steps("fail"), func(r *rig) {
		r.send("go", "a")
		r.approve("1-1-c-1", "web")
		r.wantCalls("prepare@0s", "web@0s", "middle@0s", "fail@0s")
		r.reload(steps("all ${{ steps.c }}"))
		r.must(r.retry("1-1"))
		r.deny("1-1-c-1", "web")
		r.wantRuns("failed step c: flow gated: step ok: denied by bob")
		r.must(r.retry("1-1"))
		r.wantCalls()
		r.must(r.Act(audit.Approve, id("1-1"), "cy"))
		r.wantCalls("all cy@0s")
		r.wantRuns("succeeded")
		r.wantHistory("1-1-c-1", "approve ann", "deny bob: no way", "approve cy")
	})
}

func TestABranchThatHadSucceededAsksAgain(t *testing.T) {
	steps := func(job string) string {
		return rule("", `steps: [{id: p, parallel: {ask: [{approve: {text: Go}}, {do: {what: asked}}], work: [do: {what: work}]}}, {do: {what: `+job+`}}]`)
	}
	eachWay(t, steps("one"), func(r *rig) {
		r.breaks("work")
		r.send("go", "a")
		r.approve("1-1-p-ask", "Go")
		r.wantCalls("work@0s", "asked@0s")
		r.mend()
		r.reload(steps("all"))
		r.must(r.retry("1-1"))
		r.wantCalls("work@0s")
		r.approve("1-1-p-ask", "Go")
		r.wantCalls("all@0s")
	})
}

func TestApprovalsInsideAFinishedEachCannotBeRenewed(t *testing.T) {
	steps := func(job string) string {
		return rule("", `steps: [{id: roll, each: {items: [x], steps: [approve: {text: Go}]}}, {do: {what: `+job+`}}]`)
	}
	eachWay(t, steps("one"), func(r *rig) {
		r.breaks("one")
		r.send("go", "a")
		r.approve("1-1-roll-1", "Go")
		r.mend()
		r.reload(steps("all"))
		r.refused(r.retry("1-1"), "undo the edit, or start the rule anew")
		r.wantHistory("1-1")
		r.reload(steps("one"))
		r.must(r.retry("1-1"))
		r.wantCalls("one@0s", "one@0s")
	})
}
