package service

import (
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A server that has paused keeps its sockets open. Only pings show it, and they
// must do so well within the time that a failover may take.
const (
	pingInterval   = 500 * time.Millisecond
	maxMissedPings = 3
	dialTimeout    = time.Second
)

const (
	reconnectPause   = 200 * time.Millisecond
	reconnectForever = -1
)

// dialCluster connects to the NATS servers of bus.url.
func (p *Project) dialCluster() (*nats.Conn, error) {
	conn, err := nats.Connect(strings.Join(p.config.Bus.URL, ","), p.clusterOptions()...)
	if err != nil {
		return nil, fmt.Errorf("%s: connect to NATS: %w", p.config.At("bus.url"), err)
	}
	p.log.Info("connected to NATS", "server", conn.ConnectedServerName())
	return conn, nil
}

func (p *Project) clusterOptions() []nats.Option {
	opts := []nats.Option{
		nats.Name("natron"),
		nats.CustomInboxPrefix("_NATRON"),

		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(maxMissedPings),
		nats.Timeout(dialTimeout),
		nats.MaxReconnects(reconnectForever),
		nats.ReconnectWait(reconnectPause),
		nats.IgnoreAuthErrorAbort(),

		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				p.log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			p.log.Info("connected to NATS again", "server", conn.ConnectedServerName(), "url", conn.ConnectedUrlRedacted())
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			p.log.Warn("nats: " + err.Error())
		}),
	}

	cfg := p.config.Bus
	if cfg.Token.IsSet() {
		opts = append(opts, nats.TokenHandler(func() string { return *p.busToken.Load() }))
	}
	if cfg.Creds != "" {
		opts = append(opts, nats.UserCredentials(cfg.Creds))
	}
	if cfg.TLS.CA != "" {
		opts = append(opts, nats.RootCAs(cfg.TLS.CA))
	}
	if cfg.TLS.Cert != "" {
		opts = append(opts, nats.ClientCert(cfg.TLS.Cert, cfg.TLS.Key))
	}
	return opts
}
