package console

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestOnlyWhatMayPassIsWorthAskingAgain(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	server := must(embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: log}))
	defer server.Close()
	conn := must(server.Connect())
	b := must(bus.Open(t.Context(), conn, bus.Options{Logger: log}))
	defer b.Close()
	c := &console{control: control.New(control.Config{
		Bus:         b,
		Reactor:     reactor.New(reactor.Config{Bus: b, Rules: must(rules.Load(nil, rules.Options{})), Logger: log}),
		Token:       "sesame",
		Ready:       b.Ready,
		ReloadError: func() error { return nil },
	})}
	conn.Close()

	for _, test := range []struct {
		page       func(visit) error
		status     int
		retryAfter string
	}{
		{c.listEvents, http.StatusServiceUnavailable, "1"},
		{func(visit) error { return errors.New("never seen before") }, http.StatusInternalServerError, ""},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/events", nil)
		r.Header.Set("Authorization", "Bearer sesame")
		w := httptest.NewRecorder()
		c.guard(test.page).ServeHTTP(w, r)
		if retryAfter := w.Header().Get("Retry-After"); w.Code != test.status || retryAfter != test.retryAfter {
			t.Errorf("got %d and Retry-After %q, want %d and %q:\n%s", w.Code, retryAfter, test.status, test.retryAfter, w.Body)
		}
	}
}
