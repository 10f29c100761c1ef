package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
)

func (r *rig) count(status engine.Status) int {
	return len(slices.DeleteFunc(r.Runs(), func(run *engine.Run) bool { return run.Status != status }))
}

func TestMaxDepth(t *testing.T) {
	for _, depth := range []int{1, 3, 50} {
		eachWay(t, rule(fmt.Sprintf("max_depth: %d, ", depth), "steps: [{emit: {tag: go}}]"), func(r *rig) {
			r.send("go", "a")
			r.wantRuns(append(slices.Repeat([]string{"succeeded"}, depth), "skipped loop")...)
			r.wantEvents("natron/rule/r/loop", 1)
		})
	}
}

func TestRulesThatAreNotInALongChainHearOfItsEnd(t *testing.T) {
	const text = `
- {name: stage, on: go, max_depth: 50, if: data.n <= 12, steps: [{emit: {tag: go, data: {n: "${{ data.n + 1 }}"}}}]}
- {name: last, on: go, if: data.n > 12, steps: [{do: {what: fail}}]}
- {name: report, on: natron/run/*/failed, steps: [{do: {what: "${{ data.rule }}"}}]}
`
	eachWay(t, text, func(r *rig) {
		r.send("go", "a")
		r.wantCalls("fail@0s", "last@0s")
	})
}

func TestLoopOfTwoRules(t *testing.T) {
	eachWay(t, rule("", "steps: [{emit: {tag: back}}]")+"- {name: s, on: back, steps: [{sleep: 1s}, {emit: {tag: go}}]}", func(r *rig) {
		r.send("go", "a")
		for range engine.MaxDepth {
			r.pass(time.Second)
		}
		r.wantRuns(append(slices.Repeat([]string{"succeeded"}, engine.MaxDepth), "skipped loop")...)
	})
}

func TestWideningLoop(t *testing.T) {
	eachWay(t, rule("max_depth: 100, ", "steps: [{sleep: 1s}, {emit: {tag: go}}, {emit: {tag: go}}]"), func(r *rig) {
		r.send("go", "a")
		for range 40 {
			r.pass(time.Second)
		}
		if got := r.count(engine.Succeeded); got > 16 || r.Engine.Stats().Queued > 0 {
			r.t.Fatalf("%d runs acted, and %+v are left", got, r.Engine.Stats())
		}
		r.wantEvents("natron/rule/r/loop", 1)
	})
}

func TestLoopThatWidensByAFleet(t *testing.T) {
	r := newRig(t, rule(`for_each: "data.n == 1 ? [0] : 1..60", `, `steps: [{emit: {tag: go, data: {n: 2}}}]`))
	r.send("go", "a")
	if got := r.count(engine.Succeeded); got > 1+60+1000+1 {
		t.Fatalf("%d runs acted", got)
	}
	r.wantEvents("natron/rule/r/loop", 1)
}

func TestWideChainsThatAreNoLoops(t *testing.T) {
	const next = `{emit: {tag: go, data: {n: "${{ data.n + 1 }}"}}}`
	var pipeline strings.Builder
	for i := range 6 {
		fmt.Fprintf(&pipeline, `- {name: s%d, on: go, if: data.n == %d, for_each: "[1, 2]", steps: [%s]}`+"\n", i, i+1, next)
	}
	for name, c := range map[string]struct {
		text string
		runs int
	}{
		"different rules fan out": {pipeline.String(), 2 + 4 + 8 + 16 + 32 + 64},
		"one rule fans out once":  {rule(`max_depth: 20, if: data.n <= 12, for_each: "data.n == 2 ? 1..200 : [0]", `, "steps: ["+next+"]"), 1 + 11*200},
		"each stage has a side branch": {
			rule(`max_depth: 20, if: data.n <= 12, for_each: "[0, 100]", `, `steps: [{emit: {tag: go, data: {n: "${{ data.n + 1 + item }}"}}}]`), 24,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.text)
			r.send("go", "a")
			r.wantRuns(slices.Repeat([]string{"succeeded"}, c.runs)...)
		})
	}
}
