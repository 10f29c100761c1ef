package slack

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// A workSink is the step `work: {on: HOST}`, which fails on broken hosts.
type workSink struct{ sinks.Sink }

func (workSink) Kind() sinks.Kind {
	return sinks.Kind{Name: "work", Keys: []sinks.Key{{Name: "on", Type: sinks.String}}}
}

// A site has the real engine in front of a rig's courier.
type site struct {
	*rig
	sim    *sim.Sim
	broken map[string]bool
	sent   int
}

var firstRun = engine.RunID{Seq: 1, N: 1}

// startSite also starts a run of the rule roll, of which rule is the text after its `on`.
func startSite(r *rig, rule string, broken ...string) *site {
	text := "rules:\n  - name: roll\n    on: roll\n" + rule
	set, err := ruleset.Parse("rules.yaml", []byte(text), ruleset.Options{Sinks: []sinks.Sink{r.courier, workSink{}}})
	if err != nil {
		r.t.Fatal(err)
	}
	s := &site{rig: r, broken: map[string]bool{}}
	for _, host := range broken {
		s.broken[host] = true
	}
	s.sim = sim.New(sim.Config{Rules: set, Start: time.Now(), Answer: s.answer, Followed: s.follow})
	s.send()
	return s
}

func (s *site) send() {
	s.sent++
	s.sim.Send(event.Event{ID: fmt.Sprint(s.sent), Tag: "roll", Data: []byte("{}")})
}

func (s *site) answer(kind string, call sinks.Call) (sinks.Outcome, error) {
	switch {
	case kind == "slack":
		return s.courier.Do(s.t.Context(), call)
	case s.broken[call.Args.String("on")]:
		return sinks.Outcome{}, errors.New("<broken>")
	}
	return sinks.Outcome{}, nil
}

func (s *site) follow(p waves.Progress) {
	s.courier.(waves.Follower).Follow(p)
	if p.Status != running {
		s.end(p.Run, p.Status, p.Reason)
	}
}

// wait lets d pass for the engine, and then for the courier.
func (s *site) wait(d time.Duration) {
	s.sim.Advance(d)
	s.pass(d)
}

func (s *site) restart() {
	s.crash()
	s.sim.Crash()
}

func (s *site) retry() {
	clear(s.broken)
	if err := s.sim.Retry(firstRun, engine.RetryOptions{}); err != nil {
		s.t.Fatal(err)
	}
	s.sim.Settle()
}

var emoji = strings.NewReplacer("⏳", icons[running], "✅", icons[succeeded], "❌", icons[failed], "⚠", icons[flawed], "🚫", icons[cancelled])

func (s *site) wantGroup(lines ...string) {
	s.t.Helper()
	s.wantSlack("#ops " + emoji.Replace(strings.Join(lines, "\n")))
}

func (s *site) wantAllForgotten() {
	s.t.Helper()
	s.pass(2 * time.Hour)
	s.wantEmptyLedger()
	o := s.courier.(*courier).outbox.Load()
	if len(o.families)+len(o.linesByRun)+len(o.owners) > 0 {
		s.t.Errorf("memory still has %v, %v and %v", o.families, o.linesByRun, o.owners)
	}
	s.wantPolite()
}

// The clock of a bubble starts on Saturday, 1 January 2000.
func TestOneMessageFollowsARolloutForWeeks(t *testing.T) {
	const rule = `
    window: {cron: "0 0 * * 6", for: 15m}
    steps:
      - id: roll
        each:
          items: [a, b, c, d]
          steps:
            - call: {flow: patch, with: {host: "${{ item }}"}}
            - work: {on: "${{ item }}"}
flows:
  - name: patch
    inputs: {host: {type: text}}
    steps:
      - {id: say, slack: {group: g, text: "${{ inputs.host }} begins"}}
      - sleep: 10m
      - slack: {update: say, text: "${{ inputs.host }} is up"}`
	for _, restarts := range []bool{false, true} {
		bubble(t, withToken, func(r *rig) {
			s := startSite(r, rule, "c")
			wait := func(d time.Duration) {
				if restarts {
					s.restart()
				}
				s.wait(d)
			}
			wait(11 * time.Minute)
			s.wantGroup("*g* is under way: 1 running, 1 succeeded, 0 failed, 2 to go (of 4)", "⏳ roll, run 1-1", "⏳ b begins", "✅ a is up")
			wait(6 * 24 * time.Hour)
			s.wantGroup("*g* is waiting: 0 running, 2 succeeded, 0 failed, 2 to go (of 4)",
				"⏳ roll, run 1-1 — window: closed until 2000-01-08T00:00:00Z", "✅ a is up", "✅ b is up")

			wait(11 * 24 * time.Hour)
			s.wantGroup("*g* has failed: 0 running, 2 succeeded, 1 failed, 1 skipped (of 4)",
				"❌ roll, run 1-1 — step roll: c: step work_2: &lt;broken&gt; (of 4: 2 succeeded, 1 failed, 1 skipped)",
				"❌ c is up — step work_2: &lt;broken&gt;", "✅ a is up", "✅ b is up")

			s.retry()
			wait(time.Minute)
			s.wantGroup("*g* is waiting: 0 running, 2 succeeded, 1 failed, 1 skipped (of 4)",
				"⏳ roll, run 1-1 — queued for a retry", "❌ c is up — step work_2: &lt;broken&gt;", "✅ a is up", "✅ b is up")
			wait(5 * 24 * time.Hour)
			s.wantGroup("*g* has succeeded: 0 running, 4 succeeded, 0 failed (of 4)",
				"✅ roll, run 1-1", "✅ a is up", "✅ b is up", "✅ c is up", "✅ d is up")
			s.wantDelivered(8)
			s.wantAllForgotten()
		})
	}
}

func TestGroupBeforeTheEachFollowsItsItems(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		s := startSite(r, `
    steps:
      - {id: say, slack: {group: g, text: Patching}}
      - each:
          items: [a, b, c, {host: d}]
          batch: 3
          max_failures: 1
          steps: [work: {on: "${{ toJSON(item) }}"}, sleep: 10m]
          between: [sleep: 10m]
      - sleep: 10m
      - slack: {update: say, text: Patched}`, `"b"`)
		const failure = "❌ b — step work_1: &lt;broken&gt;"
		s.wait(time.Minute)
		s.wantGroup("*g* is under way: 2 running, 0 succeeded, 1 failed, 1 to go (of 4)", "⏳ Patching", failure, "⏳ a", "⏳ c")
		s.wait(10 * time.Minute)
		s.wantGroup("*g* is under way: 0 running, 2 succeeded, 1 failed, 1 to go (of 4)", "⏳ Patching", failure, "⏳ between waves 1 and 2")
		s.wait(10 * time.Minute)
		s.wantGroup("*g* is under way: 1 running, 2 succeeded, 1 failed (of 4)", "⏳ Patching", failure, `⏳ {"host":"d"}`)
		s.wait(10 * time.Minute)
		s.wantGroup("*g* is under way: 0 running, 3 succeeded, 1 failed (of 4)", "⏳ Patching", failure)
		s.wait(10 * time.Minute)
		s.wantGroup("*g* has ended with items left undone: 0 running, 3 succeeded, 1 failed (of 4)", "⚠ Patched", failure)
		s.wantAllForgotten()
	})
}

func TestItemsThatFailBeforeAnyHasPostedAreNamed(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		s := startSite(r, `
    steps:
      - each:
          items: [[a], [b], [c]]
          batch: 2
          steps: [work: {on: "${{ item[0] }}"}, sleep: 1s, slack: {group: g, text: done}]
        continue_on_error: true`, "a")
		s.wait(time.Minute)
		s.wantGroup("*g* has ended with items left undone: 0 running, 1 succeeded, 1 failed, 1 skipped (of 3)",
			"⚠ roll, run 1-1", `❌ ["a"] — step work_1: &lt;broken&gt;`, "✅ item 2: done")
	})
}

func TestRolloutsShareAGroupAndAreCancelledApart(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		s := startSite(r, `
    steps:
      - parallel:
          only:
            - each:
                items: [dc1, dc2]
                steps:
                  - each:
                      as: host
                      items: [h1, h2]
                      steps: [slack: {group: g, text: "in ${{ item }}"}, sleep: 1h]`)
		s.send()
		if err := s.sim.Act(audit.Cancel, firstRun, "ann"); err != nil {
			t.Fatal(err)
		}
		s.wait(time.Minute)
		lines := strings.Split(s.slack.Messages()[0].Text, "\n")
		for i, want := range []string{
			"*g*: 1 running, 0 succeeded, 0 failed, 1 cancelled; their items: 1 running, 0 succeeded, 0 failed, 1 cancelled, 1 skipped, 1 to go (of 4)",
			"🚫 roll, run 1-1 — 0 running, 0 succeeded, 0 failed, 1 cancelled, 1 skipped (of 2) — cancelled by ann",
			"      🚫 dc1 — 0 running, 0 succeeded, 0 failed, 1 cancelled, 1 skipped (of 2) — ",
			"      🚫 h1: in dc1 — ",
			"⏳ roll, run 2-1 — 1 running, 0 succeeded, 0 failed, 1 to go (of 2)",
			"      ⏳ dc1 — 1 running, 0 succeeded, 0 failed, 1 to go (of 2)",
			"      ⏳ h1: in dc1",
		} {
			if len(lines) != 7 || !strings.HasPrefix(lines[i], emoji.Replace(want)) {
				t.Fatalf("line %d does not begin with %q:\n%s", i, want, strings.Join(lines, "\n"))
			}
		}
	})
}

func TestNestedStepsNameThoseAroundThem(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.Outage(time.Minute) // so that all the runs end first
		s := startSite(r, `
    steps:
      - {id: top, slack: {text: Patching, channel: dev}}
      - {id: never, if: tag == "other", slack: {text: never}}
      - each:
          items: [a, b]
          steps:
            - {id: reply, slack: {thread: top, text: "${{ item }} begins"}}
            - slack: {update: top, text: "At ${{ item }}"}
            - slack: {update: never, text: "Instead ${{ item }}"}
            - parallel:
                only:
                  - slack: {update: reply, text: "${{ item }} is up"}
                  - slack: {thread: reply, text: "more on ${{ item }}"}
                  - {id: top2, slack: {text: "own ${{ item }}"}}
      - call: {flow: other}
      - slack: {update: top, text: Done}
flows:
  - name: other
    steps:
      - {id: top, if: run.rule == "other", slack: {text: never}}
      - slack: {update: top, text: not the caller's}`)
		s.restart()
		s.wait(5 * time.Minute)
		var dev, ops []string
		top := ""
		for _, m := range s.slack.Messages() {
			switch {
			case m.Channel == "#ops":
				ops = append(ops, m.Text)
			case m.ThreadTS == "":
				top = m.TS
				dev = append(dev, m.Text)
			case m.ThreadTS == top:
				dev = append(dev, "> "+m.Text)
			}
		}
		const want = `["Done" "> a is up" "> more on a" "> b is up" "> more on b"] ["Instead b" "own a" "own b" "not the caller's"]`
		if got := fmt.Sprintf("%q %q", dev, ops); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		s.wantDelivered(15)
		s.wantAllForgotten()
	})
}

func TestRepliesDoNotHoldUpTheirGroup(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		s := startSite(r, `
    steps:
      - {id: say, slack: {group: g, text: Patching}}
      - each: {items: "${{ 1..300 }}", batch: 300, steps: [slack: {thread: say, text: hello}, sleep: 1m]}`)
		s.pass(30 * time.Second)
		s.wait(time.Minute)
		messages := s.slack.Messages()
		if !strings.HasPrefix(messages[0].Text, "*g* has succeeded") || len(messages) > 100 {
			t.Errorf("after %d messages, the group reads %.80q", len(messages), messages[0].Text)
		}
		s.wait(time.Hour)
		s.wantDelivered(301)
		s.wantAllForgotten()
	})
}

func TestCostOfARolloutIsLinear(t *testing.T) {
	for group, sizes := range map[string][2]int{"g": {500, 5000}, "g${{ item }}": {50, 500}} {
		var written []int
		for _, items := range sizes {
			bubble(t, withToken, func(r *rig) {
				s := startSite(r, fmt.Sprintf(`
    steps:
      - each:
          items: ${{ 1..%d }}
          batch: 10
          steps: [slack: {group: "%s", text: "host ${{ item }}"}, sleep: 1s]`, items, group))
				for range items / 10 {
					s.wait(time.Second)
				}
				s.wait(time.Hour)
				messages := s.slack.Messages()
				want := fmt.Sprintf("has succeeded: 0 running, %d succeeded, 0 failed (of %[1]d)", items)
				for _, m := range messages {
					if !strings.Contains(m.Text, want) || len(m.Text) > 4000 || group == "g" && len(messages) > 1 {
						t.Fatalf("one of %d messages is %q", len(messages), m.Text)
					}
				}
				s.wantDelivered(items)
				s.wantAllForgotten()
				written = append(written, r.written)
			})
		}
		if written[1] > 12*written[0] {
			t.Errorf("group %s: %v items wrote %v bytes", group, sizes, written)
		}
	}
}

func TestARetriedMessageLeavesNoLineRunning(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		args := sinks.Args{"text": "7-1 begins", "group": "g"}
		r.slack.Fail("not_in_channel")
		r.do("7-1", "say", args)
		r.pass(time.Second)
		r.wantLost("not_in_channel")
		r.slack.Fail("not_in_channel")
		r.end("7-1", succeeded, "")
		r.pass(time.Minute)

		r.do("7-1.1", "say", args)
		r.pass(time.Minute)
		r.wantSlack("#ops *g*: 0 running, 1 succeeded, 0 failed\n:white_check_mark: 7-1 begins")
		if delivered, _, _ := r.filed(); len(delivered) != 1 || delivered[0].Run != "7-1.1" {
			t.Errorf("delivered %v", delivered)
		}
		r.pass(keepFailed + time.Hour)
		r.wantEmptyLedger()
	})
}
