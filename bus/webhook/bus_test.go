package webhook_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/embedded"
)

// deliver starts a bus on dir, posts to it over loopback, and stops it. It
// returns the answer, and how many events the bus then has.
func deliver(t *testing.T, dir, id, body string) (answer string, stored uint64) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	quiet := slog.New(slog.DiscardHandler)
	nats, err := embedded.Start(embedded.Config{Dir: dir, Logger: quiet})
	must(err)
	defer nats.Close()
	nc, err := nats.Connect()
	must(err)
	defer nc.Close()
	b, err := bus.Open(t.Context(), nc, bus.Options{Logger: quiet})
	must(err)
	defer b.Close()
	handler, err := webhook.New(map[string]webhook.Endpoint{"in": open}, b, quiet)
	must(err)
	server := httptest.NewServer(handler)
	defer server.Close()

	req, err := http.NewRequest(http.MethodPost, server.URL+"/hook/in", strings.NewReader(body))
	must(err)
	req.Header.Set("Idempotency-Key", id)
	resp, err := server.Client().Do(req)
	must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(err)
	equal(t, "status of "+string(text), resp.StatusCode, http.StatusAccepted)
	stored, err = b.Last(t.Context())
	must(err)
	return string(text), stored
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
