package console

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/offline/demo"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/saltevent"
)

var (
	passing  = saltevent.Highstate(saltevent.State{ID: "motd"})
	changing = saltevent.Highstate(saltevent.State{ID: "motd", Changed: true})
	failing  = saltevent.Highstate(saltevent.State{ID: "motd", Changed: true}, saltevent.State{ID: "nginx", Failure: "Service nginx failed to start"})
	drifting = saltevent.TestRun(saltevent.State{ID: "sshd_config", Changed: true})
)

// sendAll sends events as an admin, which counts as if Salt had.
func sendAll(n *natrontest.Natron, events ...event.Event) {
	var file strings.Builder
	for _, e := range events {
		fmt.Fprintf(&file, `{"tag": %s, "data": %s}`+"\n", must(json.Marshal(e.Tag)), e.Data)
	}
	n.MustRun("send", "--file", n.Write("fleet.jsonl", file.String()))
}

// returnsOfFleet has one highstate for each minion. One in 50 fails, and one in 10 of the others changes.
func returnsOfFleet(size int) []event.Event {
	stems := []string{"web", "web", "web", "app", "app", "db", "cache"}
	events := make([]event.Event, size)
	for i := range events {
		job := passing
		switch {
		case i%50 == 7:
			job = failing
		case i%10 == 3:
			job = changing
		}
		events[i] = job.From(fmt.Sprintf("%s%05d.example.com", stems[i%len(stems)], i))
	}
	return events
}

func TestASmallFleetInABrowser(t *testing.T) {
	n := start(t, "")
	b := newBrowser(t, n)
	b.signIn()
	b.follow(".top [href='/fleet']")
	b.see("#overview", "no Salt master", "config: /etc/salt/master")
	b.look("fleet-empty")

	t.Log("the page fills in by itself, with the worst minions first")
	const odd = ` ../a b&c=%2F#?*"><img class="injected">`
	sendAll(n, passing.From("web01"), failing.From("web02"), failing.From(odd), changing.From("db01"), passing.From("db02"), drifting.From("db02"))
	b.await(texts(".tiles small"), "failed|changed|drifted|ok|failed")
	b.expect(texts(".roster .whole-row:not([href*=injected])"), "web02|db02|db01|web01")
	b.see("#causes", "nginx", "2 minions", "since", "Service nginx failed to start")
	b.expect(texts(".days tfoot td:last-child"), "5|2|1|·")
	b.look("fleet-small")

	t.Log("a count filters, a search narrows that, and a cause leads to its minions")
	b.follow(".tallies .failed")
	b.see("#map", "2 minions")
	b.fill("[name=q]", "web*")
	b.follow(".filter button")
	b.expect(texts(".tiles code"), "web02")
	b.open("/fleet")
	b.follow(".cause .status")
	b.see("#map", "2 minions with one cause")

	t.Log("any id leads to its minion's page, and on to its events")
	b.follow(".tiles a")
	b.expect(element("h1 code")+".textContent", odd)
	b.see("#highstate", "1 failed", "1 changed", "Service nginx failed to start", "+new")
	b.look("minion-odd")
	b.follow(".actions [href^='/events']")
	b.expect(`document.querySelectorAll("#feed tr").length`, "1")

	t.Log("a minion's page follows its holds, highstates, drift and runs, and what is folded stays so")
	b.open(minionPath("web02"))
	b.click("#highstate .state summary")
	n.MustRun("silence", "add", "--minion", "db*", "--reason", "for another")
	b.sendFailures("web02")
	n.MustRun("silence", "add", "--minion", "web*", "--reason", "new disks")
	sendAll(n, drifting.From("web02"))
	b.see("#drift", "1 would change", "sshd_config")
	b.expect(texts(".hold q"), "new disks")
	b.expect(element("#highstate .state")+".open", "false")
	b.see("#timeline", "state.apply", "verify", "test run")
	b.look("minion")
	sendAll(n, passing.From("web02"))
	b.see("#highstate", "1 unchanged")
	b.see("#drift", "None is on record")

	b.open(minionPath("nobody"))
	b.see("main", "It has no record", "No event, job or run")
	b.look("minion-unknown")
}

func TestALargeFleetInABrowser(t *testing.T) {
	size := natrontest.Length(1500, 10_000)
	n := start(t, "")
	sendAll(n, returnsOfFleet(size)...)
	b := newBrowser(t, n)
	b.signIn()
	b.open("/fleet")
	const cells = `document.querySelectorAll(".cells a").length`
	b.await(cells, fmt.Sprint(size))
	b.expect(texts(".stem code"), "app|cache|db|web")
	b.look("fleet-large")

	t.Log("a refresh sends only the cells near one that has changed")
	const minion = "web00000.example.com"
	cell := fmt.Sprintf(".cells [href=%q]", minionPath(minion))
	b.eval(element(cell) + ".focus()")
	sendAll(n, failing.From(minion))
	b.await("document.activeElement.className + ' ' + document.activeElement.title", "failed "+minion+": failed")
	b.expect(cells, fmt.Sprint(size))
	sizes := func(kind string) string {
		return fmt.Sprintf(`performance.getEntriesByType(%q).findLast((each) => each.name.endsWith("/fleet")).decodedBodySize`, kind)
	}
	t.Logf("the page has %s bytes, and its refresh %s", b.eval(sizes("navigation")), b.eval(sizes("resource")))
	b.expect(sizes("resource")+" < 70000", "true")

	t.Log("a new minion moves the others along, and each cell leads to its own")
	sendAll(n, passing.From("web0"))
	b.await(cells, fmt.Sprint(size+1))
	b.follow(cell)
	b.see("h1", minion)
}

// storeDemoPast gives the bus at a NATS server the demo's two weeks, in which mail01 is lost.
func storeDemoPast(t *testing.T, url string) {
	conn := must(nats.Connect(url))
	defer conn.Close()
	events := must(bus.Open(t.Context(), conn, bus.Options{}))
	defer events.Close()
	if err := demo.StorePast(t.Context(), events); err != nil {
		t.Fatal(err)
	}
}

func TestAFleetWithAPastAndSeveralMastersInABrowser(t *testing.T) {
	busURL := "nats://" + natrontest.StartNATS(t, 1, "")[0].Address
	n := natrontest.New(t, fmt.Sprintf("bus: {url: %q, retain: 30d}\nsalt: {config: master, name: east, masters: [east, west]}", busURL))
	b := newBrowser(t, n)
	storeDemoPast(t, busURL)
	n.Write("master", "root_dir: "+n.Dir)
	n.Launch()
	sendAll(n, returnsOfFleet(maxNamed)...) // too many for tiles
	b.signIn()
	b.open("/fleet")
	b.see("#map", "108 minions")

	t.Log("each master has its state")
	b.await(texts(".masters b, .masters .status"), "east|away|west|away")
	b.expect(`document.querySelectorAll(".masters time").length`, "2")

	t.Log("a lost minion's cell is a ring of a colour of its own, as large as the others")
	b.expect(`[...document.querySelectorAll(".cells .lost")].map((cell) => cell.title)`, "mail01.lab.test: lost, highstate not returned")
	style := func(selector, property string) string {
		return "getComputedStyle(" + element(selector) + ")." + property
	}
	b.expect(style(".cells .lost", "backgroundColor"), "rgba(0, 0, 0, 0)")
	b.expect(style(".cells .lost", "boxShadow")+".startsWith("+style(".tallies .lost b", "color")+")", "true")
	b.expect(style(".cells .lost", "width"), b.eval(style(".cells .ok", "width")))

	t.Log("each day's bar is as high as its count says, with its failures at the bottom")
	b.expect(`[...document.querySelectorAll(".days .lost td")].filter((day) => day.textContent === "1").length`, "2")
	const days = `[...document.querySelectorAll(".days svg")].map((bar, i) => ({
		Height: [...bar.children].reduce((sum, part) => sum + part.getBoundingClientRect().height, 0) / bar.clientHeight,
		Lowest: bar.firstElementChild?.getAttribute("class"),
		All: Number(document.querySelector(".days tfoot tr").cells[i + 1].textContent) || 0,
		Failed: Number(document.querySelector(".days tr.failed").cells[i + 1].textContent) || 0,
	}))`
	var drawn []drawnDay
	if err := json.Unmarshal([]byte(b.eval("JSON.stringify("+days+")")), &drawn); err != nil || len(drawn) != chartDays {
		t.Fatalf("the chart has %d days: %v", len(drawn), err)
	}
	peak := slices.MaxFunc(drawn, func(a, b drawnDay) int { return a.All - b.All }).All
	for i, day := range drawn {
		const tolerance = 0.1 // for the least heights of small parts
		isToScale := math.Abs(day.Height-float64(day.All)/float64(peak)) < tolerance
		if !isToScale || (day.Lowest == "failed") != (day.Failed > 0) {
			t.Errorf("day %d is drawn as %+v, and the tallest has %d", i, day, peak)
		}
	}
	b.look("fleet-past")
	b.follow(".cells .lost")
	b.see("#minion", "mail01.lab.test", "It does not answer pings")
	b.look("minion-lost")
}

// A drawnDay is a column of the chart. Height is a share of the whole, and Lowest the class of its bottom part.
type drawnDay struct {
	Height      float64
	Lowest      string
	All, Failed int
}

func TestMinionsAndTimelinesComeInPages(t *testing.T) {
	n := start(t, "")
	const count = 2*pageSize + 7
	events := returnsOfFleet(count)
	for i := range count {
		events = append(events, saltevent.Sent("db1", fmt.Sprint("app/noted/", i), nil))
	}
	sendAll(n, events...)
	c := signedIn(t, n)
	for path, item := range map[string]string{
		"/fleet":             `<tr data-row="([^"]+)"`,
		minionPath("db1"):    `<code>app/noted/(\d+)`,
		"/events?minion=db1": `data-seq="(\d+)"`,
	} {
		got := c.walk(path, item)
		if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(got) != count || len(distinct) != count {
			t.Errorf("the pages of %s have %d items, %d of them distinct; want %d", path, len(got), len(distinct), count)
		}
	}
	mustHave(t, html.UnescapeString(c.want(http.StatusBadRequest, "GET /fleet?state=lots").body), `"lost"`)
	c.want(http.StatusBadRequest, "GET /minion?id=db1&cursor=nonsense")
	c.want(http.StatusNotFound, "GET /minion")
}

func TestAFleetWithAMasterAndNoMinion(t *testing.T) {
	n := natrontest.New(t, "salt: {config: master}")
	n.Write("master", "root_dir: "+n.Dir)
	n.Launch()
	mustHave(t, signedIn(t, n).get("/fleet"), "No minion yet", "test.ping")
}

func TestAnIncompleteFleetSaysSo(t *testing.T) {
	n := start(t, "")
	keys := make([]event.Event, roster.MaxUnaccepted)
	for i := range keys {
		keys[i] = saltevent.Key(fmt.Sprint("new", i), "pend")
	}
	sendAll(n, keys...)
	c := signedIn(t, n)
	n.Eventually(func() error {
		if page := c.get("/fleet"); !strings.Contains(page, "no more are listed") {
			return fmt.Errorf("the page seems complete:\n%.3000s", page)
		}
		return nil
	})
	mustHave(t, c.get(minionPath("new1")), "This may be incomplete", "Its key is pending")
}

func TestOnlyAMinionThatIsWellLooksSo(t *testing.T) {
	highstates := []*roster.Highstate{nil, {Status: roster.OK}, {Status: roster.Changed}, {Status: roster.Failed}, {Status: roster.OutcomeUnknown}}
	keys := append(roster.Keys(), roster.KeyUnknown)
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		m := roster.Minion{
			State:     roster.States()[random.IntN(3)],
			Key:       keys[random.IntN(len(keys))],
			Highstate: highstates[random.IntN(len(highstates))],
			Drift:     []*roster.Drift{nil, {}}[random.IntN(2)],
			Failures:  make([]roster.Failure, random.IntN(2)),
		}
		hasKey := m.Key == roster.KeyAccepted || m.Key == roster.KeyUnknown
		isWell := hasKey && m.State == roster.Up && m.Outcome() == roster.OK && m.Drift == nil && len(m.Failures) == 0
		if isWell != (conditionOf(m) == conditionOK) || isWell != (describe(m) == "ok") || describe(m) == "" {
			t.Fatalf("%+v is %v, and described as %q", m, conditionOf(m), describe(m))
		}
	}
}

func TestAnyIDSurvivesItsCellAndItsFilter(t *testing.T) {
	cell := regexp.MustCompile(`^<a href="([^"<>]*)" class="\w+" title="[^"<>\x{202e}]*"></a>$`)
	pieces := []string{"web", " ", `"`, "'", "<", ">", "&", "+", "%2F", "/", "..", "#", "?", "*", "\n", "\u202e", "é", "\xff"}
	random := rand.New(rand.NewPCG(9, 10))
	for range 2000 {
		var id, written strings.Builder
		for range 1 + random.IntN(5) {
			id.WriteString(pieces[random.IntN(len(pieces))])
		}
		writeCell(&written, roster.Minion{ID: id.String()})
		match := cell.FindStringSubmatch(written.String())
		if match == nil || must(url.Parse(html.UnescapeString(match[1]))).Query().Get("id") != id.String() {
			t.Fatalf("the cell of %q is %s", &id, &written)
		}
		filter := readFilter(visit{Request: &http.Request{Form: url.Values{"minion": {minionFilter(id.String())}}}})
		if filter.minion != id.String() || !filter.IsValid() {
			t.Fatalf("the filter for %q is for %q, with the problems %v", &id, filter.minion, filter.problems)
		}
	}
}

func TestTheStemOfAnID(t *testing.T) {
	for id, want := range map[string]string{"web07.example.com": "web", "k8s-worker-12a": "k8s-worker", "mail.example.com": "mail", "10.0.0.1": "", "büro3": "büro"} {
		if got := stemOf(id); got != want {
			t.Errorf("the stem of %s is %q, want %q", id, got, want)
		}
	}
}

func TestOneFailureShowsInItsDay(t *testing.T) {
	chart := newDayChart([]roster.Day{{Date: "2026-03-01"}, {Date: "2026-03-02", OK: 100_000, Changed: 1, Failed: 1, Unknown: 1}})
	parts := chart.Days[1].Parts
	if len(chart.Days[0].Parts) > 0 || parts[0] != (barPart{roster.Failed, 100 - minShare, minShare}) || parts[3].Top < 0 {
		t.Errorf("the chart is %+v", chart)
	}
}

// BenchmarkFleetPages asks a service that knows 10,000 minions, over HTTP.
func BenchmarkFleetPages(b *testing.B) {
	n := natrontest.New(b, "")
	n.Start()
	sendAll(n, returnsOfFleet(10_000)...)
	client := n.Client()
	fetch := func(b *testing.B, path, versions string) string {
		request := must(http.NewRequestWithContext(b.Context(), http.MethodGet, client.URL+path, nil))
		request.Header.Set("Authorization", "Bearer "+client.Token)
		request.Header.Set("Natron-Versions", versions)
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %v, %v", path, response, err)
		}
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	var versions []string
	n.Eventually(func() error {
		page := fetch(b, "/fleet", "")
		versions = regexp.MustCompile(`data-version="\w+"`).FindAllString(page, -1)
		if !strings.Contains(page, "10000 minions") {
			return fmt.Errorf("the fleet is not whole:\n%.3000s", page)
		}
		return nil
	})

	for _, test := range []struct{ name, path, versions string }{
		{"fleet", "/fleet", ""},
		{"refresh", "/fleet", strings.Join(versions, ",")},
		{"failed", "/fleet?highstate=failed", ""},
		{"minion", minionPath("web00007.example.com"), ""},
	} {
		b.Run(test.name, func(b *testing.B) {
			var size int
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				size = len(fetch(b, test.path, test.versions))
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(float64(size), "bytes")
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}
