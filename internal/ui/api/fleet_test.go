package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/testrig/saltevent"
)

// pages follows a list's cursors, and counts the lines of each page.
func (r *rig) pages(request string) string {
	r.Helper()
	var counts []int
	for cursor := ""; ; {
		got := r.want(200, request+"&cursor="+cursor, "")
		counts = append(counts, got.lines())
		cursor = got.header.Get(nextHeader)
		if cursor == "" {
			return fmt.Sprint(counts)
		}
	}
}

func TestTheFleet(t *testing.T) {
	r := newRig(t)
	fails := saltevent.Highstate(saltevent.State{ID: "disk", Failure: "no space"})
	drifts := saltevent.TestRun(saltevent.State{ID: "motd", Changed: true})
	err := r.bus.Publish(t.Context(), saltevent.Key("new", "pend"), fails.From("a b&é"), fails.From("a b&é"), fails.From("web1"), drifts.From("web1"))
	if err != nil {
		t.Fatal(err)
	}
	id := r.want(202, "POST /api/v1/events", `{"tag": "app/break", "data": {"id": "web1"}}`).id()
	r.want(200, "POST /api/v1/runs/wait", fmt.Sprintf(`{"events": [%q]}`, id))

	r.want(200, "GET /api/v1/minions/web1", "", `"grains":null`, `"states":["motd"]`)
	r.want(404, "GET /api/v1/minions/web2", "", "no minion")
	r.want(200, "GET /api/v1/fleet", "", `"total":3`, `"failed":2`, `"pending":1`)
	r.want(200, "GET /api/v1/fleet/causes", "", `"minions":["a b&é","web1"]`)
	for request, want := range map[string]string{
		"minions?limit=1": "[1 1 1]",
		"minions?highstate=failed&state=up&drifted=true&glob=w*": "[1]",
		"minions?key=pending":                                    "[1]",
		"minions/a%20b&%C3%A9/history?limit=1&since=1h":          "[1 1]",
		"minions/web1/history?until=1h":                          "[0]",
		"events?minion=web1&tag=salt/*&limit=1":                  "[1 1]",
		"events?minion=web1&tag=salt/*":                          "[2]",
		"events?until=1h":                                        "[0]",
		"events?where=job.status+==+%22failed%22":                "[3]",
		"runs?minion=web1&rule=broken&key=web1&since=1h&limit=1": "[1 0]",
		"runs?until=1h":                                          "[0]",
	} {
		if got := r.pages("GET /api/v1/" + request); got != want {
			t.Errorf("%s has pages of %s, want %s", request, got, want)
		}
	}
	for request, want := range map[string]string{
		"minions?state=gone":            "unknown state",
		"minions?drifted=1":             "true or false",
		"minions/web1/history?cursor=x": "not a cursor",
		"events?cursor=x":               "not a cursor",
		"events?where=1+%2B":            "ends too soon",
		"events?follow=true&until=1h":   "neither until",
		"runs?cursor=x":                 "not a cursor",
		"runs?until=soon":               "until",
	} {
		r.want(400, "GET /api/v1/"+request, "", want)
	}
}

func TestAListNamesAFilterThatItDoesNotKnow(t *testing.T) {
	r := newRig(t)
	for pattern, op := range r.document.operations() {
		if _, isList := op.Responses["200"].Content["application/jsonl"]; !isList || !strings.HasPrefix(pattern, "GET") {
			continue
		}
		query := "?mnion=web1&a%0Ab=1"
		for _, parameter := range op.Parameters {
			if parameter.Name != "id" {
				query += "&" + parameter.Name + "="
			}
		}
		req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, strings.NewReplacer("GET ", "", "{id}", "x").Replace(pattern)+query, nil)
		req.Header.Set("Authorization", r.authorization)
		mux := http.NewServeMux()
		r.server.Register(mux)
		got := httptest.NewRecorder()
		mux.ServeHTTP(got, req)
		if unknown := got.Header().Get(unknownHeader); unknown != "a%0Ab, mnion" {
			t.Errorf("%s does not know %q", pattern, unknown)
		}
	}

	older := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(unknownHeader, "key") }))
	defer older.Close()
	var err error
	for _, err = range (&Client{URL: older.URL, HTTP: older.Client()}).Minions(t.Context(), roster.Filter{}) {
		break
	}
	if err == nil || !strings.Contains(err.Error(), "cannot filter by key") {
		t.Errorf("a client took a list that was not filtered, with %v", err)
	}
}
