package console

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const releaseRules = `
rules:
  - name: release
    on: app/release
    steps:
      - {id: staging, approve: {text: "Release ${{ data.version }} to staging?"}}
      - {id: production, approve: {text: "And to production?", by: [leads], count: 2, except: "${{ data.pusher }}"}}
    on_failure:
      - {id: tidy, exec: {command: ["true"]}}
`

func leadToken(name string) string { return name + "-0123456789abcdef0123456789abcdef" }

func startWithLeads(t *testing.T) *natrontest.Natron {
	config := "admin:\n  listen: 127.0.0.1:0\n  users:\n"
	leads := []string{"ada", "bob", "cy"}
	for _, name := range leads {
		config += fmt.Sprintf("    %s: {role: operator, groups: [leads], token: {file: %[1]s.token}}\n", name)
	}
	n := natrontest.New(t, config)
	for _, name := range leads {
		n.Write(name+".token", leadToken(name))
	}
	n.Write("rules/release.yaml", releaseRules)
	n.Start()
	return n
}

func sendRelease(n *natrontest.Natron) {
	n.MustRun("send", "app/release", `{"version": "<i class=injected>1.2</i>", "pusher": "cy"}`)
	n.AwaitRuns(reactor.Query{Status: "waiting"}, 1)
}

var questionField = regexp.MustCompile(`name="question" value="([^"]+)"`)

func TestAStalePageAnswersNothingElse(t *testing.T) {
	n := startWithLeads(t)
	sendRelease(n)
	clients := map[string]*client{}
	for _, name := range []string{"ada", "bob", "cy"} {
		clients[name] = newClient(t, n)
		clients[name].want(http.StatusSeeOther, "POST /login", "token", leadToken(name))
	}
	first := questionField.FindStringSubmatch(clients["bob"].get("/runs/1-1"))[1]
	clients["ada"].want(http.StatusSeeOther, "POST /runs/1-1/approve", "question", first)
	for _, c := range clients {
		mustHave(t, c.want(http.StatusConflict, "POST /runs/1-1/approve", "question", first).body, "ada approved it via console")
	}
	clients["bob"].want(http.StatusConflict, "POST /runs/1-1/approve")
	clients["bob"].want(http.StatusBadRequest, "POST /runs/2-1/approve", "question", first)
	clients["bob"].want(http.StatusBadRequest, "POST /runs/1-1/approve", "question", "nonsense")
	clients["bob"].want(http.StatusBadRequest, "POST /runs/1-1/approve", "reason", strings.Repeat("x", 1001))

	second := questionField.FindStringSubmatch(clients["bob"].get("/runs/1-1"))[1]
	page := clients["cy"].get("/runs/1-1")
	mustHave(t, page, "You cannot answer: cy cannot answer this")
	if strings.Contains(page, "/runs/1-1/approve") {
		t.Error("the pusher is offered the buttons")
	}
	clients["cy"].want(http.StatusForbidden, "POST /runs/1-1/approve", "question", second)
	if run := n.Runs(reactor.Query{})[0]; len(run.History) != 1 || run.Status != "waiting" {
		t.Errorf("the run is %s, after %+v", run.Status, run.History)
	}
}

func TestTheAuditPageGoesThroughEveryEntry(t *testing.T) {
	const count = 2*pageSize + 1
	n := start(t, "")
	c := signedIn(t, n)
	var events []api.Submission
	for i := range count {
		events = append(events, api.Submission{Tag: fmt.Sprint("bulk/", i)})
	}
	if _, err := n.Client().Send(t.Context(), events); err != nil {
		t.Fatal(err)
	}
	seen := map[string]int{}
	next := regexp.MustCompile(`rel="next" href="([^"]+)"`)
	for path := []string{"", "/audit?action=send"}; path != nil; {
		page := c.get(strings.ReplaceAll(path[1], "&amp;", "&"))
		for _, tag := range regexp.MustCompile(`<code>bulk/\d+`).FindAllString(page, -1) {
			seen[tag]++
		}
		path = next.FindStringSubmatch(page)
	}
	for tag, times := range seen {
		if times != 1 || len(seen) != count {
			t.Fatalf("%s is shown %d times, among %d of %d", tag, times, len(seen), count)
		}
	}
	c.want(http.StatusBadRequest, "GET /audit?before=x")
}

func TestApprovalsInABrowser(t *testing.T) {
	n := startWithLeads(t)
	b := newBrowser(t, n)
	b.open("/login#token=" + url.PathEscape(leadToken("ada")))
	b.see("h1", "Runs")
	b.open("/audit?user=nobody")
	b.see("main", "No such entries")
	b.look("audit-empty")

	sendRelease(n)
	n.MustRun("runs", "approve", "1-1", "--by", "night-shift")
	b.open("/runs/1-1")
	b.see(".question", "And to production?", "It takes 2 of leads, but not cy")
	b.fill(".question [name=reason]", "<b class=injected>Not</b> on a Friday, password=hunter2")
	b.follow(`.question [formaction$="/deny"]`)
	b.see("h1", "failed")
	n.MustRun("runs", "retry", "1-1", "--by", "night-shift", "--reason", "It is Monday now")
	b.see(".question", "And to production?")
	if _, code := n.Run("runs", "approve", "1-1", "--by", "ada"); code != 1 {
		t.Errorf("the admin token's answer exited with %d", code)
	}
	n.Env = []string{"NATRON_TOKEN=" + leadToken("bob")}
	b.fill(".question [name=reason]", "Typed before bob answered")
	n.MustRun("runs", "approve", "1-1", "--reason", "The canary is healthy")
	b.see(".question", "bob", "The canary is healthy")
	b.eval(`document.querySelector("#earlier-1").open = true`)
	b.look("approval")

	b.follow(`.question [formaction$="/approve"]`)
	b.see("h1", "succeeded")
	mustHave(t, b.see("#history", "ada approved"), "Typed before bob answered")
	b.see("#history", "ada denied step production", "on a Friday", "retried it", "It had failed", "bob approved step production")
	b.look("approval-done")
	b.follow(`nav [href="/audit"]`)
	b.see(".audit", "sign-in", "send", "refused", "unverified", "It is Monday now")
	b.look("audit")
}
