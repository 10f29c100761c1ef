package service

import (
	"context"
	"fmt"
	"net/http"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/listener"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/internal/ui/metrics"
	"github.com/natron/natron/reactor"
)

// ensureAdminToken returns the config's admin token, or else the one in the data
// folder, which it generates on the first start.
func (p *Project) ensureAdminToken() (string, error) {
	if p.creds.AdminToken != "" {
		return p.creds.AdminToken, nil
	}
	token, err := p.dataDir().EnsureToken()
	if err != nil {
		return "", fmt.Errorf("admin token: %w", err)
	}
	return token, nil
}

// adminTokenSource returns where ensureAdminToken has found the token.
func (p *Project) adminTokenSource() config.Secret {
	if p.config.Admin.Token.IsSet() {
		return p.config.Admin.Token
	}
	return config.SecretIn(p.dataDir().TokenPath())
}

// listenForAdmin opens the admin port, and records its URL for local commands.
func (p *Project) listenForAdmin() (*listener.Listener, error) {
	admin := p.config.Admin
	l, err := listener.Listen(admin.Listen, admin.TLS.Cert, admin.TLS.Key, p.log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.config.At("admin.listen"), err)
	}
	if err := p.dataDir().SetURL(l.URL()); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// openAdmin returns the part that serves the API, the metrics and the console on l.
func (s *Service) openAdmin(l *listener.Listener) (part, error) {
	s.adminToken.Store(&s.token)
	s.control = control.New(control.Config{
		Bus:         s.bus,
		Reactor:     s.reactor,
		Fleet:       s.fleet,
		Token:       s.token,
		People:      s.project.creds.People,
		Version:     s.opts.Version,
		Masters:     s.project.masters,
		DryRun:      s.opts.DryRun,
		Slack:       s.slackStatus,
		Ready:       s.ready,
		ReloadError: s.lastReloadError,
		Record:      func(note control.Note) { s.notes.Add(note.Entry()) },
	})
	apiServer := &api.Server{Control: s.control, Logger: s.log}
	consoleHandler, err := console.New(console.Config{
		Control:  s.control,
		Activity: s.activity,
		URL:      s.project.config.Admin.URL,
		Watch:    s.fleetWatch(),
		Logger:   s.log,
	})
	if err != nil {
		return nil, err
	}
	metricsHandler := s.metrics.Handler(metrics.Service{
		Reactor:     s.reactor,
		Fleet:       s.fleet,
		Masters:     s.project.masters.States,
		Feed:        s.feed,
		Audited:     &store.Of(s.bus).Audited,
		Slack:       s.slackLink,
		Version:     s.opts.Version,
		Ready:       s.ready,
		ReloadError: s.lastReloadError,
	})

	mux := http.NewServeMux()
	apiServer.Register(mux)
	mux.Handle("GET /metrics", metricsHandler)
	mux.Handle("/", consoleHandler)
	return func(ctx context.Context) { l.Serve(ctx, mux) }, nil
}

// observers passes what runs do to the metrics, and to the console's charts.
type observers struct {
	*metrics.Metrics
	activity *console.Activity
}

func (o observers) RunEnded(run reactor.Run) {
	o.Metrics.RunEnded(run)
	o.activity.RunEnded(run)
}

func (s *Service) fleetWatch() console.Watch {
	return console.Watch{HasMaster: s.project.master != nil, HasLostAfter: s.project.config.Fleet.LostAfter > 0}
}
