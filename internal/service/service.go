package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/saltfeed"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/service/listener"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/internal/ui/metrics"
	"github.com/natron/natron/reactor"
)

// A service is a running project: sources feed the bus, and the reactor reads it.
type service struct {
	*project
	dryRun bool
	// started, if set, is called once all parts run.
	started func(ctx context.Context)

	bus     *bus.Bus
	reactor *reactor.Reactor
	feed    *saltfeed.Feed // nil without a master
	url     string         // of the admin listener, from this machine
	token   string

	metrics     *metrics.Metrics
	activity    console.Activity
	reloadError atomic.Pointer[error]
}

// refusal returns why the service must not use book.
func (s *service) refusal(book *rulebook) error {
	if s.dryRun {
		return book.mistakes
	}
	return errors.Join(book.mistakes, book.conflicts)
}

func (s *service) run(ctx context.Context, book *rulebook) error {
	dir := datadir.Dir(s.DataDir)
	unlock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if s.token = s.creds.AdminToken; s.token == "" {
		if s.token, err = dir.EnsureToken(); err != nil {
			return fmt.Errorf("admin token: %w", err)
		}
	}
	adminListener, err := listener.Listen(s.Admin.Listen, s.Admin.TLS.Cert, s.Admin.TLS.Key, s.log)
	if err != nil {
		return fmt.Errorf("%s: %w", s.At("admin.listen"), err)
	}
	defer adminListener.Close()
	s.url = adminListener.URL()
	if err := dir.SetURL(s.url); err != nil {
		return err
	}
	s.metrics = metrics.New()
	closeBus, err := s.openBus(ctx, bus.Options{Observe: s.metrics.EventStored})
	if err != nil {
		return err
	}
	defer closeBus()

	host, _ := os.Hostname() // a name is only for people
	s.reactor = reactor.New(reactor.Config{
		Bus: s.bus, Rules: book.set, Relay: s.relay, Observer: observers{s.metrics, &s.activity}, Logger: s.log,
		URL: cmp.Or(s.Admin.URL, s.url), Name: fmt.Sprintf("%s:%d", host, adminListener.Port()),
	})
	sources, err := s.openSources(ctx)
	if err != nil {
		return err
	}
	handler, err := s.adminHandler()
	if err != nil {
		return err
	}
	reload, err := s.startWatching(book)
	if err != nil {
		return fmt.Errorf("watch the rules: %w", err)
	}
	s.warn(s.warnings, nil)
	s.warn(book.warnings, errors.Join(book.broken, book.conflicts))
	s.log.Info("natron is running", "version", version(), "rules", len(book.set.Rules()), "admin", s.url, "dry_run", s.dryRun)

	ctx, stop := context.WithCancel(ctx)
	var parts sync.WaitGroup
	defer parts.Wait()
	defer stop()
	for _, source := range sources {
		parts.Go(func() { source(ctx) })
	}
	parts.Go(func() { adminListener.Serve(ctx, handler) })
	parts.Go(func() { reload(ctx) })
	if s.started != nil {
		parts.Go(func() { s.started(ctx) })
	}
	return s.reactor.Run(ctx)
}

// openSources returns what takes events in, each to be run until its context ends.
func (s *service) openSources(ctx context.Context) (sources []func(context.Context), err error) {
	if s.master != nil {
		since, err := s.lastHeardFromSalt(ctx)
		if err != nil {
			return nil, err
		}
		if s.feed, err = saltfeed.New(saltfeed.Config{MasterConfig: s.Salt.Config, Publisher: s.bus, Logger: s.log, Since: since}); err != nil {
			return nil, err
		}
		sources = append(sources, s.feed.Run)
	}
	if len(s.creds.Endpoints) > 0 {
		handler, err := webhook.New(s.creds.Endpoints, s.bus, s.log)
		if err != nil {
			return nil, err
		}
		hooks, err := listener.Listen(s.Webhooks.Listen, s.Webhooks.TLS.Cert, s.Webhooks.TLS.Key, s.log)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.At("webhooks.listen"), err)
		}
		s.log.Info("receiving webhooks", "url", hooks.URL()+"/hook/")
		sources = append(sources, func(ctx context.Context) { hooks.Serve(ctx, s.metrics.CountWebhooks(handler)) })
	}
	return sources, nil
}

// lastHeardFromSalt gives the start of the gap that this start ends. It looks
// only so far back, so that starting never scans the bus.
func (s *service) lastHeardFromSalt(ctx context.Context) (since time.Time, err error) {
	looked := 0
	for e, err := range s.bus.Backward(ctx, 0) {
		if since, looked = e.Time, looked+1; err != nil || e.Source == bus.SourceSalt || looked == 1000 {
			return since, err
		}
	}
	return since, nil
}

func (s *service) ready() error {
	if s.feed != nil && !s.feed.Connected() {
		return errors.New("the Salt master's event socket is not connected")
	}
	return errors.Join(s.bus.Ready(), s.reactor.Ready())
}
