package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
)

// A rig serves one endpoint, called in, and stands for the bus behind it.
type rig struct {
	*testing.T
	handler http.Handler
	log     bytes.Buffer
	before  func(context.Context) error // decides each publish, if set

	mu     sync.Mutex
	events []bus.Event
	seen   map[string]bool
}

type headers = map[string]string

var open = webhook.Endpoint{Scheme: "none"}

func newRig(t *testing.T, e webhook.Endpoint) *rig {
	t.Helper()
	r := &rig{T: t, seen: map[string]bool{}}
	var err error
	if r.handler, err = webhook.New(map[string]webhook.Endpoint{"in": e}, r, slog.New(slog.NewTextHandler(&r.log, nil))); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) Publish(ctx context.Context, events ...bus.Event) error {
	if r.before != nil {
		if err := r.before(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, events...)
	return nil
}

func (r *rig) PublishOnce(ctx context.Context, event bus.Event) error {
	if r.seen[event.ID] {
		return nil
	}
	err := r.Publish(ctx, event)
	r.seen[event.ID] = err == nil
	return err
}

func request(path string, h headers, body io.Reader) *http.Request {
	req := httptest.NewRequest(http.MethodPost, path, body)
	for name, v := range h {
		req.Header.Set(name, v)
	}
	return req
}

func (r *rig) serve(req *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.handler.ServeHTTP(w, req)
	return w
}

// accept posts a delivery that must be taken, and returns the event that the answer names.
func (r *rig) accept(path string, h headers, body string) bus.Event {
	r.Helper()
	w := r.serve(request(path, h, strings.NewReader(body)))
	var answer struct{ ID string }
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || w.Code != http.StatusAccepted {
		r.Fatalf("got %d %s, want 202", w.Code, w.Body)
	}
	for _, e := range r.events {
		if e.ID == answer.ID {
			return e
		}
	}
	r.Fatalf("no event %q was stored", answer.ID)
	return bus.Event{}
}

// refuse posts a delivery that must be refused, logged and not stored.
func (r *rig) refuse(status int, why, path string, h headers, body string) {
	r.Helper()
	r.refuseRequest(status, why, request(path, h, strings.NewReader(body)))
}

func (r *rig) refuseRequest(status int, why string, req *http.Request) *httptest.ResponseRecorder {
	r.Helper()
	stored := len(r.events)
	r.log.Reset()
	w := r.serve(req)
	if w.Code != status || !strings.Contains(w.Body.String(), why) {
		r.Errorf("got %d %s, want %d with %q", w.Code, w.Body, status, why)
	}
	equal(r.T, "events stored", len(r.events), stored)
	equal(r.T, "logged", strings.Contains(r.log.String(), "webhook refused"), true)
	return w
}

type eventData struct {
	Post    json.RawMessage
	Body    string
	Headers headers
}

func dataOf(t *testing.T, e bus.Event) (d eventData) {
	t.Helper()
	if err := json.Unmarshal(e.Data, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
