package rules_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

// probe is a kind of step whose text shows which parts were filled in.
type probe struct {
	name  string
	shown bool
}

func (p probe) Kind() sinks.Kind {
	return sinks.Kind{
		Name: p.name, Shown: p.shown, Result: []string{"x", "code"},
		Keys: []sinks.Key{
			{Name: "v"}, {Name: "text", Type: sinks.String}, {Name: "marked", Type: sinks.String}, {Name: "n", Type: sinks.Int},
			{Name: "flag", Type: sinks.Bool}, {Name: "after", Type: sinks.Duration}, {Name: "list", Type: sinks.List},
			{Name: "mode", Type: sinks.String, OneOf: []string{"glob", "list"}}, {Name: "update", Type: sinks.StepID},
		},
		Prepare: func(args sinks.Args) (sinks.Args, error) {
			if text, ok := args["marked"].(sinks.Text); ok {
				args["marked"] = text.Escape(func(s string) string { return "«" + s + "»" })
			}
			return args, nil
		},
	}
}

func (probe) Do(context.Context, sinks.Call) (sinks.Outcome, error) {
	return sinks.Outcome{}, errors.New("rules never call a sink")
}

var options = rules.Options{
	Sinks:   []sinks.Sink{probe{name: "probe"}, probe{name: "post", shown: true}},
	Vars:    map[string]any{"site": "ams*", "owners": map[string]any{"web1": "ann"}},
	Secrets: map[string]string{"api": "s3cr3t"},
}

func parse(t testing.TB, text string) *rules.Set {
	t.Helper()
	set, err := rules.Parse("r.yaml", []byte(text), options)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return set
}

func event(t testing.TB, source bus.Source, tag, data string) *rules.Event {
	t.Helper()
	e, err := bus.NewEvent(source, tag, []byte(data))
	if err != nil {
		t.Fatal(err)
	}
	e.Time = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	return rules.NewEvent(e)
}

const sample = `{"id": "web1", "n": 3, "f": 93.0, "nil": null, "l": ["b", "a"], "m": {"z": 1, "a": 2, "7": "seven"}, "password": "hunter2"}`

// fill returns the last step of a rule as JSON, or its error.
func fill(t testing.TB, rule *rules.Rule, e *rules.Event) string {
	t.Helper()
	args, err := rule.Steps[len(rule.Steps)-1].Fill(&rules.Scope{
		Rule: rule, Triggers: []rules.Trigger{{Event: e}}, Now: e.Time, Run: sinks.Run{ID: "1-1", URL: "http://n/runs/1-1"},
		Result: func(string) (any, error) { return nil, rules.ErrUnresolved },
	})
	if err != nil && !errors.Is(err, rules.ErrUnresolved) {
		return "error: " + err.Error()
	}
	text, err := value.Encode(map[string]any(args))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func stepRule(t testing.TB, step string) *rules.Rule {
	t.Helper()
	return parse(t, "rules:\n- name: r\n  on: '*'\n  steps:\n  - {id: first, probe: {}}\n  - "+strings.ReplaceAll(step, "\n", "\n    ")).Rules()[0]
}

func TestFill(t *testing.T) {
	for step, want := range map[string]string{
		`v: ${{ data.n }}`:                          `{"v":3}`,
		`v: ${{ data.f }}`:                          `{"v":93.0}`,
		`v: ${{ data.l }}`:                          `{"v":["b","a"]}`,
		`v: n=${{ data.n }} ${{ data.l }}`:          `{"v":"n=3 [\"b\",\"a\"]"}`,
		`v: ${{ parts[1] }}${{ parts[-1] }}`:        `{"v":"bc"}`,
		`v: ${{ split(tag, "/")[0] }}`:              `{"v":"a"}`,
		`v: ${{ data.m[7] }}`:                       `{"v":"seven"}`,
		`v: ${{ [keys(data.m), values(data.m)] }}`:  `{"v":[["7","a","z"],["seven",2,1]]}`,
		`v: ${{ data.no.deeper[3] ?? "x" }}`:        `{"v":"x"}`,
		`v: ${{ data.l[9] ?? data.no[1:] ?? "x" }}`: `{"v":"x"}`,
		`v: ${{ data?.no?.x ?? data.l[:1] }}`:       `{"v":["b"]}`,
		`v: ${{ data.no ?? omit }}`:                 `{}`,
		`v: ${{ data.no ?? null }}`:                 `{"v":null}`,
		`v: a${{ data.no ?? omit }}b`:               `{"v":"ab"}`,
		`v: ["${{ data.no ?? omit }}", 1]`:          `{"v":[1]}`,
		`v: '${{ {a: {b: data.no ?? omit}} }}'`:     `{"v":{"a":{}}}`,
		`v: ${{ "}}" + "${{" }}`:                    `{"v":"}}${{"}`,
		`v: ${{ now() }}`:                           `{"v":"2026-03-01T09:00:00Z"}`,
		`v: ${{ now().Hour() }}`:                    `{"v":9}`,
		`v: ${{ glob(minion, "web*") }}`:            `{"v":true}`,
		`v: ${{ let x = data.n; x * 2 }}`:           `{"v":6}`,
		`v: '${{ map(data.l, upper(#)) }}'`:         `{"v":["B","A"]}`,
		`v: ${{ event.source }}`:                    `{"v":"api"}`,
		`v: ${{ events[0].data.n }}`:                `{"v":3}`,
		`v: [2026-03-01, "007", 0x10, ~]`:           `{"v":["2026-03-01","007",16,null]}`,
		`text: 1.10`:                                `{"text":"1.10"}`,
		`text: ${{ data.n }}`:                       `{"text":"3"}`,
		`text: ${{ data.l }}`:                       `{"text":"[\"b\",\"a\"]"}`,
		`flag: yes`:                                 `{"flag":true}`,
		`n: ${{ "4" }}`:                             `{"n":4}`,
		`after: ${{ data.n }}m`:                     `{"after":"3m"}`,
		`text: a ${{ steps.first.x }} ${{ tag }}`:   `{"text":"a ${{ steps.first.x }} a/b/c"}`,

		`marked: a ${{ minion }} ${{ raw(minion) }}`:                  `{"marked":"a «web1» web1"}`,
		`marked: ${{ vars.site }} ${{ vars.owners[minion] }}`:         `{"marked":"ams* «ann»"}`,
		`marked: ${{ run.url }} ${{ secret("api") }}`:                 `{"marked":"http://n/runs/1-1 «s3cr3t»"}`,
		`marked: ${{ raw((data.n + 1) * 2 > 7 ? "a\"" + "b" :"c") }}`: `{"marked":"a\"b"}`,

		`v: {a: "${{ data.no }}"}`:                        `error: v: a: ${{ data.no }} is nil: give a default with ?? "text", or leave the key out with ?? omit`,
		`v: x ${{ data.nil }}`:                            `error: v: ${{ data.nil }} is nil: give a default with ?? "text", or leave the key out with ?? omit`,
		`n: ${{ minion }}`:                                `error: n: want a whole number, not "web1"`,
		`list: ${{ data.m }}`:                             `error: list: want a list, not a mapping`,
		`mode: ${{ "glb" }}`:                              `error: mode: unknown value "glb": did you mean "glob"?`,
		`v: '${{ reduce(1..40, #acc + #acc, minion) }}'`:  `error: v: reduce(1..40, #acc + #acc, minion): it builds more than the limit of 1000000 items or characters`,
		`v: ${{ let r = 1..2000; all(r, all(r, true)) }}`: `error: v: let r = 1..2000; all(r, all(r, true)): it takes more than the limit of 1000000 steps`,
	} {
		if got := fill(t, stepRule(t, "probe:\n  "+step), event(t, bus.SourceAPI, "a/b/c", sample)); got != want {
			t.Errorf("%s\n got %s\nwant %s", step, got, want)
		}
	}
}

func TestStepsThatPeopleReadAreMasked(t *testing.T) {
	e := event(t, bus.SourceAPI, "a", sample)
	for _, expression := range []string{"data", "data.password", "toJSON(payload)", "raw(event)", "events", "values(data)"} {
		if got := fill(t, stepRule(t, "post: {text: '${{ "+expression+" }}'}"), e); strings.Contains(got, "hunter2") || !strings.Contains(got, "****") {
			t.Errorf("%s gave %s", expression, got)
		}
	}
	if got := fill(t, stepRule(t, "probe: {v: '${{ data.password }}'}"), e); got != `{"v":"hunter2"}` {
		t.Errorf("other steps must get the real value, got %s", got)
	}
}

func TestWaitPatternsAreEscaped(t *testing.T) {
	got := fill(t, stepRule(t, `wait: {on: ["salt/minion/${{ minion }}/*"]}`), event(t, bus.SourceAPI, "a", `{"id": "*"}`))
	if want := `{"on":["salt/minion/[*]/*"]}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestPayloadAndMinion(t *testing.T) {
	rule := stepRule(t, "probe: {v: '${{ [minion, payload] }}'}")
	for _, c := range []struct {
		source          bus.Source
		tag, data, want string
	}{
		{bus.SourceSalt, "x", `{"id":"m","cmd":"_minion_event","data":{"a":1,"__pub_jid":"1"}}`, `["m",{"a":1}]`},
		{bus.SourceSalt, "x", `{"id":"m","cmd":"_minion_event","data":"started"}`, `["m","started"]`},
		{bus.SourceSalt, "salt/beacon/m/status/", `{"id":"m","data":{"a":1}}`, `["m",{"data":{"a":1},"id":"m"}]`},
		{bus.SourceSalt, "salt/netapi/hook/ci", `{"post":{"a":1},"headers":{}}`, `["",{"a":1}]`},
		{bus.SourceWebhook, "webhook/git", `{"id":"m","post":{"id":"m"}}`, `["",{"id":"m"}]`},
		{bus.SourceNATS, "x", `{"id":"m"}`, `["",{"id":"m"}]`},
		{bus.SourceAPI, "x", `{"id":"m","data":{"a":1}}`, `["m",{"a":1}]`},
		{bus.SourceAPI, "webhook/git", `{"post":{"a":1}}`, `["",{"a":1}]`},
	} {
		if got := fill(t, rule, event(t, c.source, c.tag, c.data)); got != `{"v":`+c.want+`}` {
			t.Errorf("%s %s: got %s, want %s", c.source, c.data, got, c.want)
		}
	}
}

func TestMatch(t *testing.T) {
	for keys, want := range map[string]string{
		`if: data.n > 2`:                       "web1",
		`if: ${{ data.n > 2 }}`:                "web1",
		`if: data.n > 3`:                       "no: if: data.n > 3 is false",
		`if: data.no`:                          "no: if: data.no is false",
		`if: not data.no.deeper`:               "web1",
		`if: data.no or data.n == 3.0`:         "web1",
		`if: '"x" in data.no'`:                 `no: if: "x" in data.no is false`,
		`if: data.no startsWith "x"`:           `no: if: data.no startsWith "x" is false`,
		`if: data.nil == null`:                 "web1",
		`if: any([data.m], .no)`:               "no: if: any([data.m], .no) is false",
		`if: job.status == "failed"`:           `no: if: job.status == "failed" is false`,
		`if: data.n`:                           "error: if: data.n: a condition must be true or false, not a number: compare it, as in x != nil",
		`if: data.no > 1`:                      "error: if: data.no > 1: invalid operation: <nil> > int",
		`key: ""`:                              "",
		`key: ${{ data.n }}`:                   "3",
		"for_each: data.l\n  key: ${{ item }}": "b | a",
		"for_each: data.l\n  if: item == 'a'":  "no: if: item == 'a' is false | web1",
		`for_each: data.no`:                    "no: for_each: data.no is nil",
		`for_each: data.m`:                     "error: for_each: data.m is a mapping, not a list",
		`for_each: 1..10001`:                   "error: for_each: 1..10001 has 10001 items, past the limit of 10000",
	} {
		rule := parse(t, "rules:\n- name: r\n  on: a\n  "+keys+"\n  steps: [sleep: 1s]").Rules()[0]
		var got []string
		for _, m := range rule.Match(event(t, bus.SourceAPI, "a", sample)) {
			switch {
			case m.Err != nil:
				got = append(got, "error: "+m.Err.Error())
			case m.Reason != "":
				got = append(got, "no: "+m.Reason)
			default:
				got = append(got, m.Key)
			}
		}
		if got := strings.Join(got, " | "); got != want {
			t.Errorf("%s\n got %s\nwant %s", keys, got, want)
		}
	}
}

func TestRulesOnATagComeOnceInFileOrder(t *testing.T) {
	set := parse(t, `rules:
- {name: c, on: [a/*, "*/b"], steps: [sleep: 1s]}
- {name: b, on: x, steps: [sleep: 1s]}
- {name: a, on: a/b, steps: [sleep: 1s]}`)
	if got := set.On("a/b"); len(got) != 2 || got[0].Name != "c" || got[1].Name != "a" {
		t.Errorf("got %v", got)
	}
}

func TestRestoredRuleKeepsItsVars(t *testing.T) {
	rule := stepRule(t, "probe:\n  v: |\n    ${{ vars.site }} # ${{ secret('api') }}\n  text: 1.10")
	if strings.Contains(string(rule.Save()), "s3cr3t") {
		t.Errorf("the saved rule holds a secret: %s", rule.Save())
	}
	later := options
	later.Vars = nil
	set, _ := rules.Parse("empty.yaml", nil, later)
	restored, err := set.Restore(rule.Save())
	if err != nil {
		t.Fatal(err)
	}
	e := event(t, bus.SourceAPI, "a", sample)
	if got, want := fill(t, restored, e), fill(t, rule, e); got != want || restored.Hash != rule.Hash {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestScheduleGoesByItsZone(t *testing.T) {
	rule := parse(t, `rules: [{name: r, schedule: {cron: "30 2 * * *", tz: Asia/Tokyo}, steps: [sleep: 1s]}]`).Rules()[0]
	if got := rule.Next(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)); !got.Equal(time.Date(2026, 3, 1, 17, 30, 0, 0, time.UTC)) {
		t.Errorf("got %v", got)
	}
}

// Whatever an event holds, it comes out as the same text, in the same place.
func FuzzFill(f *testing.F) {
	for _, seed := range []string{"", "a\nb: c", "${{ tag }}", `"}}`, "*", "<!channel>"} {
		f.Add(seed)
	}
	rule := stepRule(f, "probe:\n  v: {k: ['${{ data.x }}', 'a ${{ data.x }} b']}")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		data, _ := value.Encode(map[string]any{"x": text})
		want, _ := value.Encode(map[string]any{"v": map[string]any{"k": []any{text, "a " + text + " b"}}})
		if got := fill(t, rule, event(t, bus.SourceAPI, "a", string(data))); got != string(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

// No rule file makes loading, matching or filling in panic, and what loads can be restored.
func FuzzRules(f *testing.F) {
	f.Add("rules: [{name: r, on: a, if: data.n > 1, for_each: data.l, steps: [probe: {v: '${{ raw(item[0]) ?? omit }}'}]}]")
	f.Add("x-a: &a {sleep: 1s}\nrules:\n- name: r\n  schedule: {cron: '@daily'}\n  steps: [*a, {<<: *a, id: b}, wait: {on: x, if: next.minion == minion}]")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := rules.Parse("r.yaml", []byte(text), options)
		if err != nil {
			return
		}
		for _, rule := range set.Rules() {
			e := event(t, bus.SourceAPI, "a", sample)
			rule.Match(e)
			fill(t, rule, e)
			if _, err := set.Restore(rule.Save()); err != nil {
				t.Errorf("cannot restore %s: %v", rule.Save(), err)
			}
		}
	})
}

func TestRetryPausesDoubleUpToTheLimit(t *testing.T) {
	for _, tc := range []struct {
		retry rules.Retry
		want  []time.Duration
	}{
		{rules.Retry{Backoff: 5, MaxBackoff: 30}, []time.Duration{5, 10, 20, 30, 30}},
		{rules.Retry{Backoff: 5, MaxBackoff: 5}, []time.Duration{5, 5}},
		{rules.Retry{Backoff: 60, MaxBackoff: 30}, []time.Duration{30, 30}},
		{rules.Retry{}, []time.Duration{0, 0}},
	} {
		for i, want := range tc.want {
			if got := tc.retry.After(i + 1); got != want {
				t.Errorf("%+v: the pause after attempt %d is %d, want %d", tc.retry, i+1, got, want)
			}
		}
	}
}
