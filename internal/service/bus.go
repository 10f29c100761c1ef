package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/service/datadir"
)

// openBus opens s.bus on the embedded server or on the cluster, adding the config's settings to opts.
//
// A dry run always has an embedded store of its own. Otherwise it would use up
// the real service's queued runs, or leave it runs to carry out a second time.
func (s *service) openBus(ctx context.Context, opts bus.Options) (closeBus func(), err error) {
	opts.Clients = len(s.Bus.URL) > 0 && !s.dryRun || s.Bus.Listen != ""
	go limitMemory(ctx)
	return s.openStore(ctx, opts)
}

// openStore is openBus for a process that takes in no events.
func (s *service) openStore(ctx context.Context, opts bus.Options) (closeBus func(), err error) {
	opts.Retain, opts.MaxSize, opts.Logger = s.Bus.Retain, s.Bus.MaxSize, s.log
	opts.Reserved, opts.Secrets = webhook.ReservedTags(s.creds.Endpoints), s.creds.Scrub
	opts.Shared = len(s.Bus.URL) > 0 && !s.dryRun

	var conn *nats.Conn
	stopServer := func() {}
	if opts.Shared {
		conn, err = s.dialCluster()
		if err == nil && conn.ConnectedClusterName() != "" {
			opts.Replicas = cmp.Or(s.Bus.Replicas, 3)
		}
	} else {
		conn, stopServer, err = s.startEmbedded(&opts)
	}
	if err != nil {
		return nil, err
	}
	if s.bus, err = bus.Open(ctx, conn, opts); err != nil {
		conn.Close()
		stopServer()
		return nil, err
	}
	return func() {
		s.bus.Close()
		conn.Close()
		stopServer()
	}, nil
}

func (s *service) startEmbedded(opts *bus.Options) (conn *nats.Conn, stop func(), err error) {
	folder := "bus"
	if s.dryRun {
		folder = "dry-run"
	}
	server, err := embedded.Start(embedded.Config{
		Dir: datadir.Dir(s.DataDir).Path(folder), Listen: s.Bus.Listen, Token: s.creds.BusToken, Logger: s.log,
		Publish: []string{bus.SendSubject}, Subscribe: []string{bus.FollowSubject},
	})
	if err != nil {
		return nil, nil, err
	}
	if conn, err = server.Connect(); err != nil {
		server.Close()
		return nil, nil, err
	}
	opts.Fault = server.Fault
	return conn, server.Close, nil
}

func (p *project) dialCluster() (*nats.Conn, error) {
	opts := []nats.Option{
		nats.Name("natron"), nats.Token(p.creds.BusToken), nats.CustomInboxPrefix("_NATRON"),
		// A server that has paused keeps its sockets open. Only pings show it, and they
		// must do so well within the time that a failover may take.
		nats.PingInterval(500 * time.Millisecond), nats.MaxPingsOutstanding(3), nats.Timeout(time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(200 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				p.log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(c *nats.Conn) { p.log.Info("connected to NATS again", "server", c.ConnectedUrlRedacted()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { p.log.Warn("nats: " + err.Error()) }),
	}
	if p.Bus.Creds != "" {
		opts = append(opts, nats.UserCredentials(p.Bus.Creds))
	}
	if p.Bus.TLS.CA != "" {
		opts = append(opts, nats.RootCAs(p.Bus.TLS.CA))
	}
	if p.Bus.TLS.Cert != "" {
		opts = append(opts, nats.ClientCert(p.Bus.TLS.Cert, p.Bus.TLS.Key))
	}
	conn, err := nats.Connect(strings.Join(p.Bus.URL, ","), opts...)
	if err != nil {
		return nil, fmt.Errorf("%s: connect to NATS: %w", p.At("bus.url"), err)
	}
	return conn, nil
}
