package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/natron/natron/reactor"
)

// markup would show as an element with the class "injected" on any page that failed to escape it.
const markup = `</pre></textarea>"'><img class="injected" src=x onerror="document.title='run'">`

// One browser serves all of these, in order, since starting it is most of the cost.
func TestInABrowser(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	lastRun := func(rule, status string, count int) reactor.Run {
		return n.AwaitRuns(reactor.Query{Rule: rule, Status: status}, count)[0]
	}
	var visited []string
	check := func(name string) {
		t.Helper()
		if b.eval(`document.querySelectorAll(".injected").length`) != "0" {
			t.Errorf("%s shows an event's text as HTML", name)
		}
		if strings.Contains(b.eval("document.documentElement.outerHTML"), "hunter2") {
			t.Errorf("%s shows a password", name)
		}
		visited = append(visited, b.eval("location.pathname + location.search"))
		b.shoot(name)
	}

	t.Log("a link to a run leads through the sign-in, and back to the run")
	data, _ := json.Marshal(map[string]string{"id": markup, "env": "prod", "version": markup, "password": "hunter2"})
	n.MustRun("send", "app/deploy", string(data))
	run := lastRun("deploy", "waiting", 1)
	b.open("/runs/" + run.ID)
	b.do(chromedp.SendKeys(chromedp.CSS("[name=token]"), "wrong"), chromedp.SendKeys(chromedp.CSS("[name=name]"), "Ada"))
	b.follow("#login button")
	b.see("#login", "not the admin token")
	check("login")
	b.fill("[name=token]", n.Client().Token)
	b.follow("#login button")
	b.see(".question", "Deploy "+markup+"?")
	check("approve")
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("scripts can read the cookie %s", cookies)
	}

	t.Log("approving records the name, and the timeline goes on to the run that this one caused")
	b.follow("[formaction$=approve]")
	b.see("h1", "succeeded")
	b.see(".caused", "record")
	check("run")
	mustHave(t, string(lastRun("deploy", "succeeded", 1).Steps[0].Result), `"by":"Ada"`)
	b.follow(".caused a")
	b.see(".facts", "Caused by deploy "+run.ID)

	t.Log("the feed shows new events that fit its filter, without a reload")
	b.open("/events?tag=app/*")
	n.MustRun("send", "other/noise")
	n.MustRun("send", "app/"+markup, string(data))
	n.MustRun("send", "app/deploy", `{"env": "test"}`)
	b.see("#feed tr.new", "app/deploy", "test")
	if feed := b.see("#feed", "app/"+markup); strings.Contains(feed, "other/noise") {
		t.Errorf("the filter let another tag through:\n%s", feed)
	}
	check("events")

	t.Log("an event's page says why a rule did not match, and leads to trying it")
	b.follow("#feed a")
	b.see(".verdict", "does not match", `if: data.env == "prod" is false`)
	b.follow("a[href^='/try?']")
	b.fill("textarea", strings.Replace(b.eval("document.querySelector('textarea').value"), `"test"`, `"prod", "version": "v7"`, 1))
	b.follow(".try button")
	b.see("#plans", "matches", "Deploy v7?", "app/deployed")
	check("try")
	for name, path := range map[string]string{"event": "/events/", "try-stored": "/try?event="} {
		b.open(path + fmt.Sprint(n.Events("app/deploy")[0].Seq))
		check(name)
	}

	t.Log("a failed run can be dismissed, or retried")
	n.MustRun("send", "app/verify", `{"id": "web01"}`)
	b.open("/runs/" + lastRun("verify", "failed", 1).ID)
	b.follow("[formaction$=dismiss]")
	b.see("h1", "cancelled")
	b.open("/runs?status=failed")
	n.MustRun("send", "app/verify", `{"id": "web02"}`)
	b.see("#runs", "web02")
	b.see("#failed-count", "1")
	b.follow("#runs a")
	b.see(".timeline", "probe", "failed")
	n.Write("healthy", "")
	b.follow("[formaction$=retry]")
	b.see("h1", "succeeded")

	t.Log("a waiting run can be denied, or cancelled once that is confirmed")
	n.MustRun("send", "app/deploy", string(data))
	b.open("/runs/" + lastRun("deploy", "waiting", 1).ID)
	b.follow("[formaction$=deny]")
	b.see("h1", "failed")
	b.see(".reason", "Ada")
	n.MustRun("send", "app/deploy", string(data))
	b.open("/runs/" + lastRun("deploy", "waiting", 1).ID)
	b.eval("window.confirm = () => true")
	b.follow("[formaction$=cancel]")
	b.see("h1", "cancelled")

	t.Log("a run's Silence button holds back that rule and key, until the silence is lifted")
	b.follow("a[href^='/silences?']")
	b.fill("[name=reason]", markup)
	b.follow(".silence button")
	b.see(".silences", "deploy", "Ada")
	check("silences")
	n.MustRun("send", "app/deploy", string(data))
	lastRun("deploy", "skipped", 1)
	b.follow(".silences button")
	b.see("main", "No silences")

	t.Log("the rules have their counts and last errors, and a broken edit shows on every page")
	n.Write("rules/broken.yaml", "rules: [{name: broken, stepz: []}]")
	n.AwaitLog("reload failed", 1)
	b.open("/rules")
	b.see("#rule-deploy", "1\nsucceeded", "1\nfailed", "2\nother", "Last error")
	check("rules")
	b.open("/runs")
	b.see("#banners", "did not load", "broken.yaml:1", "stepz")
	check("runs")

	t.Log("every page fits a phone")
	b.do(chromedp.EmulateViewport(375, 700))
	for i, path := range visited {
		b.open(path)
		if width := b.eval("document.documentElement.scrollWidth > 375"); width != "false" {
			t.Errorf("%s scrolls sideways", path)
		}
		b.shoot(fmt.Sprint("phone-", i))
	}

	t.Log("signing out ends the session, and a link with the token begins another")
	b.follow("[action='/logout'] button")
	b.open("/rules")
	b.see("#login", "Admin token")
	b.signIn()
}
