package plan_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/sinks"
)

// lister takes the words of a target for its minions.
type lister struct{}

func (lister) Kind() sinks.Kind {
	return sinks.Kind{Name: ruleset.KindTargets, Keys: []sinks.Key{{Name: "tgt", Type: sinks.String}}}
}

func (lister) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	return sinks.Outcome{Result: verdict.Listing{Minions: strings.Fields(call.Args.String("tgt"))}}, nil
}

// planned returns the printed plan of a rule with these steps, with single spaces for all white space.
func planned(t *testing.T, steps string, options plan.Options) string {
	t.Helper()
	text := "rules: [{name: r, on: go, steps: [" + steps + "]}]\n" +
		`flows: [{name: rest, inputs: {n: {type: number}}, steps: [sleep: "${{ inputs.n }}s"], result: 1}]`
	set, err := ruleset.Parse("rules.yaml", []byte(text), ruleset.Options{Sinks: []sinks.Sink{lister{}}})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	made := plan.Make(t.Context(), set, event.Event{Tag: "go", Data: []byte("{}")}, options)
	display.New(&out).Plan(made)
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestNestedSteps(t *testing.T) {
	const (
		greet = `steps: [approve: {text: "${{ item }}"}]`
		gate  = `between: [approve: {text: "after ${{ wave.items[0] }}"}]`
		rest  = `steps: [call: {flow: rest, with: {n: "${{ item }}"}}]`
	)
	connected := plan.Options{ListsMinions: true}
	held := connected
	held.Silences = []engine.Silence{{Rule: "*", Key: "*", Minion: "a", By: "ann", Until: time.Now().Add(time.Hour)}}
	silenced := plan.Options{Silences: []engine.Silence{{Rule: "r", Key: "*", By: "ann", Until: time.Now().Add(time.Hour)}}}
	frozen := plan.Options{Silences: slices.Clone(silenced.Silences)}
	frozen.Silences[0].Defer = true
	for _, c := range []struct {
		steps   string
		options plan.Options
		want    string
	}{
		{"sleep: 1s", silenced, "the run would be skipped: silenced by ann"},
		{"sleep: 1s", frozen, "the run would wait: deferred by ann"},
		{`each: {tgt: d c b a, batch: [1, 50%], ` + greet + `}`, connected, "wave 1 of 3: a wave 2 of 3: b, c wave 3 of 3: d a: approve_1 (approve) text: a"},
		{`each: {tgt: a b c, ` + greet + `}`, held, "wave 1 of 2: b wave 2 of 2: c skipped a: held by ann"},
		{`each: {tgt: a b, ` + greet + `}`, plan.Options{}, "--connect asks it each item: approve_1 (approve) unresolved"},
		{`each: {tgt: " ", ` + greet + `}`, connected, "error: step each_1: no minion matches"},
		{`each: {items: [a, b], ` + greet + `, ` + gate + `}`, connected, "between waves 1 and 2: approve_1 (approve) text: after a"},
		{`each: {items: "${{ 1..50 }}", batch: 50, ` + rest + `}`, connected, "19, 20, and 30 more 1: call_1 (call)"},
		{`each: {items: [7], ` + rest + `}`, connected, "flow rest: sleep_1 (sleep) duration: 7s"},
		{`each: {items: [1, 2, x], ` + rest + `}`, connected, `error: step each_1: x: step call_1: flow rest: input n: want a number, not "x"`},
		{`parallel: {a: [sleep: 1s], b: [{if: "false", sleep: 2s}]}`, connected, "branch b: sleep_1 skipped: its if is false"},
		{`{id: ask, approve: {}}, call: {flow: rest, with: {n: "${{ steps.ask.by }}"}}`, connected, "flow rest: sleep_1 (sleep) unresolved"},
	} {
		if got := planned(t, c.steps, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.steps, got, c.want)
		}
	}
}
