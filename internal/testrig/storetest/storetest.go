// Package storetest gives a test a real store, on an embedded server of its own.
package storetest

import (
	"log/slog"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
)

// Open returns an empty store, which lasts until the test ends.
func Open(t *testing.T, opts bus.Options) *store.Store {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	b, err := bus.Open(t.Context(), conn, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return store.Of(b)
}
