package console

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

const configWithViewer = `
vars: {token: hunter2}
admin:
  listen: 127.0.0.1:0
  users: {vic: {role: viewer, token: the-token-of-a-viewer}}
`

const triedRules = `
rules:
  - name: unlock
    on: app/unlock
    if: data.env == "prod" and data.password startsWith data.guess
    steps:
      - {id: first, if: "false", sleep: 1s}
      - {id: second, emit: {tag: app/unlocked, data: {note: "${{ upper(data.password) }}"}}}
      - {id: third, if: "false", sleep: 1s}
      - {id: fourth, emit: {tag: natron/posing}}
  - name: guarded
    on: app/unlock
    if: vars.token startsWith data.guess
    steps: [emit: {tag: app/guarded}]
  - name: early
    on: app/unlock
    if: now().Year() > 2020 and event.time == now().Format("2006-01-02T15:04:05.999999999Z07:00") and minion == "web01"
    steps: [emit: {tag: app/early, data: {at: "${{ event.time }}"}}]
  - name: fooled
    on: natron/posing
    steps: [fail: it was fooled]
`

func TestTryGivesTheStoredEventsVerdict(t *testing.T) {
	n := natrontest.New(t, configWithViewer)
	n.Write("rules/tried.yaml", triedRules)
	n.Start()
	b := newBrowser(t, n)
	b.open("/login#token=the-token-of-a-viewer")
	b.see("h1", "Runs")
	b.open("/try")
	b.look("try-empty")
	verdicts := texts(".verdict h3 .status")
	edit := func(old, replacement string) {
		t.Helper()
		text := b.eval(element("textarea") + ".value")
		mustHave(t, text, old)
		b.fill("textarea", strings.Replace(text, old, replacement, 1))
		b.follow(".try button")
	}

	t.Log("an unchanged copy has the masked values and the time of its event, and shows the steps in order")
	b.open(b.send("app/unlock", `{"id": "web01", "env": "prod", "password": "hunter2", "guess": "hunter"}`))
	b.expect(verdicts, "matches|matches|matches")
	b.follow("[href^='/try?']")
	b.follow(".try button")
	b.expect(verdicts, "matches|matches|matches")
	plans := b.see("#plans", "Tried as the stored event", n.Events("app/unlock")[0].Time.Format(time.RFC3339Nano))
	b.expect(texts(".verdict:first-of-type h4")+`.replace(/ [^|]*/g, "")`, "first|second|third|fourth")
	if strings.Contains(plans, "HUNTER2") {
		t.Errorf("a masked value shows in a step:\n%s", plans)
	}
	b.look("try-stored")

	t.Log("an edited copy tells a right guess from a wrong one by nothing")
	edit(`"web01"`, `"db01"`)
	b.expect(verdicts, "cannot tell|cannot tell|does not match")
	right := b.see("#plans", "only the mask of data.password", `minion == "web01" is false: minion is "db01"`, "would take web01 from data.id")
	b.look("try-edited")
	edit(`"hunter"`, `"gatherer"`)
	if wrong := b.see("#plans", "cannot tell"); wrong != right {
		t.Errorf("a right guess gives:\n%s\nand a wrong one:\n%s", right, wrong)
	}

	t.Log("but what needs no masked value is answered")
	edit(`"env"`, `"evn"`)
	b.see(".verdict", "does not match", `data.env == "prod" is false: data.env is missing, but data has "evn"`)

	t.Log("a reserved tag stays so")
	n.Eventually(func() error {
		if len(n.Events("natron/posing")) == 0 {
			return errors.New("no event has been emitted")
		}
		return nil
	})
	b.open(fmt.Sprint("/try?event=", n.Events("natron/posing")[0].Seq))
	b.follow(".try button")
	b.see("#plans", "Tried as the stored event", "does not match", "the tag is reserved")

	t.Log("an event's page names the false part, and quotes no masked value")
	b.open(b.send("app/unlock", `{"id": "web01", "env": "prod", "password": "hunter2", "guess": "no"}`))
	b.see("#verdicts", `is false: data.password is masked; data.guess is "no"`, "vars.token is masked")
	b.look("why-not")
}

func TestLinksAndFiguresAreRight(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()
	b.sendFailures("web1", "web10")
	run := n.Runs(reactor.Query{Minion: "web1"})[0]

	t.Log("a dismissal does not add to the time that a run took")
	n.MustRun("runs", "dismiss", run.ID)
	took := display.Took(run.Started, run.Steps[0].Ended)
	b.open("/runs/" + run.ID)
	b.see("h1", "cancelled")
	b.expect(texts(".heading .facts b"), took)

	t.Log("the link of a key or a tag finds no longer one")
	b.follow(".facts [href*='key=']")
	b.expect(texts("#runs .key"), "web1")
	b.see("#runs", took)
	b.send("app/deploy", "{}")
	b.send("app/deployed", "{}")
	b.open("/rules")
	b.follow("#rule-deploy [href^='/events']")
	b.expect(texts("#feed .tag"), "app/deploy")

	t.Log("a silence that fits no key, or no rule, says so")
	for _, form := range []string{"rule=verify&key=web1*", "rule=verify&key=web", "rule=verfy"} {
		b.open("/silences?" + form)
		b.follow(".silence button")
	}
	b.see("#silences", `no recent run has a key that fits "web"`, `no rule fits "verfy"`)
	b.expect(`document.querySelectorAll(".warning").length`, "2")
	b.look("silences-mistyped")
}
