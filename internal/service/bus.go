package service

import (
	"cmp"
	"context"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/datadir"
)

// Folders of the embedded server, within the data folder.
const (
	busFolder    = "bus"
	dryRunFolder = "dry-run"
)

// A connectedBus is a bus, with the connection and the server that it is on.
type connectedBus struct {
	*bus.Bus
	server *embedded.Server // nil on a cluster
	// disconnect closes the connection, and stops the server if that is embedded.
	disconnect func()
}

func (b connectedBus) close() {
	b.Close()
	b.disconnect()
}

// openBus opens the bus of a service, which takes in events.
//
// A dry run always has an embedded store of its own. Otherwise it would use up
// the real service's queued runs, or leave it runs to carry out a second time.
func (s *Service) openBus(ctx context.Context) (connectedBus, error) {
	p := s.project
	opts := p.busOptions()
	opts.Observe = s.metrics.EventStored

	if p.config.Bus.IsExternal() && !s.opts.DryRun {
		opts.Clients = true
		return p.openClusterBus(ctx, opts)
	}

	server := p.embeddedConfig(busFolder)
	if s.opts.DryRun {
		server = p.embeddedConfig(dryRunFolder)
	}
	server.Listen = p.config.Bus.Listen
	opts.Clients = server.Listen != ""
	return openEmbeddedBus(ctx, server, opts)
}

// openPrivateBus opens the bus for a command, and lets no NATS client in.
func (p *Project) openPrivateBus(ctx context.Context) (connectedBus, error) {
	if p.config.Bus.IsExternal() {
		return p.openClusterBus(ctx, p.busOptions())
	}
	return openEmbeddedBus(ctx, p.embeddedConfig(busFolder), p.busOptions())
}

func (p *Project) busOptions() bus.Options {
	return bus.Options{
		Retain:   p.config.Bus.Retain,
		MaxSize:  p.config.Bus.MaxSize,
		Reserved: p.reservedTags(),
		Secrets:  p.creds.Scrub,
		Logger:   p.log,
	}
}

func (p *Project) embeddedConfig(folder string) embedded.Config {
	return embedded.Config{
		Dir:       p.dataDir().Path(folder),
		Token:     p.creds.BusToken,
		Publish:   []string{bus.SendSubject},
		Subscribe: []string{bus.FollowSubject},
		Logger:    p.log,
	}
}

func (p *Project) dataDir() datadir.Dir { return datadir.Dir(p.config.DataDir) }

func (p *Project) openClusterBus(ctx context.Context, opts bus.Options) (connectedBus, error) {
	conn, err := p.dialCluster()
	if err != nil {
		return connectedBus{}, err
	}
	opts.Shared = true
	if conn.ConnectedClusterName() != "" { // a lone server can hold only one copy
		opts.Replicas = cmp.Or(p.config.Bus.Replicas, config.DefaultReplicas)
	}

	b, err := bus.Open(ctx, conn, opts)
	if err != nil {
		conn.Close()
		return connectedBus{}, err
	}
	return connectedBus{Bus: b, disconnect: conn.Close}, nil
}

func openEmbeddedBus(ctx context.Context, cfg embedded.Config, opts bus.Options) (connectedBus, error) {
	server, err := embedded.Start(cfg)
	if err != nil {
		return connectedBus{}, err
	}
	conn, err := server.Connect()
	if err != nil {
		server.Close()
		return connectedBus{}, err
	}
	disconnect := func() {
		conn.Close()
		server.Close()
	}

	opts.Fault = server.Fault
	b, err := bus.Open(ctx, conn, opts)
	if err != nil {
		disconnect()
		return connectedBus{}, err
	}
	return connectedBus{Bus: b, server: server, disconnect: disconnect}, nil
}
