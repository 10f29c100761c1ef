package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/rules"
)

// withFlow puts a step at line 5, and after it a flow that takes a host and a count.
func withFlow(step string) string {
	return withStep(step) + `flows:
  - name: patch
    inputs: {host: {type: minion}, count: {type: number, default: 1}}
    steps: [sleep: 1s]
`
}

// chain has a rule call the first of so many flows, each of which calls the next.
func chain(flows int) string {
	text := withStep("call: {flow: f1}") + "flows:\n"
	for i := 1; i < flows; i++ {
		text += fmt.Sprintf("  - {name: f%d, steps: [call: {flow: f%d}]}\n", i, i+1)
	}
	return text + fmt.Sprintf("  - {name: f%d, steps: [sleep: 1s]}\n", flows)
}

func TestMistakesInFlowsAndRollouts(t *testing.T) {
	const sleep = "steps: [sleep: 1s]"
	for _, test := range []struct{ text, want string }{
		{withFlow("call: {flow: pach}"), `r.yaml:5:22: unknown flow "pach": did you mean "patch"?`},
		{withFlow("call: {flow: patch}"), `r.yaml:5:15: flow patch needs the input "host"`},
		{withFlow("call: {flow: patch, with: {host: a, cuont: 1}}"), `r.yaml:5:45: flow patch has no input "cuont": did you mean "count"?`},
		{withFlow("call: {flow: patch, with: {host: a, count: many}}"), `r.yaml:5:52: input count: want a number, not "many"`},
		{withFlow("call: {flow: patch, with: {host: [a, b]}}"), `input host: want a minion's id, not a list`},
		{withFlow(`call: {flow: "${{ tag }}"}`), `a flow's name cannot be filled in`},
		{withFlow(`call: {flow: patch, with: {host: "${{ secret('api') }}"}}`), `secret`},
		{"flows: [{name: a, steps: [call: {flow: a}]}]", `r.yaml:1:40: flow a calls itself: a → a`},
		{"flows:\n- {name: a, steps: [call: {flow: b}]}\n- {name: b, steps: [parallel: {x: [call: {flow: a}]}]}", `r.yaml:3:49: flow a calls itself: a → b → a`},
		{"flows:\n- {name: a, " + sleep + "}\n- {name: a, " + sleep + "}", `r.yaml:3:3: a flow named "a" is already at r.yaml:2`},
		{`flows: [{name: a, steps: [fail: "${{ minion }}"]}]`, `unknown name "minion"`},
		{`flows: [{name: a, steps: [fail: "${{ inputs.x }}"]}]`, `"x"`},
		{"flows: [{name: a, inputs: {x: {type: txt}}, " + sleep + "}]", `did you mean "text"?`},
		{"flows: [{name: a, inputs: {x: {type: text, choices: [a], default: b}}, " + sleep + "}]", `input x: "b" is not among the choices`},
		{"flows: [{name: a, inputs: {x: {type: text, pattern: '('}}, " + sleep + "}]", `missing closing )`},
		{chain(9), `stand 9 deep here, past the limit of 8`},
		{withStep("each: {" + sleep + "}"), `an each needs "items", or "tgt"`},
		{withStep("each: {items: [a], batch: 0, " + sleep + "}"), `batch`},
		{withStep("each: {items: [a], max_failures: lots, " + sleep + "}"), `max_failures`},
		{withStep("each: {items: [a], as: data, " + sleep + "}"), `expressions know "data" already`},
		{withStep("parallel: [sleep: 1s]"), `want a mapping of names to lists of steps`},
		{withStep("parallel: {a: [sleep: 1s], timeout: 1m}"), `"timeout" belongs to the step`},
		{withRuleKey("inputs: {x: {type: text}}"), `default`},
		{withRuleKey("window: {cron: '0 2 * * 6'}"), `key "for" is missing`},
		{withRuleKey("window: {cron: '@every 1h', for: 1m}"), `a window opens at set times`},
	} {
		_, err := rules.Parse("r.yaml", []byte(test.text), options)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\n got %v\nwant only %s", test.text, err, test.want)
		}
	}
}

func TestNestingUpToTheLimit(t *testing.T) {
	if _, err := rules.Parse("r.yaml", []byte(chain(8)), options); err != nil {
		t.Error(err)
	}
}
