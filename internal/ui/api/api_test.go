package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
)

const testRules = `
rules:
  - {name: first, on: app/start, steps: [emit: {tag: app/next}]}
  - {name: second, on: app/next, steps: [sleep: 1ms]}
  - {name: broken, on: app/break, steps: [{emit: {tag: app/none}, expect: "false"}]}
  - {name: asks, on: app/ask, steps: [approve: {}]}
  - name: roll
    description: Roll it out.
    run_by: [sre]
    inputs:
      hosts: {type: list}
      build: {type: number, default: 1}
      token: {type: text, default: hunter2}
    steps:
      - id: roll
        each:
          items: ${{ inputs.hosts }}
          steps: [call: {flow: visit, with: {host: "${{ item }}"}}]
  - {name: never, on: app/never, window: {cron: "0 0 29 2 *", for: 1m}, steps: [fail: at last]}
flows:
  - name: visit
    description: Visit one host.
    inputs: {host: {type: minion}}
    steps: [{if: inputs.host == "bad", fail: refused}, {if: inputs.host == "shy", approve: {text: "Sure?"}}]
`

// A rig is the API over a real bus and reactor.
type rig struct {
	*testing.T
	server        *Server
	client        *Client
	document      document
	authorization string

	bus      *bus.Bus
	reactor  *reactor.Reactor
	notReady error
	// changed is called once the reactor has stored someone's change, before the API hears of it.
	changed func()
	// endRequests cancels the context of every request, as a shutdown does.
	endRequests func()
}

type answer struct {
	status int
	header http.Header
	body   string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRig(t *testing.T) *rig {
	log := slog.New(slog.DiscardHandler)
	nats := must(embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: log}))
	t.Cleanup(nats.Close)
	conn := must(nats.Connect())
	t.Cleanup(conn.Close)
	b := must(bus.Open(t.Context(), conn, bus.Options{Logger: log}))
	t.Cleanup(b.Close)
	made := &rig{T: t, document: readDocument(t), authorization: "Bearer sesame", bus: b, changed: func() {}}
	set := must(rules.Parse("rules.yaml", []byte(testRules), rules.Options{}))
	minions := must(fleet.Open(t.Context(), fleet.Config{Bus: b, Dir: t.TempDir(), Logger: log}))
	var following sync.WaitGroup
	following.Go(func() { minions.Run(t.Context()) })
	t.Cleanup(following.Wait)
	cfg := reactor.Config{Bus: b, Rules: set, Logger: slog.New(changeWatcher{Handler: slog.DiscardHandler, rig: made})}
	hooks.Attach(&cfg, minions.Hooks())
	r := reactor.New(cfg)
	made.reactor = r
	stopped := make(chan error)
	go func() { stopped <- r.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})

	made.server = &Server{Logger: log, Control: control.New(control.Config{
		Bus:         b,
		Reactor:     r,
		Fleet:       minions,
		Token:       "sesame",
		Version:     "test",
		Ready:       func() error { return errors.Join(made.notReady, b.Ready()) },
		ReloadError: func() error { return nil },
	})}
	mux := http.NewServeMux()
	made.server.Register(mux)

	requests, endRequests := context.WithCancel(t.Context())
	made.endRequests = endRequests
	web := httptest.NewUnstartedServer(mux)
	web.Config.BaseContext = func(net.Listener) context.Context { return requests }
	web.Start()
	t.Cleanup(web.Close)
	made.client = &Client{URL: web.URL, Token: "sesame", HTTP: web.Client()}
	return made
}

// A changeWatcher reads the reactor's log, where a stored change is the record that says by whom.
type changeWatcher struct {
	slog.Handler
	rig *rig
}

func (changeWatcher) Enabled(context.Context, slog.Level) bool { return true }

func (c changeWatcher) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "by" {
			c.rig.changed()
		}
	}
	return nil
}

// want makes a request such as "GET /healthz", and checks the answer against the OpenAPI file too.
func (r *rig) want(status int, request, body string, parts ...string) answer {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := must(http.NewRequestWithContext(r.Context(), method, r.client.URL+path, strings.NewReader(body)))
	req.Header.Set("Authorization", r.authorization)
	resp, err := r.client.HTTP.Do(req)
	if err != nil {
		r.Fatal(err)
	}
	defer resp.Body.Close()
	got := answer{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
	if got.status != status {
		r.Fatalf("%s: got %d, want %d: %.500s", request, got.status, status, got.body)
	}
	for _, part := range parts {
		if !strings.Contains(got.body, part) {
			r.Errorf("%s: no %s in %.2000s", request, part, got.body)
		}
	}
	if err := r.document.check(req, got); err != nil {
		r.Errorf("openapi.yaml: %v", err)
	}
	return got
}

func (a answer) id() string {
	var first struct{ ID string }
	_ = json.NewDecoder(strings.NewReader(a.body)).Decode(&first)
	return first.ID
}

func (a answer) lines() int { return strings.Count(a.body, "\n") }

func TestEveryRouteNeedsTheToken(t *testing.T) {
	r := newRig(t)
	for _, r.authorization = range []string{"", "Bearer", "Bearer sesam", "Bearer sesame2", "sesame", "Basic sesame"} {
		for pattern := range r.server.routes() {
			r.want(401, strings.NewReplacer("{id}", "1-1", "{action}", "retry").Replace(pattern), `{"tag": "a"}`, "token")
		}
		r.want(401, "GET /api/v2/anything", "")
		r.want(200, "GET /healthz", "", "ok")
		r.want(200, "GET /readyz", "", "ready")
	}
	r.authorization = "bearer sesame"
	if got := r.want(200, "GET /api/v1/events", ""); got.body != "" {
		t.Errorf("a refused request stored %s", got.body)
	}
	r.notReady = errors.New("no master")
	r.want(503, "GET /readyz", "", "no master")
	r.want(200, "GET /api/v1/status", "", `"not_ready":"no master"`)
}

func TestRunsAndSilences(t *testing.T) {
	r := newRig(t)
	react := func(event string, parts ...string) answer {
		id := r.want(202, "POST /api/v1/events", event).id()
		return r.want(200, "POST /api/v1/runs/wait", fmt.Sprintf(`{"events": [%q]}`, id), parts...)
	}
	first := react(`{"tag": "app/start", "data": {"id": "web01"}}`, `"succeeded"`).id()
	failed := react(`{"tag": "app/break"}`, `"failed"`).id()
	r.want(200, "GET /api/v1/runs/"+first, "", `"triggers":[`, `"caused":[`, `"rule":"second"`)
	r.want(200, "GET /api/v1/runs?status=failed&rule=broken&results=false", "", failed)
	if got := r.want(200, "GET /api/v1/runs?limit=2", ""); got.lines() != 2 {
		t.Errorf("a limit of 2 gave %s", got.body)
	}
	r.want(200, "GET /api/v1/status", "", `"failed":1`, `"owner":true`)
	r.want(409, "POST /api/v1/runs/"+first+"/retry", "", first)
	r.want(200, "POST /api/v1/runs/"+failed+"/dismiss", `{"by": "Ada"}`, `"cancelled"`, "Ada")

	until := time.Now().Add(time.Hour).Format(time.RFC3339)
	silence := r.want(201, "POST /api/v1/silences", `{"rule": "bro*", "until": "`+until+`"}`, `"key":"*"`).id()
	react(`{"tag": "app/break"}`, `"skipped"`, silence)
	r.want(200, "GET /api/v1/silences", "", silence)
	r.want(204, "DELETE /api/v1/silences/"+silence, "")
	r.want(409, "DELETE /api/v1/silences/"+silence, "", silence)

	r.want(200, "GET /api/v1/rules", "", `"name":"first"`, `"line":3`)
	r.want(200, "GET /api/v1/backup", "", "\x1f\x8b")
	if err := r.client.Backup(t.Context(), io.Discard); err != nil {
		t.Error(err)
	}
}

func TestEvents(t *testing.T) {
	r := newRig(t)
	r.want(202, "POST /api/v1/events", `[]`, `"ids":[]`)
	for range 2 {
		r.want(202, "POST /api/v1/events", `[{"tag": "a/1", "key": "1"}, {"tag": "a/2", "key": "2", "data": {"z": 1.0, "password": "p"}}]`, `"ids":["`)
	}
	r.want(202, "POST /api/v1/events", `{"tag": "webhook/git", "source": "webhook"}`)
	for query, lines := range map[string]int{"": 3, "tag=a/*": 2, "limit=1": 1, "since=1h": 3, "since=2999-01-01": 0, "follow=false": 3} {
		if got := r.want(200, "GET /api/v1/events?"+query, ""); got.lines() != lines {
			t.Errorf("%s: want %d events, got %s", query, lines, got.body)
		}
	}
	r.want(200, "GET /api/v1/events?tag=a/*&limit=1", "", `{"z":1.0,"password":"********"}`)
	r.want(200, "GET /api/v1/events?unmasked=true", "", `"password":"p"`, `"source":"api","cause":null,"seq":3`)

	var tags []string
	for e, err := range r.client.Events(t.Context(), EventQuery{Tag: "a/*", Limit: 1, Follow: true}) {
		if tags = append(tags, e.Tag); err != nil || len(tags) == 2 {
			break
		}
		r.want(202, "POST /api/v1/events", `[{"tag": "b"}, {"tag": "a/3"}]`)
	}
	if fmt.Sprint(tags) != "[a/2 a/3]" {
		t.Errorf("following gave %q", tags)
	}
}

func TestMistakesAreNamedAndChangeNothing(t *testing.T) {
	r := newRig(t)
	large := func(size int) string { return `{"tag": "a", "data": {"x": "` + strings.Repeat("x", size) + `"}}` }
	for _, test := range []struct {
		status              int
		request, body, want string
	}{
		{400, "POST /api/v1/events", ``, "JSON"},
		{400, "POST /api/v1/events", `{"tag": "a"`, "JSON"},
		{400, "POST /api/v1/events", `"a"`, "want {"},
		{400, "POST /api/v1/events", `[{"tag": "a"}, {"data": {}}]`, "event 2: event has no tag"},
		{400, "POST /api/v1/events", `{"tag": "a", "data": [1]}`, "must be a JSON object"},
		{400, "POST /api/v1/events", "{\"tag\": \"a\"}\n{\"tag\": \"b\"}", "one array"},
		{400, "POST /api/v1/events", `{"tag": "` + strings.Repeat("a", bus.MaxTagSize+1) + `"}`, "4 KiB"},
		{400, "POST /api/v1/events", `{"tag": "a", "data": ` + strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 301), "200"},
		{413, "POST /api/v1/events", large(bus.MaxEventSize), "8 MiB"},
		{413, "POST /api/v1/events", large(maxBody), "8 MiB"},
		{400, "GET /api/v1/events?limit=-1", "", "limit"},
		{400, "GET /api/v1/events?since=yesterday", "", "yesterday"},
		{400, "GET /api/v1/events?follow=1", "", "true or false"},
		{400, "GET /api/v1/runs?status=faild", "", "did you mean"},
		{404, "GET /api/v1/runs?event=none", "", "none"},
		{404, "GET /api/v1/runs/9-9", "", "no such run"},
		{404, "POST /api/v1/runs/9-9/retry", "", "no such run"},
		{404, "POST /api/v1/runs/9-9/explode", "", "explode"},
		{404, "POST /api/v1/runs/wait", `{"events": ["none"]}`, "none"},
		{400, "POST /api/v1/silences", `{"until": "2999-01-01T00:00:00Z"}`, "a rule or a key"},
		{400, "POST /api/v1/silences", `{"rule": "a", "kye": "b", "until": "2999-01-01T00:00:00Z"}`, "kye"},
		{400, "POST /api/v1/silences", `{"rule": "a"}`, "future"},
		{404, "PUT /api/v1/events", "", "has no PUT"},
	} {
		r.want(test.status, test.request, test.body, test.want)
	}
	if left := r.want(200, "GET /api/v1/events", "").body + r.want(200, "GET /api/v1/silences", "").body; left != "" {
		t.Errorf("refused requests left %.500s", left)
	}
}

// A list that ends early must never pass for a whole one.
func TestAListThatBreaksOff(t *testing.T) {
	for _, test := range []struct {
		good        int
		breakOff    func() error
		want        string
		unavailable bool
	}{
		{0, func() error { return fmt.Errorf("disk failed: %w", store.ErrUnavailable) }, "disk failed", true},
		{2, func() error { return errors.New("disk failed") }, "disk failed", false},
		{2, func() error { return context.Canceled }, "shutting down", false},
		{2, func() error { panic(http.ErrAbortHandler) }, "broke off", true},
	} {
		s := &Server{Control: control.New(control.Config{Token: "sesame"})}
		web := httptest.NewServer(s.guard(func(w http.ResponseWriter, _ request) error {
			return replyList(w, func(yield func(Rule, error) bool) {
				for range test.good {
					yield(Rule{Name: "a"}, nil)
					_ = http.NewResponseController(w).Flush()
				}
				yield(Rule{}, test.breakOff())
			}, 0)
		}))
		good, last := 0, error(nil)
		for _, err := range (&Client{URL: web.URL, Token: "sesame", HTTP: web.Client()}).Rules(t.Context()) {
			if last = err; err == nil {
				good++
			}
		}
		web.Close()
		if good != test.good || !strings.Contains(fmt.Sprint(last), test.want) || test.unavailable && !errors.Is(last, ErrUnavailable) {
			t.Errorf("want %d items and %q, got %d and %v", test.good, test.want, good, last)
		}
	}
}

func TestSendAllKeepsOrderAndPassesOnBadEvents(t *testing.T) {
	r := newRig(t)
	const total = 2*maxBatch + 3
	var want bytes.Buffer
	events := func(yield func(bus.Event, error) bool) {
		for i := range total {
			tag := fmt.Sprint("n/", i)
			if i == maxBatch {
				tag = ""
			}
			want.WriteString(tag)
			if !yield(bus.NewEvent(bus.SourceAPI, tag, nil)) {
				return
			}
		}
	}
	sent, bad := 0, 0
	for _, err := range r.client.SendAll(t.Context(), events) {
		if sent++; err != nil {
			bad++
		}
	}
	var stored bytes.Buffer
	for e, err := range r.client.Events(t.Context(), EventQuery{}) {
		stored.WriteString(must(e, err).Tag)
	}
	if sent != total || bad != 1 || stored.String() != want.String() {
		t.Errorf("got %d answers, %d of them errors, and stored %s", sent, bad, &stored)
	}
}
