package service

import (
	"context"
	"log/slog"

	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/offline/demo"
	"github.com/natron/natron/internal/ui/display"
)

// OpenDemo fills dir with the demo's files, and opens them as a project whose
// steps for Salt and Slack are answered without being sent.
func OpenDemo(dir string, log *slog.Logger) (*Project, error) {
	configPath, err := demo.Prepare(dir)
	if err != nil {
		return nil, err
	}
	p := Open(configPath, log)
	p.standInFor(demo.StoodIn, demo.Answer)
	p.grains = fleet.NewGrains(nil, demo.Grains)
	return p, nil
}

// StoreDemoFleet gives the store the past of the demo's fleet. Call it before the service runs.
func (s *Service) StoreDemoFleet(ctx context.Context) error {
	unlock, err := s.project.dataDir().Lock()
	if err != nil {
		return err
	}
	defer unlock()
	connected, err := s.openBus(ctx)
	if err != nil {
		return err
	}
	defer connected.close()
	return demo.StorePast(ctx, connected.Bus)
}

// Player returns what plays the demo's events to the service. Call it within RunWhile.
func (s *Service) Player(out *display.Printer) *demo.Player {
	return &demo.Player{Bus: s.bus, Reactor: s.reactor, Out: out}
}

// SignInURL returns a link that opens the console, signed in. It holds the admin
// token. Call it within RunWhile.
func (s *Service) SignInURL() string { return s.url + "/login#token=" + s.token }
