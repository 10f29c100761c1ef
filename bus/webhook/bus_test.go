package webhook_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/testrig/noise"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A receiver is an endpoint on loopback, with a real bus and no reactor.
type receiver struct {
	bus    *bus.Bus
	server *httptest.Server
	stop   func()
}

func startReceiver(t *testing.T, dir string, opts bus.Options) receiver {
	t.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	nats, err := embedded.Start(embedded.Config{Dir: dir, Logger: opts.Logger})
	must(t, err)
	nc, err := nats.Connect()
	must(t, err)
	b, err := bus.Open(t.Context(), nc, opts)
	must(t, err)
	handler, err := webhook.New(map[string]webhook.Endpoint{"in": open}, b, opts.Logger)
	must(t, err)
	server := httptest.NewServer(handler)
	return receiver{bus: b, server: server, stop: func() {
		server.Close()
		b.Close()
		nc.Close()
		nats.Close()
	}}
}

type reply struct {
	status           int
	text, retryAfter string
}

func (r receiver) post(t *testing.T, id, body string) reply {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, r.server.URL+"/hook/in", strings.NewReader(body))
	must(t, err)
	req.Header.Set("Idempotency-Key", id)
	resp, err := r.server.Client().Do(req)
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return reply{status: resp.StatusCode, text: string(text), retryAfter: resp.Header.Get("Retry-After")}
}

// deliver starts a bus on dir, posts to it, and stops it. It returns the answer,
// and how many events the bus then has.
func deliver(t *testing.T, dir, id, body string) (answer string, stored uint64) {
	t.Helper()
	r := startReceiver(t, dir, bus.Options{})
	defer r.stop()
	got := r.post(t, id, body)
	equal(t, "status of "+got.text, got.status, http.StatusAccepted)
	stored, err := r.bus.Last(t.Context())
	must(t, err)
	return got.text, stored
}

func TestFullBusAnswers503(t *testing.T) {
	r := startReceiver(t, t.TempDir(), bus.Options{MaxSize: 64 << 10})
	defer r.stop()
	var accepted uint64
	var last reply
	for i := range 200 {
		last = r.post(t, strconv.Itoa(i), noise.Text(6<<10))
		if last.status != http.StatusAccepted {
			break
		}
		accepted++
	}
	if last.status != http.StatusServiceUnavailable || last.retryAfter == "" || strings.Contains(last.text, `"id"`) {
		t.Fatalf("after %d deliveries the answer is %+v", accepted, last)
	}
	stored, err := r.bus.Last(t.Context())
	must(t, err)
	equal(t, "events", stored, accepted)
}

func TestOnARealBus(t *testing.T) {
	dir := t.TempDir()
	first, _ := deliver(t, dir, "a", "{}")
	repeat, stored := deliver(t, dir, "a", "{}")
	equal(t, "answer to a repeat after a restart", repeat, first)
	equal(t, "events", stored, 1)
	_, stored = deliver(t, dir, "b", strings.Repeat("x", bus.MaxEventSize))
	equal(t, "events, with the largest delivery", stored, 2)
}
