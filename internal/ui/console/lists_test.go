package console

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/reactor"
)

func TestListsAreFiltered(t *testing.T) {
	n := start(t, "")
	for i, id := range []string{"web1", "web10", "web1"} {
		n.MustRun("send", "--wait", "app/quick", fmt.Sprintf(`{"id": %q, "n": %d}`, id, i))
	}
	c := signedIn(t, n)
	inAnHour := time.Now().UTC().Add(time.Hour).Format(time.DateTime)
	for _, test := range []struct {
		filter []string
		rows   int
	}{
		{[]string{"minion", "web1"}, 2},
		{[]string{"minion", "web"}, 0},
		{[]string{"since", "1h"}, 3},
		{[]string{"until", "1h"}, 0},
		{[]string{"until", inAnHour}, 3},
		{[]string{"until", inAnHour, "zone", "Asia/Tokyo"}, 0},
	} {
		for _, list := range []string{"/events", "/runs"} {
			if got := c.walk(link(list, test.filter...), `class="minion" href="([^"]+)"`); len(got) != test.rows {
				t.Errorf("%s by %q has %q, want %d rows", list, test.filter, got, test.rows)
			}
		}
	}
	for _, list := range []string{"/events", "/events/live"} {
		if got := c.walk(link(list, "where", "data.n > 0", "minion", "web1"), `data-seq="(\d+)"`); len(got) != 1 {
			t.Errorf("%s by an expression has %q", list, got)
		}
	}
	mustHave(t, c.get(link("/events", "where", "int(data.id) > 0")), "could not be judged", "3 of the events")

	besideItsField := regexp.MustCompile(`name="(\w+)" value="([^"]*)"[^>]*aria-invalid="true"><small[^>]*>([^<]+)`)
	for _, test := range []struct{ list, name, text, want string }{
		{"/events?", "where", "dta.n > 0", "dta"},
		{"/events?", "since", "yesterday", "neither a duration"},
		{"/events?zone=Nowhere&", "since", "1h", "Nowhere"},
		{"/runs?since=1h&", "until", "2h", "later than Since"},
		{"/runs?", "minion", "web*", "no glob"},
	} {
		page := c.want(http.StatusBadRequest, "GET "+test.list+link("", test.name, test.text)[1:]).body
		got := besideItsField.FindStringSubmatch(page)
		if got == nil || got[1] != test.name || html.UnescapeString(got[2]) != test.text || !strings.Contains(got[3], test.want) {
			t.Errorf("%+v is explained as %q", test, got)
		}
	}
	c.want(http.StatusBadRequest, "GET /events/live?where=%28")
}

func TestRunsAreChangedInBulk(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()
	b.sendFailures("web01", "web02", "db01")
	idOf := func(minion string) string { return n.Runs(reactor.Query{Minion: minion})[0].ID }
	box := func(minion string) string { return fmt.Sprintf("[name=run][value=%q]", idOf(minion)) }

	t.Log("a selection outlasts a refresh, a reload, and its rows' leaving the page")
	b.open("/runs?status=failed")
	b.expect(element("#selection button")+".disabled", "true")
	b.click(box("web01"))
	b.click(box("web02"))
	b.sendFailures("db02")
	b.see("#runs", "db02")
	b.expect(texts("tr:has(:checked) .host"), "web02|web01")
	b.look("runs-selected")
	b.eval("setTimeout(() => location.reload())")
	b.await(`performance.getEntriesByType("navigation")[0].type + `+texts("tr:has(:checked) .host"), "reloadweb02|web01")
	var others []string
	for i := range pageSize {
		others = append(others, fmt.Sprint("app", i))
	}
	b.sendFailures(others...)
	b.see("#selected", "2 selected, 2 of them no longer listed")

	t.Log("the confirmation names the count, and the report says what was not done")
	b.follow("[formaction='/bulk/dismiss/preview']")
	b.see("h1", "Dismiss 2 runs?")
	b.look("bulk-confirm")
	n.MustRun("runs", "dismiss", idOf("web02"))
	b.follow("#confirm button")
	b.see("h1", "Dismissed 1 of 2 runs")
	b.see(".outcome", "1 refused", "cancelled", "web02")
	b.look("bulk-report")
	n.AwaitRuns(reactor.Query{Status: "cancelled"}, 2)

	t.Log("the page has fewer runs than the filter picks")
	b.follow(".heading .button")
	b.click("#select-page")
	b.follow("[formaction='/bulk/retry/preview']")
	b.see("h1", fmt.Sprintf("Retry %d runs?", pageSize))
	b.goBack("/runs?status=failed")
	b.click("[name=all]")
	b.follow("[formaction='/bulk/retry/preview']")
	b.see("h1", fmt.Sprintf("Retry %d runs?", pageSize+2))

	t.Log("a run that fails after the count is not among those that are changed")
	b.open("/runs?key=db")
	b.fill("[name=since]", "1h")
	b.follow(".filter button")
	b.expect(`[...new URLSearchParams(location.search).keys()]`, "key,since,zone")
	b.click("[name=all]")
	b.follow("[formaction='/bulk/retry/preview']")
	b.sendFailures("db03")
	n.Write("healthy", "")
	b.follow("#confirm button")
	b.see("h1", "Retried 2 runs")
	n.AwaitRuns(reactor.Query{Status: "succeeded"}, 2)
	b.open("/runs?key=db&status=failed")
	b.expect(texts("#runs .host"), "db03")

	b.open("/events?where=dta.n+%3E+0")
	b.look("events-bad-filter")
	b.open("/events?minion=db01")
	b.look("events-of-minion")
}

func TestABulkChangeKeepsToItsList(t *testing.T) {
	n := start(t, "")
	for _, id := range []string{"web1", "web1", "web2"} {
		n.MustRun("send", "app/deploy", fmt.Sprintf(`{"id": %q, "env": "prod", "version": 1}`, id))
	}
	n.AwaitRuns(reactor.Query{Status: "waiting"}, 2)
	denied := n.Runs(reactor.Query{Minion: "web2"})[0].ID
	n.MustRun("runs", "deny", denied)
	n.AwaitRuns(reactor.Query{Status: "failed"}, 1)
	c := signedIn(t, n)
	preview := func(action string, form ...string) string {
		return c.want(http.StatusOK, "POST /bulk/"+action+"/preview", form...).body
	}
	mustHave(t, preview("cancel", "all", "on"), "Cancel 2 runs?")
	mustHave(t, preview("cancel", "all", "on", "status", "queued"), "Cancel 1 run?")
	mustHave(t, preview("dismiss", "all", "on", "status", "queued"), "There is no run to dismiss")
	mustHave(t, preview("retry", "all", "on"), "There is no run to retry", "1 left out", "denied")
	mustHave(t, preview("retry", "run", denied+" nonsense"), "Retry 1 run?", "1 refused")
	c.want(http.StatusBadRequest, "POST /bulk/retry/preview")
	c.want(http.StatusBadRequest, "POST /bulk/cancel/preview", "all", "on", "since", "soon")
	c.want(http.StatusNotFound, "POST /bulk/approve", "run", denied)

	t.Log("a double click acts once, and gets the same report")
	confirm := func() string {
		return c.want(http.StatusSeeOther, "POST /bulk/dismiss", "run", denied, "reason", "it is moot", onceField, "1").header.Get("Location")
	}
	report := confirm()
	if again := confirm(); again != report {
		t.Errorf("the reports are %s and %s", report, again)
	}
	mustHave(t, c.get(report), "Dismissed 1 run")
	mustHave(t, c.get("/runs/"+denied), "it is moot")
}
