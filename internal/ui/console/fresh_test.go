package console

import (
	"strings"
	"syscall"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

func TestNoPageGoesStaleUnannounced(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()

	t.Log("banners come and go on pages that have nothing else to refresh, and typed text stays")
	b.open("/try")
	b.fill("textarea", "half an event")
	n.Write("rules/broken.yaml", "rules: [{name: broken, stepz: []}]")
	b.see("#banners", "did not load")
	b.expect(element("textarea")+".value", "half an event")
	b.open("/events")
	b.see("#banners", "did not load")
	n.Write("rules/broken.yaml", "rules: []")
	b.await(texts("#banners"), "")

	t.Log("the rules and the silences follow what is done elsewhere")
	b.open("/rules")
	b.click("#rule-verify summary")
	event := b.send("app/verify", `{"id": "web01"}`)
	b.see("#rule-verify", "1\nfailed", "Last error", "command: [test")
	b.open("/silences")
	b.fill("[name=reason]", "half a reason")
	n.MustRun("silence", "add", "--rule", "quick", "--reason", "from a terminal")
	b.see("#silences", "from a terminal")
	b.expect(element("[name=reason]")+".value", "half a reason")

	t.Log("so do an event's runs")
	run := n.AwaitRuns(reactor.Query{Rule: "verify"}, 1)[0]
	b.open(event)
	b.see("#runs", "failed")
	n.MustRun("runs", "dismiss", run.ID)
	b.see("#runs", "cancelled")

	t.Log("and a run that has ended, through a focus and a selection")
	b.sendFailures("web02")
	run = n.AwaitRuns(reactor.Query{Rule: "verify", Status: "failed"}, 1)[0]
	b.open("/runs/" + run.ID)
	b.eval(element("[href^='/silences?']") + ".focus({focusVisible: true})")
	b.eval("getSelection().selectAllChildren(" + element(".facts code") + ")")
	n.Write("healthy", "")
	n.MustRun("runs", "retry", run.ID)
	b.see("h1", "succeeded")
	b.expect("getSelection()", "web02")
	b.expect("document.activeElement.textContent", "Silence…")
	b.expect(`document.querySelectorAll("[formaction$=retry]").length`, "0")

	t.Log("a hung service turns the feed red until it answers")
	b.open("/events")
	light := "getComputedStyle(" + element("#pause") + ", '::before').backgroundColor"
	green := b.eval(light)
	n.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { n.Signal(syscall.SIGCONT) })
	b.see("#freshness", "No answer from Natron", "as of")
	if b.eval(light) == green {
		t.Error("the feed still looks live")
	}
	b.look("hung")
	n.Signal(syscall.SIGCONT)
	b.await(element("#freshness")+".innerText + "+light, green)
}

func TestRowsStayUnderThePointer(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()
	b.sendFailures("web01", "web02")
	keys := texts("#runs .key")

	b.open("/runs?status=failed")
	b.pointAt("#runs tbody tr")
	n.MustRun("runs", "dismiss", n.Runs(reactor.Query{Minion: "web02"})[0].ID)
	b.sendFailures("web03")
	b.see("#freshness", "There are changes")
	b.await(texts(".gone .key"), "web02")
	b.expect(keys, "web02|web01")
	b.shoot("held")
	b.pointAt("h1")
	b.await(keys, "web03|web01")
	b.expect(element("#freshness")+".innerText", "")

	b.open("/events?tag=app/*")
	b.pointAt("#feed tr")
	n.MustRun("send", "app/late")
	b.see("#freshness", "There are changes")
	b.expect(texts("#feed .tag"), "app/verify|app/verify|app/verify")
	b.pointAt("h1")
	b.see("#feed", "app/late")

	t.Log("a banner waits too, both to come and to go")
	rowTop := element("#feed tr") + ".getBoundingClientRect().top"
	for _, edit := range []struct{ rules, hasBanner string }{
		{"rules: [{name: broken, stepz: []}]", "true"},
		{"rules: []", "false"},
	} {
		b.await(element("#freshness")+".innerText", "")
		b.pointAt("#feed tr")
		top := b.eval(rowTop)
		n.Write("rules/broken.yaml", edit.rules)
		b.see("#freshness", "There are changes")
		b.expect(rowTop, top)
		b.shoot("banner-held-" + edit.hasBanner)
		b.pointAt(".brand")
		b.await(element("#banners")+".innerText.includes('did not load')", edit.hasBanner)
	}
}

func TestAReactorFileShowsItsSourceAndItsMistakes(t *testing.T) {
	n := natrontest.New(t, "salt: {reactor: reactor.conf}")
	const good = "greet:\n  local.test.echo:\n    - tgt: {{ data['id'] }}\n    - kwarg: {password: hunter2}\n"
	n.Write("reactor.conf", "reactor:\n  - 'app/hello':\n    - greet.sls\n")
	n.Write("greet.sls", good)
	n.Start("--dry-run")
	b := newBrowser(t, n)
	b.signIn()
	b.open("/rules")
	b.click("#rule-greet summary")
	b.see("#rule-greet", "greet.sls", "local.test.echo", "{{ data['id'] }}")
	mustHave(t, n.MustRun("status"), ": ready")

	n.Write("greet.sls", "{% if data %}\n"+good)
	b.see("#banners", "A reactor file is broken", "greet.sls:")
	b.see("#rule-greet", "{% if data %}")
	b.look("reactor-broken")
	status, code := n.Run("status")
	mustHave(t, status, "1 rule cannot run", "greet has a broken reactor file", "greet.sls:")
	if code != 1 || strings.Contains(status, "ready") {
		t.Errorf("status exits with %d:\n%s", code, status)
	}

	n.Write("greet.sls", good)
	b.await(element("#banners")+".innerText.includes('broken')", "false")
	mustHave(t, n.MustRun("status"), ": ready")
}
