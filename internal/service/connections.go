package service

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/sinks/slack"
)

const connectTimeout = 20 * time.Second

// A Connection is a server that a check has reached, or has left alone.
type Connection struct {
	Name string
	// NotTried says why the server was left alone. It is empty if it answered.
	NotTried string
}

// A probe tries one server.
type probe struct {
	Connection
	key string // of the config, at which a failure is reported
	try func(context.Context) error
}

func (p *Project) probes() []probe {
	var probes []probe
	add := func(name, key string, try func(context.Context) error) {
		probes = append(probes, probe{Connection: Connection{Name: name}, key: key, try: try})
	}
	if p.master != nil {
		add("the Salt master's event socket", "salt.config", p.tryEventSocket)
		add("the Salt master's request port", "salt.config", p.tryRequestPort)
	}
	switch {
	case p.config.Slack.Token.IsSet():
		add("Slack", "slack.token", p.trySlack)
	case p.config.Slack.WebhookURL.IsSet():
		skipped := Connection{Name: "Slack", NotTried: "an incoming webhook can only post"}
		probes = append(probes, probe{Connection: skipped})
	}
	if p.config.Bus.IsExternal() {
		add("NATS JetStream", "bus.url", p.tryCluster)
	}
	return probes
}

// tryConnections returns a mistake for each server that fails, and tells progress of the others.
func (p *Project) tryConnections(ctx context.Context, progress func(Connection)) diagnostic.List {
	var failures diagnostic.List
	for _, probe := range p.probes() {
		if err := probe.run(ctx); err != nil {
			failures.Errorf(p.config.At(probe.key), "%s: %v", probe.Name, err)
			continue
		}
		progress(probe.Connection)
	}
	return failures
}

func (p probe) run(ctx context.Context) error {
	if p.NotTried != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return p.try(ctx)
}

func (p *Project) tryEventSocket(ctx context.Context) error {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, p.master.Pub.Network, p.master.Pub.Address)
	if err != nil {
		return fmt.Errorf("%w (is the master running, and is this its user?)", err)
	}
	return conn.Close()
}

// tryRequestPort runs a harmless runner, since a ping does not show that the key is accepted.
func (p *Project) tryRequestPort(ctx context.Context) error {
	if err := p.masterClient.Ping(ctx); err != nil {
		return err
	}
	_, err := p.masterClient.Run(ctx, "test.arg", nil, nil)
	return err
}

func (p *Project) trySlack(ctx context.Context) error { return slack.Verify(ctx, p.slackConfig()) }

func (p *Project) tryCluster(ctx context.Context) error {
	conn, err := p.dialCluster()
	if err != nil {
		return err
	}
	defer conn.Close()

	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	_, err = js.AccountInfo(ctx)
	return err
}
