package console

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const rolloutRules = `
flows:
  - name: patch-host
    description: Drain and patch one host.
    inputs:
      host: {type: text}
    steps:
      - id: drain
        emit: {tag: lb/drain, data: {host: "${{ inputs.host }}"}}
      - id: patch
        exec: {command: [sh, -c, 'test "$0" != web04 -o -e healthy', "${{ inputs.host }}"]}
rules:
  - name: patch
    description: Patch the web servers, a few at a time.
    run_by: [sre, ada]
    inputs:
      hosts: {type: list, default: [web01, web02], description: The hosts to patch.}
      group: {type: text, choices: [webs, dbs]}
      zones: {type: list, choices: [ams, fra], default: [ams]}
      size: {type: number, default: 3}
      reboot: {type: boolean, default: true}
      password: {type: text, default: hunter2}
    steps:
      - id: roll
        each:
          items: ${{ inputs.hosts }}
          batch: [1, "${{ inputs.size }}"]
          steps:
            - call: {flow: patch-host, with: {host: "${{ item }}"}}
          between:
            - if: wave.number == 1
              approve: {text: "The canary is up. Go on?"}
  - name: count
    inputs: {to: {type: number}}
    steps:
      - each:
          items: ${{ 1..inputs.to }}
          batch: [10%, 45%]
          max_failures: 10%
          steps: [{if: item % 1000 == 7, fail: unlucky}]
  - name: fan
    inputs: {}
    steps:
      - parallel:
          db: [{sleep: 1h}]
          web: [{call: {flow: patch-host, with: {host: "${{ minion }}"}}}, {fail: no luck}]
  - name: leap
    inputs: {}
    window: {cron: "0 2 29 2 *", for: 1m, tz: Europe/Amsterdam}
    steps: [fail: at last]
`

func startWithRollouts(t *testing.T) *natrontest.Natron {
	t.Helper()
	n := natrontest.New(t, "")
	n.Write("rules/rollouts.yaml", rolloutRules)
	n.Start()
	return n
}

// look checks the page as it is now, wide and at a phone's width.
func (b *browser) look(name string) {
	b.Helper()
	if b.eval(`document.querySelectorAll(".injected").length`) != "0" {
		b.Errorf("%s shows an input as HTML", name)
	}
	if strings.Contains(b.eval("document.documentElement.outerHTML"), "hunter2") {
		b.Errorf("%s shows a password", name)
	}
	b.shoot(name)
	b.do(chromedp.EmulateViewport(375, 700))
	if b.eval("document.documentElement.scrollWidth > 375") != "false" {
		b.Errorf("%s scrolls sideways", name)
	}
	b.shoot(name + "-phone")
	b.do(chromedp.EmulateViewport(1280, 700))
}

func TestARolloutInABrowser(t *testing.T) {
	n := startWithRollouts(t)
	b := newBrowser(t, n)
	b.signIn()

	t.Log("the rules page describes a rule, and leads to its form")
	b.open("/rules")
	b.see("#rule-patch", "a few at a time", "By hand only", "Run by sre, ada", "Calls patch-host", "group webs, dbs")
	b.see("#rule-leap", "0 2 29 2 *", "closed until")
	b.see("#flow-patch-host", "Drain and patch", "Called by patch, fan")
	b.look("rules-with-flows")
	b.follow("#rule-patch [href$='/run']")
	b.look("start-empty")

	t.Log("a bad input is named, and a good one gives a dry run")
	b.fill("[name='input.group']", "dbs")
	b.fill("[name='input.size']", "few")
	b.fill("[name='input.hosts']", "web01\nweb02\n"+markup+"\nweb04\nweb05\nweb06")
	b.follow("#preview")
	b.see("#plans", "input size: want a number")
	b.fill("[name='input.size']", "2")
	b.follow("#preview")
	b.see("#plans", "wave 2 of 4: web02, "+markup, "flow patch-host", "lb/drain")
	b.look("start-plan")

	t.Log("what was edited after the dry run is not started unseen")
	b.fill("[name='input.size']", "3")
	b.follow("[name=start]")
	b.see("#plans", "Nothing was started", "wave 3 of 3: web05, web06")
	if events := n.Events("*"); len(events) > 0 {
		t.Fatalf("a dry run stored %+v", events)
	}
	b.follow("[name=start]")

	t.Log("a gate is answered on the rollout's page, which follows the rollout by itself")
	b.see(".question", "between waves 1 and 2", "The canary is up")
	b.see(".shares", "1 succeeded", "5 queued")
	b.look("rollout-asking")
	b.follow("[formaction$=approve]")
	b.see("h1", "patch", "failed")
	b.see(".waves", "left out", "web05")
	b.see(".parts", "web04", "exited with code 1")
	b.look("rollout-failed")

	t.Log("each child is a click away, and so is the way back")
	b.follow(".item.failed")
	b.see("h1", "web04")
	b.see(".parts", "flow patch-host", "drain")
	b.look("child")
	if b.eval(`document.querySelectorAll("[formaction$=retry]").length`) != "0" {
		t.Error("a child offers a retry, which would be refused")
	}
	b.follow(".parts a")
	b.see(".facts", "Part of run 1-1-roll-4, in run 1-1")
	b.follow("#parent")
	b.follow("#parent")
	b.follow(".shares [href*=succeeded]")
	b.see("#runs", "web02", markup)
	b.look("children")
	b.follow("h1 a")

	t.Log("a retry goes on with the rest")
	n.Write("healthy", "")
	b.follow("[formaction$=retry]")
	b.see(".shares", "6 succeeded")

	t.Log("a held run says until when, and a retry can pass the window")
	b.open("/rules/leap/run")
	b.follow("#preview")
	b.see("#plans", "the run would wait: window: closed until")
	b.look("start-held")
	b.follow("[name=start]")
	b.see(".reason", "Held until Feb 29")
	b.look("held")
	b.open("/runs/" + strings.TrimSpace(n.MustRun("run", "leap", "--now")))
	b.see("h1", "failed")
	b.eval(`document.querySelector("[name=now]").checked = true`)
	b.look("retry-now")
	b.follow("[formaction$=retry]")
	n.AwaitLog(`"run failed" run=`+strings.TrimPrefix(b.eval("location.pathname"), "/runs/"), 2)

	t.Log("branches, and rollouts of no items and of thousands")
	b.open("/runs/" + strings.TrimSpace(n.MustRun("run", "fan", "--minion", "web01")))
	b.see(".parts", "branch db", "until", "no luck")
	b.look("parallel")
	b.open("/runs/" + strings.TrimSpace(n.MustRun("run", "count", "to=0")))
	b.see(".timeline", "no items")
	b.look("rollout-empty")
	b.open("/runs/" + strings.TrimSpace(n.MustRun("run", "count", "to=2100")))
	b.see(".shares", "2097 succeeded", "3 failed", "worst of 2")
	if failed := b.eval(`document.querySelectorAll(".waves .cell.failed[href$='7']").length`); failed != "3" {
		t.Errorf("%s squares lead to the 3 failures", failed)
	}
	b.look("rollout-large")

	t.Log("the form adds a freeze that starts later, and holds a minion")
	b.open("/silences")
	b.look("silences-empty")
	b.fill("[name=minion]", "db*")
	b.follow(".silence button")
	b.fill("[name=rule]", "*")
	b.fill("[name=effect]", "defer")
	b.fill("[name=from]", "2099-07-01T12:00")
	b.fill("[name=zone]", "Europe/Amsterdam")
	b.follow(".silence button")
	b.see(".silences", "leaves out db*", "defers", "due")
	b.look("silences-held")
	mustHave(t, n.MustRun("silence", "list", "--json"), `"until":"2099-07-01T11:00:00Z"`, `"from":"2099-07-01T10:00:00Z","defer":true`)
}

func TestAFormStartsWhatWasPreviewedOnce(t *testing.T) {
	n := startWithRollouts(t)
	c := signedIn(t, n)
	form := []string{
		"key", "k1", "input.hosts", "web01\r\nweb02", "input.group", "webs",
		"input.size", "3", "input.reboot", "false", "input.password", "********",
	}
	mustHave(t, c.want(http.StatusOK, "POST /rules/patch/run", append(form, "start", "1")...).body, "Nothing was started")
	preview := c.want(http.StatusOK, "POST /rules/patch/run", form...).body
	digest := regexp.MustCompile(`name="previewed" value="(\w+)"`).FindStringSubmatch(preview)[1]
	for range 2 {
		if to := c.want(http.StatusSeeOther, "POST /rules/patch/run", append(form, "start", "1", "previewed", digest)...).header.Get("Location"); to != "/runs/1-1" {
			t.Errorf("starting leads to %s", to)
		}
	}
	if runs := n.Runs(reactor.Query{Rule: "patch"}); len(runs) != 1 {
		t.Errorf("got %d runs", len(runs))
	}
	// The masked default is the real one again, and no box ticked is an empty list.
	for e, err := range n.Client().Events(t.Context(), api.EventQuery{Tag: "natron/manual/*", Unmasked: true}) {
		if err != nil {
			t.Fatal(err)
		}
		mustHave(t, string(e.Data), `"hosts":["web01","web02"]`, `"password":"hunter2"`, `"reboot":false`, `"zones":[]`)
	}
	c.want(http.StatusNotFound, "GET /rules/absent/run")
}
