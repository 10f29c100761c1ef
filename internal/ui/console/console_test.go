package console

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

func TestGuards(t *testing.T) {
	n := start(t, "admin: {listen: '127.0.0.1:0'}", "--dry-run")
	stranger, user := newClient(t, n), signedIn(t, n)
	wildcards := strings.NewReplacer("{$}", "", "{id}", "1-0", "{seq}", "1", "{action}", "retry")
	for _, pattern := range slices.Sorted(maps.Keys(new(console).routes())) {
		request := wildcards.Replace(pattern)
		if pattern == "/" {
			request = "GET /anything"
		}
		got := stranger.want(http.StatusSeeOther, request)
		mustHave(t, got.header.Get("Location"), "/login?next=")
		mustHave(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		if strings.HasPrefix(request, "POST") {
			for _, user.header = range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"http://other.example"}}} {
				user.want(http.StatusForbidden, request, "rule", "*", "for", "1h")
			}
		}
	}
	user.header = http.Header{}
	mustHave(t, user.get("/silences"), "No silences", "Dry run.")
	user.want(http.StatusUnauthorized, "GET /api/v1/status") // the cookie is for the console alone

	token := n.Client().Token
	stranger.want(http.StatusUnauthorized, "POST /login")
	stranger.want(http.StatusUnauthorized, "POST /login?token="+token)
	got := stranger.want(http.StatusSeeOther, "POST /login", "token", token+"\n", "next", "//other.example/")
	cookie := got.header.Get("Set-Cookie")
	mustHave(t, cookie, "HttpOnly", "SameSite=Lax")
	if to := got.header.Get("Location"); to != "/" || strings.Contains(cookie, token) || strings.Contains(cookie, "Secure") {
		t.Errorf("signing in led to %q, with the cookie %s", to, cookie)
	}

	script := newClient(t, n)
	script.header.Set("Authorization", "Bearer "+token)
	script.get("/runs")
}

func TestBehindAProxy(t *testing.T) {
	n := start(t, "admin: {listen: '127.0.0.1:0', url: 'https://natron.example'}")
	c := newClient(t, n)
	c.header.Set("Origin", "https://natron.example")
	mustHave(t, c.want(http.StatusSeeOther, "POST /login", "token", n.Client().Token).header.Get("Set-Cookie"), "Secure")
}

func TestMistakesAreExplained(t *testing.T) {
	n := start(t, "")
	n.MustRun("send", "app/quick", "--wait")
	run, c := n.Runs(reactor.Query{})[0], signedIn(t, n)
	for _, test := range []struct {
		status  int
		request string
		form    []string
		want    string
	}{
		{404, "GET /nowhere", nil, "no such page"},
		{404, "GET /runs/99-0", nil, "no such run"},
		{404, "GET /runs/nonsense", nil, "no such run"},
		{404, "GET /events/99", nil, "no such page"},
		{404, "GET /events/x", nil, "no such page"},
		{404, "POST /runs/" + run.ID + "/explode", nil, "no such page"},
		{409, "POST /runs/" + run.ID + "/retry", nil, run.ID},
		{409, "GET /runs?status=faild", nil, `"failed"`},
		{409, "POST /silences/none/remove", nil, "none"},
		{400, "POST /silences", []string{"for", "1h"}, "Give a rule or a key"},
		{400, "POST /silences", []string{"rule", "quick", "for", "soon"}, "soon"},
		{400, "POST /silences", []string{"rule", "quick", "for", "0s"}, "in the future"},
		{200, "POST /try", nil, "Paste an event"},
		{200, "POST /try", []string{"text", "\r\n{\"tag\": \"a\",}"}, "Line 2: not valid JSON"},
		{200, "POST /try", []string{"text", "app/quick\t{\"id\": \"web01\"}\r\n"}, "matches"},
		{200, "POST /try", []string{"text", strings.Repeat(`{"tag": "a"}`, maxTried+1)}, "Only the first 20"},
		{200, "POST /try", []string{"text", `{"tag": "app/deploy", "data": {"env": "prod", "version": 1, "token": "t"}}`}, `"token":"********"`},
		{413, "POST /try", []string{"text", strings.Repeat("x", maxForm)}, "10 MiB"},
	} {
		_, body, _ := strings.Cut(c.want(test.status, test.request, test.form...).body, "<main>")
		if !strings.Contains(html.UnescapeString(body), test.want) {
			t.Errorf("%s has no %q:\n%.3000s", test.request, test.want, body)
		}
	}
	if events := n.Events("*"); len(events) != 1 {
		t.Errorf("trying events stored some: %v", events)
	}
}

// walk follows the links to older pages, and returns what item captures on each.
func (c *client) walk(path, item string) (items []string) {
	older := regexp.MustCompile(`rel="next" href="([^"]+)"`)
	for range 20 {
		page := c.get(path)
		for _, m := range regexp.MustCompile(item).FindAllStringSubmatch(page, -1) {
			items = append(items, m[1])
		}
		next := older.FindStringSubmatch(page)
		if next == nil {
			return items
		}
		path = html.UnescapeString(next[1])
	}
	c.Fatal("the pages do not end")
	return nil
}

func TestPagingAndRestart(t *testing.T) {
	n := start(t, "")
	const runs = 2*pageSize + 7
	var file strings.Builder
	for i := range runs {
		fmt.Fprintf(&file, `{"tag": "app/quick", "data": {"id": "web%03d"}}`+"\n", i)
	}
	n.Run("send", "app/verify", "--wait") // it fails
	n.MustRun("send", "--wait", "--file", n.Write("runs.jsonl", file.String()))
	n.MustRun("send", "--file", n.Write("noise.jsonl", strings.Repeat(`{"tag": "noise"}`+"\n", maxScanned+1)))
	n.Stop()
	n.Start()
	c := signedIn(t, n)

	const key = `class="key[^>]*><code>(web\d+)`
	for path, item := range map[string]string{"/runs?rule=quick": key, "/runs?key=web": key, "/events?tag=quick": `data-seq="(\d+)"`} {
		got := c.walk(path, item)
		if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(got) != runs || len(distinct) != runs {
			t.Errorf("the pages of %s have %d items, %d of them distinct; want %d", path, len(got), len(distinct), runs)
		}
	}
	mustHave(t, c.get("/events?tag=quick"), "The search stopped after", "Look further")
	mustHave(t, c.get("/events/live?after=1"), "More arrived than the feed shows")
	for range 2 { // looking again counts nothing twice
		mustHave(t, c.get("/rules"), fmt.Sprintf("<b>%d</b> succeeded", runs), "<b>1</b> failed", "Last error")
	}
}

func TestNotReady(t *testing.T) {
	n := natrontest.New(t, "salt: {config: master}")
	n.Write("master", "root_dir: "+n.Dir)
	n.Launch()
	mustHave(t, signedIn(t, n).get("/rules"), "Not ready:", "event socket")
}
