package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/slacktest"
)

const hookToken = "the-webhook-token-of-this-test"

const serviceConfig = `
slack: {token: %q, api_url: %q}
webhooks:
  listen: 127.0.0.1:0
  endpoints:
    ci: {scheme: bearer, secret: %q}
`

// surveyService uses every command that prints JSON and every route, and reads the metrics.
func surveyService(t *testing.T, subject subject) facts {
	slack := httptest.NewServer(slacktest.New("ops"))
	t.Cleanup(slack.Close)
	f := facts{}
	open := func(moreConfig string) session {
		config := fmt.Sprintf(serviceConfig, slacktest.Token, slack.URL+slacktest.APIPath, hookToken)
		n := subject.project(t, config+moreConfig)
		for path, text := range readInputs(t, "testdata/project") {
			n.Write(path, text)
		}
		return session{Natron: n, t: t, facts: f}
	}

	s := open("")
	s.command("plan", "events.jsonl")
	s.command("test")
	s.Start()
	shown := s.makeRuns()
	s.readRuns(shown)
	s.readState()
	s.sendEvents()
	s.sendWebhooks()
	s.changeRuns()
	s.useSilences()
	s.useConsole(shown[0])
	s.makeMistakes()
	s.readMetrics()

	open("").rehearse()
	open("salt: {config: master}\n").readSaltMetrics()
	return f
}

// makeRuns leaves runs of every shape at rest, and returns their ids.
func (s session) makeRuns() []string {
	deployed := s.idOf(s.MustRun("send", "--file", "events.jsonl", "--wait", "--json"))
	s.awaitOutput(`"id"`, "runs", "--json", "--rule", "noted", "--status", "succeeded")

	awaited := s.startRun("await", "waiting")
	s.MustRun("send", "arrived")
	s.awaitOutput(`"id"`, "runs", "--json", "--rule", "await", "--status", "succeeded")

	posted := s.startRun("post", "succeeded")
	s.awaitOutput(`"delivered"`, "runs", "show", posted, "--json")
	s.awaitOutput(`"delivery_error"`, "runs", "show", posted, "--json")
	s.awaitOutput(`"id"`, "runs", "--json", "--rule", "post", "--status", "failed")

	waiting := s.startRun("ask", "waiting")
	failed := s.startRun("broken", "failed")
	s.awaitOutput(`"id"`, "events", "--json", "natron/run/broken/failed")
	return []string{deployed, awaited, posted, waiting, failed}
}

func (s session) readRuns(ids []string) {
	s.command("runs")
	s.call(request{route: "GET /api/v1/runs"})
	s.call(request{route: "GET /api/v1/runs?rule=broken&status=failed&limit=1&results=false"})
	for _, id := range ids {
		s.command("runs show", id)
		s.call(request{route: "GET /api/v1/runs/{id}", id: id})
	}
}

func (s session) readState() {
	s.command("events")
	s.command("status")
	s.command("backtest", "--rules", "edited/first.yaml", "--rules", "edited/second.yaml")
	for _, route := range []string{
		"GET /api/v1/events",
		"GET /api/v1/events?tag=app/noted&since=1h&limit=1&unmasked=true&follow=false",
		"GET /api/v1/rules",
		"GET /api/v1/status",
		"GET /api/v1/backup",
		"GET /healthz",
		"GET /readyz",
	} {
		s.call(request{route: route})
	}
}

func (s session) sendEvents() {
	const deployed = `{"tag": "app/deployed", "data": {"version": "1.5"}, "key": "once"}`
	s.command("send", "unheard")
	s.command("send --wait", "app/deployed", `{"version": "1.5"}`)
	s.call(request{route: "POST /api/v1/events", body: `[{"tag": "unheard"}]`, variant: "a list"})
	id := s.idOf(s.call(request{route: "POST /api/v1/events", body: deployed}))
	s.call(request{route: "POST /api/v1/runs/wait", body: `{"events": ["` + id + `"]}`})
}

func (s session) sendWebhooks() {
	const batch = `[{"specversion": "1.0", "id": "1", "source": "ci", "type": "built"}]`
	for _, r := range []request{
		{route: "POST /hook/ci", token: hookToken, body: `{"ok": true}`},
		{route: "POST /hook/ci/more", token: hookToken, body: `{"ok": true}`},
		{route: "POST /hook/ci", token: hookToken, body: batch, contentType: "application/cloudevents-batch+json", variant: "a batch"},
		{route: "POST /hook/ci", token: "wrong", variant: "a wrong token"},
		{route: "POST /hook/absent"},
		{route: "GET /hook/ci"},
	} {
		r.origin = strings.TrimSuffix(s.HookURL(""), "/hook/")
		s.call(r)
	}
}

// changeRuns takes each action by the command, the API and the console.
func (s session) changeRuns() {
	for _, change := range []struct{ action, tag, status string }{
		{action: "retry", tag: "broken", status: "failed"},
		{action: "dismiss", tag: "broken", status: "failed"},
		{action: "cancel", tag: "ask", status: "waiting"},
		{action: "approve", tag: "ask", status: "waiting"},
		{action: "deny", tag: "ask", status: "waiting"},
	} {
		fresh := func() string { return s.startRun(change.tag, change.status) }
		route := "/runs/{id}/" + change.action
		s.changing(func(s session) {
			s.command("runs "+change.action, fresh(), "--by", "ada")
			s.call(request{route: "POST /api/v1" + route, id: fresh(), body: `{"by": "ada"}`})
			s.submit("POST "+route, fresh(), nil)
		})
	}
}

func (s session) useSilences() {
	const silence = `{"rule": "noted", "key": "db*", "until": "2999-01-01T00:00:00Z", "by": "ada", "reason": "a test"}`
	add := func() string { return s.idOf(s.call(request{route: "POST /api/v1/silences", body: silence})) }

	s.command("silence add", "noted", "db*", "--for", "1h")
	s.command("silence")
	s.command("silence list")
	s.command("silence remove", add())
	s.call(request{route: "GET /api/v1/silences"})
	s.call(request{route: "DELETE /api/v1/silences/{id}", id: add()})
	s.submit("POST /silences", "", url.Values{"rule": {"noted"}, "key": {"db*"}, "for": {"1h"}})
	s.submit("POST /silences/{id}/remove", add(), nil)
}

func (s session) useConsole(runID string) {
	for _, page := range []string{"/", "/runs", "/events", "/events/live", "/events/1", "/rules", "/try", "/silences", "/login", "/static/console.css"} {
		s.call(request{route: "GET " + page})
	}
	s.call(request{route: "GET /runs/{id}", id: runID})
	s.call(request{route: "GET /runs", token: "wrong", variant: "a wrong token"})
	s.submit("POST /try", "", url.Values{"text": {`{"tag": "ask"}`}})
	s.submit("POST /login", "", url.Values{"token": {s.Client().Token}, "name": {"ada"}})
	s.submit("POST /logout", "", nil)
}

// submit sends a form of the console.
func (s session) submit(route, id string, form url.Values) {
	s.t.Helper()
	s.call(request{route: route, id: id, body: form.Encode(), contentType: "application/x-www-form-urlencoded"})
}

func (s session) makeMistakes() {
	waiting := s.startRun("ask", "waiting")
	for _, r := range []request{
		{route: "GET /api/v1/status", token: "wrong", variant: "a wrong token"},
		{route: "GET /api/v1/absent"},
		{route: "GET /api/v1/runs?limit=many"},
		{route: "GET /api/v1/runs/{id}", id: "99999-1", variant: "no such run"},
		{route: "POST /api/v1/runs/{id}/retry", id: waiting, variant: "not failed"},
		{route: "POST /api/v1/events", body: `{}`, variant: "no tag"},
		{route: "POST /api/v1/silences", body: `{}`, variant: "no rule or key"},
	} {
		s.call(r)
	}
}

// rehearse shows the fields that only a dry run fills.
func (s session) rehearse() {
	s.Start("--dry-run")
	id := s.startRun("post", "succeeded")
	s.command("runs show", id)
	s.call(request{route: "GET /api/v1/runs/{id}", id: id})
}

// readSaltMetrics needs only a master's config: the metrics are there while the master is down.
func (s session) readSaltMetrics() {
	// A port of the test's own keeps the service away from a master on this machine.
	port := httptest.NewServer(http.NotFoundHandler())
	s.t.Cleanup(port.Close)
	address, err := url.Parse(port.URL)
	must(s.t, err)
	s.Write("master", fmt.Sprintf("root_dir: %s\ninterface: 127.0.0.1\nret_port: %s\n", s.Dir, address.Port()))
	s.Launch()
	s.call(request{route: "GET /readyz", variant: "the master is down"})
	s.readMetrics()
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (natron_\w+) (\w+)$`)
	metricSeries = regexp.MustCompile(`(?m)^(natron_\w+)\{(.*)\} `)
	metricLabel  = regexp.MustCompile(`(\w+)="([^"]*)"`)
	// The values of these labels are Natron's own words, which queries name.
	wordLabels = []string{"source", "status", "log", "code", "kind"}
)

func (s session) readMetrics() {
	page := s.call(request{route: "GET /metrics"})
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		s.facts.add("metric "+match[1], "is a %s", match[2])
	}
	for _, series := range metricSeries.FindAllStringSubmatch(page, -1) {
		about := "metric " + series[1]
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			s.facts.add(about, "has the label %s", label[1])
			if slices.Contains(wordLabels, label[1]) {
				s.facts.add(about, "has %s", label[0])
			}
		}
	}
}
