package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/natron/natron/reactor"
)

func TestNoWorkIsLost(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()

	t.Log("Back leads to a result of Try")
	b.open("/try")
	b.fill("textarea", `{"tag": "app/quick"}`)
	b.follow(".try button")
	b.follow(".verdict a")
	b.goBack("/try")
	b.see("#plans", "matches", "quick")
	b.expect(element("textarea")+".value", `{"tag": "app/quick"}`)

	t.Log("after Back, a filter says what its page shows")
	b.open("/runs?key=db")
	b.do(chromedp.KeyEvent("/"))
	b.expect("document.activeElement.name", "key")
	b.fill("[name=key]", "")
	b.do(chromedp.KeyEvent("web"))
	b.follow(".filter button")
	b.goBack("/runs?key=db")
	b.await(element("[name=key]")+".value", "db")

	t.Log("a form outlasts its session, and is not sent unseen")
	b.open("/silences")
	b.fill("[name=rule]", "quick")
	b.fill("[name=effect]", "defer")
	b.fill("[name=reason]", "a long story")
	b.eval(`fetch("/logout", {method: "POST"})`)
	b.see("#freshness", "Your session has ended")
	b.follow(".silence button")
	b.fill("[name=token]", n.Client().Token)
	b.follow("#login button")
	b.see("main", "Nothing was done", "No silences")
	b.look("unsent")
	b.follow(".silence button")
	b.see("#silences", "quick", "defers", "a long story")
	b.expect(element("[name=reason]")+".value + "+element("#unsent")+".hidden + sessionStorage.length", "true0")

	t.Log("the second page of failed runs stays in place when the first one's last run has left")
	var keys []string
	for i := range pageSize + 2 {
		keys = append(keys, fmt.Sprintf("web%02d", i))
	}
	b.sendFailures(keys...)
	b.open("/runs?status=failed")
	b.do(chromedp.KeyEvent("jjk"))
	b.expect("document.activeElement.closest('tr').rowIndex", "1")
	second := b.eval(element("[rel=next]") + ".getAttribute('href')")
	last := b.eval(element("#runs tbody tr:last-child") + ".dataset.row")
	n.Write("healthy", "")
	n.MustRun("runs", "retry", last)
	n.AwaitRuns(reactor.Query{Rule: "verify", Status: "succeeded"}, 1)
	b.open(second)
	b.expect(texts("#runs .key"), "web01|web00")
}

// slowLink is a proxy that lets each form arrive, and never delivers the answer to
// every other one. Its path /stuck answers once that has happened.
func slowLink(t *testing.T, to string) (address string) {
	isStuck := make(chan struct{}, 1)
	var posts atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(to)))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		r := response.Request
		if r.Method == http.MethodPost && r.URL.Path != "/login" && posts.Add(1)%2 == 1 {
			isStuck <- struct{}{}
			<-r.Context().Done()
		}
		return nil
	}
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("/stuck", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-isStuck:
		case <-r.Context().Done():
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestADoubleClickActsOnce(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	address := slowLink(t, n.Client().URL)
	// Chromium runs no script for a test while a page is being left, so the page itself asks when to click again.
	doubleClick := func(path, selector string) {
		t.Helper()
		b.do(chromedp.Navigate(address + path))
		script := fmt.Sprintf(`((button) => { fetch("/stuck").then(() => button.click()); button.click() })(%s)`, element(selector))
		b.do(chromedp.Evaluate[chromedp.Void](script))
		b.await(`performance.getEntriesByType("navigation")[0].redirectCount`, "1")
	}
	b.do(chromedp.Navigate(address + "/login#token=" + url.PathEscape(n.Client().Token)))
	b.see("h1", "Runs")

	doubleClick("/silences?rule=quick", ".silence button")
	b.see("#silences", "quick")
	b.expect(`document.querySelectorAll("#silences tbody tr").length`, "1")

	doubleClick("/silences", "#silences button")
	b.see("#silences", "No silences")

	b.sendFailures("web01")
	doubleClick("/runs/"+n.Runs(reactor.Query{Rule: "verify"})[0].ID, "[formaction$=dismiss]")
	b.see("h1", "cancelled")
}

func TestEveryPostedFormCanBeToldFromItsRepeat(t *testing.T) {
	posted := regexp.MustCompile(`(?i)method=\W?post`)
	for _, folder := range []string{"pages", "parts"} {
		for _, entry := range must(files.ReadDir(folder)) {
			source := string(must(files.ReadFile(folder + "/" + entry.Name())))
			if marked := strings.Count(withOnceFields(source), "{{nonce}}"); marked != len(posted.FindAllString(source, -1)) {
				t.Errorf(`%s has a posted form that is not written as <form … method="post">`, entry.Name())
			}
		}
	}
}

func TestAFailedFormMayBeSentAgain(t *testing.T) {
	n := start(t, "")
	c := signedIn(t, n)
	const dismiss = "POST /runs/1-1/dismiss"
	c.want(http.StatusNotFound, dismiss, "once", "a")
	n.Run("send", "app/verify", "--wait")
	c.want(http.StatusSeeOther, dismiss, "once", "a")
	c.want(http.StatusSeeOther, dismiss, "once", "a")
	c.want(http.StatusConflict, dismiss, "once", "b")
}
