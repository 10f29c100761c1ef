package reactor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/sinks"
)

const childRules = `
rules:
  - name: roll
    on: roll
    steps:
      - id: roll
        each:
          items: ${{ 1..int(data.text) }}
          batch: 100
          steps:
            - say: {text: "${{ item }}", fragile: "${{ item == 150 }}"}
  - name: hire
    on: hire
    steps:
      - parallel:
          one: [job: {}]
  - {name: hired, on: hired, steps: [sleep: 0s]}
  - {name: deep, on: deep, steps: [call: {flow: outer}]}
flows:
  - {name: outer, steps: [call: {flow: inner}]}
  - {name: inner, steps: [each: {items: [a, b, c], batch: 2, steps: [sleep: 1h]}]}
`

// A hirer is a sink that begins a job.
type hirer struct{}

func (hirer) Kind() sinks.Kind { return sinks.Kind{Name: "job"} }

func (hirer) Do(context.Context, sinks.Call) (sinks.Outcome, error) {
	return sinks.Outcome{Jobs: []string{"j1"}}, nil
}

func countdown(from, to int) (ids []string) {
	for item := from; item >= to; item-- {
		ids = append(ids, fmt.Sprint("-roll-", item))
	}
	return ids
}

func (r *rig) wantChildren(q Query, ranges ...[]string) {
	r.t.Helper()
	want := slices.Concat(ranges...)
	var got []string
	for _, run := range r.list(q) {
		got = append(got, strings.TrimPrefix(run.ID, run.Parent))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%+v:\n got %v\nwant %v", q, got, want)
	}
}

func TestChildrenAreListedAsTheyStandNow(t *testing.T) {
	r := newRigWith(t, bus.Options{}, childRules, hirer{})
	id := r.reach("failed", "roll", "250")
	r.filed()
	r.wantChildren(Query{Parent: id}, countdown(200, 1))
	r.wantChildren(Query{Parent: id, Status: "failed"}, countdown(150, 150))
	if tops := r.list(Query{}); len(tops) != 1 || tops[0].Steps[0].Progress.Counts["skipped"] != 50 || tops[0].Steps[0].Progress.Parts != nil {
		t.Errorf("a list should have the rollout alone, with counts and no parts: %+v", tops)
	}

	r.mended.Store(true)
	must(t, r.Retry(t.Context(), id, "ada"))
	r.eventually("the retry is over", func() bool { return r.show(id).Status == "succeeded" })
	r.filed()
	r.restart()
	r.wantChildren(Query{Parent: id, Status: "succeeded"}, countdown(250, 201), countdown(150, 150), countdown(200, 151), countdown(149, 1))
	if failed := r.list(Query{Parent: id, Status: "failed"}); len(failed) > 0 {
		t.Errorf("the record of an earlier try is listed: %+v", failed)
	}
}

func TestARunHasCausedWhatItsChildrenHave(t *testing.T) {
	r := newRigWith(t, bus.Options{}, childRules, hirer{})
	id := r.reach("succeeded", "hire", "")
	for _, job := range []string{"j1", "another"} {
		e := r.event("hired", "")
		e.Jobs = []string{job}
		must(t, r.bus.Publish(t.Context(), e))
		_, err := r.Wait(t.Context(), e.ID)
		must(t, err)
	}
	r.filed()
	if caused := r.show(id).Caused; len(caused) != 1 || caused[0].Cause.Run != id+"-parallel_1-one" {
		t.Errorf("got %+v", caused)
	}
}

func TestABriefRunLeadsToTheRolloutInItsFlow(t *testing.T) {
	r := newRigWith(t, bus.Options{}, childRules, hirer{})
	id := r.reach("waiting", "deep", "")
	r.eventually("two calls lead to a wave of two", func() bool {
		run, err := r.Brief(t.Context(), id)
		must(t, err)
		for steps := run.Steps; len(steps) > 0 && steps[0].Progress != nil; {
			p := steps[0].Progress
			if len(p.Parts) == 0 {
				return p.Counts["running"] == 2 && p.Counts["queued"] == 1
			}
			steps = p.Parts[0].Steps
		}
		return false
	})
}
