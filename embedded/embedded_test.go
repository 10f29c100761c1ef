package embedded_test

import (
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/embedded"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func TestRefusesToStart(t *testing.T) {
	for want, cfg := range map[string]embedded.Config{
		"needs a token": {Listen: "127.0.0.1:0"},
		"missing port":  {Listen: "127.0.0.1", Token: "t"},
		"missing cannot be the staging folder: no such file": {StagingDir: t.TempDir() + "/missing"},
		"address already in use":                             {Listen: listen(t).Addr().String(), Token: "t"},
	} {
		cfg.Dir, cfg.Logger = t.TempDir(), slog.New(slog.DiscardHandler)
		if _, err := embedded.Start(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOutsideClientsAreConfined(t *testing.T) {
	free := listen(t)
	free.Close()
	address := free.Addr().String()
	server, err := embedded.Start(embedded.Config{
		Dir: t.TempDir(), Listen: address, Token: "sesame", Publish: []string{"in"}, Subscribe: []string{"out"}, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	defer server.Close()
	own, err := server.Connect()
	must(t, err)
	defer own.Close()

	for _, token := range []string{"", "sesam"} {
		if _, err := nats.Connect(address, nats.Token(token)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("token %q: got %v", token, err)
		}
	}
	refusals := make(chan error, 1)
	client, err := nats.Connect(address, nats.Token("sesame"), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	must(t, err)
	defer client.Close()

	_, err = own.Subscribe("in", func(m *nats.Msg) { _ = m.Respond([]byte("heard")) })
	must(t, errors.Join(err, own.Flush()))
	_, err = client.Request("in", nil, time.Minute)
	must(t, err)

	refused := func(what string) {
		select {
		case err := <-refusals:
			if !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s: got %v", what, err)
			}
		case <-time.After(time.Minute):
			t.Fatalf("a client may %s", what)
		}
	}
	for _, subject := range []string{"out", "natron.store.journal.commit", "$JS.API.STREAM.PURGE.NATRON_EVENTS", own.NewInbox()} {
		must(t, client.Publish(subject, nil))
		refused("publish to " + subject)
	}
	for _, subject := range []string{"in", "natron.store.>", own.NewInbox()} {
		_, err := client.SubscribeSync(subject)
		must(t, err)
		refused("subscribe to " + subject)
	}
}
