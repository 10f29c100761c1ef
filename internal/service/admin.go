package main

import (
	"net/http"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/internal/ui/metrics"
	"github.com/natron/natron/reactor"
)

// observers passes what runs do to the metrics, and to the console's charts.
type observers struct {
	*metrics.Metrics
	activity *console.Activity
}

func (o observers) RunEnded(run reactor.Run) {
	o.Metrics.RunEnded(run)
	o.activity.RunEnded(run)
}

// adminHandler returns all that the admin listener serves: the API, the metrics and the console.
func (s *service) adminHandler() (handler http.Handler, err error) {
	api := &api.Server{
		Bus: s.bus, Reactor: s.reactor, Token: s.token, Version: version(), DryRun: s.dryRun,
		Ready: s.ready, ReloadError: s.lastReloadError,
	}
	api.Metrics = s.metrics.Handler(metrics.Service{
		Reactor: s.reactor, Feed: s.feed, Version: version(), Ready: s.ready, ReloadError: s.lastReloadError,
	})
	api.Console, err = console.New(console.Config{API: api, Activity: &s.activity, URL: s.Admin.URL, Logger: s.log})
	return api.Handler(), err
}
