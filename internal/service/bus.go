package service

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/store"
)

// Folders of the embedded server, within the data folder.
const (
	busFolder    = "bus"
	dryRunFolder = "dry-run"
)

// watermarkFile is in the embedded server's folder or, for a cluster, in the data folder.
const watermarkFile = "watermarks"

// A connection leads to JetStream: a cluster's, or that of an embedded server that runs for its sake.
type connection struct {
	conn   *nats.Conn
	server *embedded.Server // nil on a cluster

	replicas      int
	watermarkFile string
}

func (c connection) isShared() bool { return c.server == nil }

func (c connection) fault() error {
	if c.server == nil {
		return nil
	}
	return c.server.Fault()
}

func (c connection) disconnect() {
	c.conn.Close()
	if c.server != nil {
		c.server.Close()
	}
}

// A connectedBus is a bus, with the connection that it is on.
type connectedBus struct {
	*bus.Bus
	connection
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
	c, err := s.connect()
	if err != nil {
		return connectedBus{}, err
	}
	if c.isShared() {
		go p.leaveCutOffServers(c.conn)
	}
	b, err := bus.Open(ctx, c.conn, bus.Options{
		Retain:        p.config.Bus.Retain,
		MaxSize:       p.config.Bus.MaxSize,
		Shared:        c.isShared(),
		Replicas:      c.replicas,
		Clients:       c.isShared() || p.config.Bus.Listen != "",
		Reserved:      p.reservedTags(),
		Secrets:       p.creds.Scrub,
		Observe:       s.eventStored,
		Fault:         c.fault,
		WatermarkFile: c.watermarkFile,
		Logger:        p.log,
	})
	if err != nil {
		c.disconnect()
		return connectedBus{}, err
	}
	return connectedBus{Bus: b, connection: c}, nil
}

func (s *Service) connect() (connection, error) {
	p := s.project
	if s.opts.DryRun {
		return s.serveEmbedded(dryRunFolder)
	}
	if err := p.checkNoRepairPending(); err != nil {
		return connection{}, err
	}
	if p.config.Bus.IsExternal() {
		return p.connectToCluster()
	}
	return s.serveEmbedded(busFolder)
}

func (s *Service) serveEmbedded(folder string) (connection, error) {
	server := s.project.embeddedConfig(folder)
	server.Listen = s.project.config.Bus.Listen
	server.StagingDir = s.opts.StagingDir
	return startEmbedded(server)
}

// withStore holds the data folder and opens the store for a command. It lets no
// NATS client in, and leaves an earlier format as it is.
func (p *Project) withStore(ctx context.Context, use func(*store.Store) error) error {
	unlock, err := p.dataDir().Lock()
	if err != nil {
		return err
	}
	defer unlock()

	c, err := p.connectPrivately()
	if err != nil {
		return err
	}
	defer c.disconnect()

	opened, err := store.Open(ctx, c.conn, store.Options{
		MaxSize:       cmp.Or(p.config.Bus.MaxSize, bus.DefaultMaxSize),
		Replicas:      c.replicas,
		Shared:        c.isShared(),
		Fault:         c.fault,
		WatermarkFile: c.watermarkFile,
	})
	if err != nil {
		return err
	}
	return use(opened)
}

func (p *Project) connectPrivately() (connection, error) {
	if p.config.Bus.IsExternal() {
		return p.connectToCluster()
	}
	return startEmbedded(p.embeddedConfig(busFolder))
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

func (p *Project) connectToCluster() (connection, error) {
	conn, err := p.dialCluster()
	if err != nil {
		return connection{}, err
	}
	c := connection{conn: conn, watermarkFile: p.dataDir().Path(watermarkFile)}
	if conn.ConnectedClusterName() != "" { // a lone server can hold only one copy
		c.replicas = cmp.Or(p.config.Bus.Replicas, config.DefaultReplicas)
	}
	return c, nil
}

func startEmbedded(cfg embedded.Config) (connection, error) {
	server, err := embedded.Start(cfg)
	if err != nil {
		return connection{}, err
	}
	conn, err := server.Connect()
	if err != nil {
		server.Close()
		return connection{}, err
	}
	return connection{conn: conn, server: server, watermarkFile: filepath.Join(cfg.Dir, watermarkFile)}, nil
}
