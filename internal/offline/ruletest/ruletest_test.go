package ruletest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/http"
)

const ruleFile = `
rules:
  - name: poll
    on: go
    if: minion != "nobody"
    steps:
      - id: get
        http: {url: "http://x.test/${{ minion }}", method: POST, json: {n: 1, list: [a, {b: 2, c: 3}]}}
        retry: {attempts: 2, backoff: 1m}
        timeout: 10m
      - {id: never, if: "false", sleep: 1s}
  - name: ask
    on: ask
    steps:
      - {id: get, http: {url: "http://x.test/"}}
      - approve: {text: "${{ steps.get.body }}"}
  - name: hooked
    on: [webhook*, natron, ci/*]
    steps: [{sleep: 1s}]
  - name: roll
    inputs: {hosts: {type: list}}
    steps:
      - id: roll
        each:
          items: ${{ inputs.hosts }}
          batch: [1, 2]
          steps: [call: {flow: drain, with: {host: "${{ item }}"}}]
          between: [{id: health, http: {url: "http://x.test/"}}]
  - name: both
    on: both
    steps: [parallel: {a: [approve: {}], b: [approve: {}]}]
flows:
  - name: drain
    inputs: {host: {type: minion}}
    steps: [{id: get, http: {url: "http://x.test/${{ inputs.host }}"}}]
    result: ${{ steps.get.status }}
`

// outcome gives the mistakes in a file of tests, or else their failures and notes.
func outcome(t *testing.T, text string) string {
	t.Helper()
	options := ruleset.Options{Sinks: []sinks.Sink{http.New()}, Reserved: []string{"ci/hook"}}
	set, err := ruleset.Parse("rules.yaml", []byte(ruleFile), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a_test.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	tests, problems := ruletest.Read([]string{"a_test.yaml"}, set)
	if err := problems.Err(); err != nil {
		return err.Error()
	}
	var lines []string
	for _, test := range tests {
		result := test.Run(nil)
		for _, f := range result.Failures {
			lines = append(lines, fmt.Sprintf("%s: %s: want %s, got %s", f.At, f.What, f.Want, f.Got))
		}
		if lines = append(lines, result.Notes...); result.Passed {
			lines = append(lines, "passed")
		}
	}
	return strings.Join(lines, "\n")
}

func TestOutcomes(t *testing.T) {
	const (
		send   = "{tag: go, data: {id: a}}"
		passes = "passed"
	)
	step := func(text string) string { return "[{rule: poll, steps: [" + text + "]}]" }
	for _, c := range []struct{ results, events, runs, want string }{
		{"", send, "[{rule: poll, key: a, steps: [get]}]", passes},
		{"", send, step("{with: {json: {list: [a, {b: 2}], absent: null}}, contains: {url: x.test}}"), passes},
		{"get: [{error: busy}, {result: 1}]", send + ", {advance: 1m}", step("{attempts: 2}"), passes},
		{"get: [{unreachable: down}, {}]", send + ", {advance: 1s}", step("{attempts: 1}"), passes},
		{"get: {}, poll/get: {error: busy}", send + ", {advance: 1m}", "[{rule: poll, status: failed, reason: busy}]", passes},
		{"get: {takes: 5m}", "{tag: go, data: {id: a}, times: 3}, {advance: 9m}", "[{rule: poll}, {rule: poll, status: waiting}, {rule: poll, status: queued}]", passes},
		{"get: {takes: 11m}", send + ", {advance: 1h}", "[{rule: poll, status: failed, reason: timed out after 10m}]", passes},
		{"", "{tag: ask}, {deny: bob}", "[{rule: ask, status: failed, reason: denied by bob}]", passes},

		{"", send, "[]", "a_test.yaml:5:9: runs: want none, got poll [a] succeeded"},
		{"", send, "[{rule: poll, key: b}]", `5:28: run 1 (poll), key: want "b", got "a"`},
		{"", send, step("get, never"), "steps: want get, never, got get (http)"},
		{"", send, step("{with: {url: x.test}}"), `with.url: want "x.test", got "http://x.test/a"`},
		{"", send, step("{contains: {url: y.test}}"), `contains.url: want "y.test"`},
		{"", send, step(`{with: {json: {n: "1"}}}`), `with.json.n: want "1", got 1`},
		{"", send, step("{with: {json: {}}}"), "with.json: want {}, got {"},
		{"", send, step("{with: {json: {list: [a]}}}"), `with.json.list: want ["a"], got ["a",{`},
		{"", send, step("{with: {json: {list: [a, {b: 3}]}}}"), "with.json.list[1].b: want 3, got 2"},
		{"", send, step("{with: {uri: x}}"), `with.uri: want "x", got no such key`},
		{"", send, step("{attempts: 2, status: failed}"), "attempts: want 2, got 1"},
		{"get: {error: busy}", send, "[{rule: poll}]", "want succeeded, got waiting\na run of poll is still waiting: time passes only with advance"},
		{"", "{tag: og}", "[{rule: poll}]", "no rule listens to og"},
		{"", "{tag: go, data: {id: nobody}}", "[{rule: poll}]", `poll does not match go: if: minion != "nobody" is false`},
		{"", "{tag: ask}", "[{rule: ask}]", "step get of ask has nothing under results"},
		{"", send + ", {approve: ann}", "[{rule: poll}]", "want a run that waits at an approve step"},

		{"got: {}", send, "[]", `a_test.yaml:3:13: no step that takes a result has the id "got"`},
		{"get: {status: 200}", send, "[]", `unknown key "status"`},
		{"get: {unreachable: x, result: 1}", send, "[]", "stands alone"},
		{"", "{tag: go, advance: 1m}", "[]", "4:12: want exactly one of"},
		{"", "{advance: 1m, times: 2}", "[]", "go only with tag and file"},
		{"", "{advance: 5}", "[]", "a_test.yaml:4:22:"},
		{"", "{tag: go, data: [1]}", "[]", "want a mapping"},
		{"", "{tag: go, times: 99999}", "[]", "past the limit"},
		{"", "{file: absent.jsonl}", "[]", "4:19: open absent.jsonl"},
		{"", "go", "[]", "want a mapping"},
		{"", send, "[{rule: pol}]", `no rule is named "pol"`},
		{"", send, "[{rule: poll, status: ok}]", `unknown value "ok"`},
		{"", send, "[{key: a}]", `key "rule" is missing`},
		{"", send, step("{with: {mode: 0644}}"), "leading zero"},
	} {
		text := fmt.Sprintf("tests:\n- name: t\n  results: {%s}\n  events: [%s]\n  runs: %s\n", c.results, c.events, c.runs)
		got := outcome(t, text)
		if !strings.Contains(got, c.want) || c.want != passes && strings.HasSuffix(got, passes) {
			t.Errorf("%sgot %s\nwant %s", text, got, c.want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const one = "# a comment\nx-go: &go {tag: go, data: {id: a}}\ntests:\n\n- name: t\n  events: [*go]\n  runs: [{rule: poll}]\n"
	if got := outcome(t, "\ufeff"+strings.ReplaceAll(one+"---\n"+one, "\n", "\r\n")); got != "passed\npassed" {
		t.Errorf("got %s, want two that pass", got)
	}
}

func TestATestMustExpectSomething(t *testing.T) {
	if got := outcome(t, "tests: [{name: t, events: []}]"); !strings.Contains(got, `key "runs" is missing`) {
		t.Errorf("got %s", got)
	}
}

func TestReservedTagsMatchAsInProduction(t *testing.T) {
	const barred = "the tag is reserved"
	for event, want := range map[string]string{
		"{source: salt, tag: webhook/git/push}": barred,
		"{source: salt, tag: webhook}":          barred,
		"{source: nats, tag: natron}":           barred,
		"{source: salt, tag: ci/hook/push}":     barred,
		"{source: salt, tag: ci/hooked}":        "passed",
		"{source: webhook, tag: ci/hook/push}":  "passed",
		"{tag: ci/hook/push}":                   "passed",
	} {
		got := outcome(t, "tests: [{name: t, events: ["+event+", {advance: 1s}], runs: [{rule: hooked}]}]")
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", event, got, want)
		}
	}
}

func TestFlowsAndRollouts(t *testing.T) {
	const (
		roll   = "{run: roll, inputs: {hosts: [a, b, c, d]}}"
		call   = "{call: drain, inputs: {host: a}}"
		bFails = "drain/get: [{for: b, error: busy}, {for: b}]"
	)
	rolled := func(status, keys string) string {
		return "[{rule: roll, status: " + status + ", steps: [{" + keys + "}]}]"
	}
	for _, c := range []struct{ results, events, runs, want string }{
		{"get: {result: {status: 200}}", call, "[{flow: drain, result: 200, steps: [with: {url: 'http://x.test/a'}]}]", "passed"},
		{"", roll, rolled("succeeded", "parts: [{item: a, wave: 1}, {wave: 2}, {wave: 2}, {wave: 3}], between: [{}, {steps: [health]}]"), "passed"},
		{bFails, roll, rolled("failed", "parts: [{}, {status: failed, reason: busy}, {}, {status: skipped, reason: not started}]"), "passed"},
		{bFails, roll + ", {retry: roll}", rolled("succeeded", "parts: [{wave: 1}, {wave: 3}, {wave: 2}, {wave: 4}]"), "passed"},
		{"", "{silence: {minion: c, for: 1h}}, " + roll, rolled("succeeded", "parts: [{}, {}, {status: skipped, reason: held}, {}]"), "passed"},
		{"", "{silence: {defer: true, for: 1h}}, " + roll, "[{rule: roll, status: queued, reason: deferred}]", "passed"},
		{"", "{tag: both}, {approve: ann}, {deny: bob}", "[{rule: both, status: failed, reason: 'branch b: step approve_1: denied'}]", "passed"},

		{"get: {result: {status: 200}}", call, "[{flow: drain, result: 201}]", "run 1 (flow drain), result: want 201, got 200"},
		{"", roll, rolled("succeeded", "parts: [{}]"), "parts: want 1 of them, got a succeeded\nb succeeded"},
		{"", roll, rolled("succeeded", "parts: [{item: b}, {}, {}, {}]"), `parts, a, item: want "b", got "a"`},
		{"", roll, rolled("succeeded", "parts: [{}, {wave: 1}, {}, {}]"), "parts, b, wave: want 1, got 2"},
		{"", roll, rolled("succeeded", "parts: [{steps: [parts: [steps: [put]]]}, {}, {}, {}]"), "flow drain, steps: want put, got get (http)"},
		{"get: {for: e, error: busy}", roll, "[{rule: roll}]", "want a call of get for e, got none"},
		{"", "{run: roll, inputs: {hosts: ''}}", "[]", "input hosts: it is empty"},
		{"", "{retry: roll}", "[]", "want a failed run of roll, got none"},

		{"", "{run: roll}", "[]", "a_test.yaml:4:12: input hosts is missing"},
		{"", "{call: drian}", "[]", `no flow is named "drian": did you mean "drain"?`},
		{"", "{tag: go, inputs: {}}", "[]", "inputs can go only with run and call"},
		{"", roll, "[{rule: roll, result: 1}]", "only a flow has a result"},
	} {
		text := fmt.Sprintf("tests:\n- name: t\n  results: {%s}\n  events: [%s]\n  runs: %s\n", c.results, c.events, c.runs)
		got := outcome(t, text)
		if !strings.Contains(got, c.want) || c.want != "passed" && strings.HasSuffix(got, "passed") {
			t.Errorf("%sgot %s\nwant %s", text, got, c.want)
		}
	}
}
