package service

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/bus/saltfeed"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/listener"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// maxLookBack bounds the events that a start reads, so that it never scans the bus.
const maxLookBack = 1000

// openSources returns the parts that take events in.
func (s *Service) openSources(ctx context.Context) ([]part, error) {
	var sources []part
	if s.project.master != nil {
		feed, err := s.openSaltFeed(ctx)
		if err != nil {
			return nil, err
		}
		s.feed = feed
		inTouch, err := s.joinMasters()
		if err != nil {
			return nil, err
		}
		sources = append(inTouch, feed.Run)
	}
	if len(s.project.creds.Endpoints) > 0 {
		webhooks, err := s.openWebhooks()
		if err != nil {
			return nil, err
		}
		sources = append(sources, webhooks)
	}
	return sources, nil
}

func (s *Service) openSaltFeed(ctx context.Context) (*saltfeed.Feed, error) {
	since, err := s.lastHeardFromSalt(ctx)
	if err != nil {
		return nil, err
	}
	cfg := saltfeed.Config{
		Publisher: s.bus,
		Since:     since,
		Logger:    s.log,
	}
	wire.Attach(&cfg, s.project.master)
	return saltfeed.New(cfg)
}

// lastHeardFromSalt gives the start of the gap that this start ends. If no recent
// event is this master's, that is the time of the oldest one that it has looked at, or
// beside one of several masters, the time that noteHeard has left.
func (s *Service) lastHeardFromSalt(ctx context.Context) (time.Time, error) {
	master := s.project.master.Name
	var since time.Time
	looked := 0
	for stored, err := range eventlog.New(store.Of(s.bus)).Backward(ctx, 0) {
		if err != nil {
			return time.Time{}, err
		}
		since = stored.Envelope.Time
		looked++
		if showsMasterWasHeard(stored.Envelope, master) {
			return since, nil
		}
		if looked == maxLookBack {
			break
		}
	}
	if master != "" {
		return s.project.dataDir().SaltHeard(), nil
	}
	return since, nil
}

// showsMasterWasHeard counts the end of an earlier gap too, if there are several masters.
func showsMasterWasHeard(e event.Event, master string) bool {
	if master != "" && e.Master == master {
		return true
	}
	return e.Source == event.SourceSalt && (e.Master == "" || master == "")
}

func (s *Service) openWebhooks() (part, error) {
	handler, err := webhook.New(s.project.creds.Endpoints, s.bus, s.log)
	if err != nil {
		return nil, err
	}
	s.webhooks = handler.(webhookHandler)

	cfg := s.project.config
	hooks, err := listener.Listen(cfg.Webhooks.Listen, cfg.Webhooks.TLS.Cert, cfg.Webhooks.TLS.Key, s.log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.At("webhooks.listen"), err)
	}
	s.log.Info("receiving webhooks", "url", hooks.URL()+"/hook/")

	counted := s.metrics.CountWebhooks(handler)
	return func(ctx context.Context) { hooks.Serve(ctx, counted) }, nil
}
