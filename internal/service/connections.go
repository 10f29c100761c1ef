package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/sso"
	"github.com/natron/natron/internal/store"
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
	name string
	key  string // of the config, at which a failure is reported
	try  func(context.Context) error
}

// notTried is a probe's reason to leave its server alone, which is no failure.
type notTried string

func (why notTried) Error() string { return string(why) }

func (p *Project) probes() []probe {
	var probes []probe
	add := func(name, key string, try func(context.Context) error) {
		probes = append(probes, probe{name: name, key: key, try: try})
	}
	if p.master != nil {
		add("the Salt master's event socket", "salt.config", p.tryEventSocket)
		add("the Salt master's request port", "salt.config", p.tryRequestPort)
	}
	if p.config.Slack.Token.IsSet() || p.config.Slack.WebhookURL.IsSet() {
		add("Slack", "slack.token", p.trySlack)
	}
	if p.config.Slack.AppToken.IsSet() {
		add("Slack's Socket Mode", "slack.app_token", p.trySlackLink)
	}
	if issuer := p.config.Admin.OIDC.Issuer; issuer != "" {
		add("the OIDC provider", "admin.oidc.issuer", func(ctx context.Context) error { return new(sso.Client).Try(ctx, issuer) })
	}
	if p.config.Bus.IsExternal() {
		add("NATS JetStream", "bus.url", p.tryCluster)
	}
	if len(p.inventory.Folders()) > 0 {
		add("the reclass inventory", "reclass.inventory", p.tryInventory)
	}
	return probes
}

// tryConnections returns a mistake for each server that fails, and tells progress of the others.
func (p *Project) tryConnections(ctx context.Context, progress func(Connection)) diagnostic.List {
	var failures diagnostic.List
	for _, probe := range p.probes() {
		err := probe.run(ctx)
		why, isLeftAlone := errors.AsType[notTried](err)
		switch {
		case errors.Is(err, store.ErrLimitsHidden):
			progress(Connection{Name: probe.name})
			progress(Connection{Name: "the NATS account's limits", NotTried: err.Error()})
		case err == nil || isLeftAlone:
			progress(Connection{Name: probe.name, NotTried: string(why)})
		default:
			failures.Errorf(p.config.At(probe.key), "%s: %v", probe.name, err)
		}
	}
	return failures
}

func (p probe) run(ctx context.Context) error {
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

// saltWeaknesses warns of what the master's set-up takes away from Natron's promises.
func (p *Project) saltWeaknesses(ctx context.Context) diagnostic.List {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var warnings diagnostic.List
	for _, weakness := range p.masterClient.Weaknesses(ctx) {
		warnings.Warnf(p.config.At("salt.config"), "%s", weakness)
	}
	for _, sign := range p.masterClient.SignsOfOthers(ctx, max(len(p.config.Salt.Masters), 1)) {
		warnings.Warnf(p.config.At("salt.config"), "%s, but salt.masters does not list them all: "+
			"Natron may miss the events and minions of the others, or react twice", sign)
	}
	return warnings
}

func (p *Project) trySlack(ctx context.Context) error {
	if !p.config.Slack.Token.IsSet() {
		return notTried("an incoming webhook can only post")
	}
	return slack.Verify(ctx, p.slackConfig())
}

func (p *Project) tryCluster(ctx context.Context) error {
	c, err := p.connectToCluster()
	if err != nil {
		return err
	}
	defer c.disconnect()

	return store.CheckServer(ctx, c.conn, store.Options{
		MaxSize:  cmp.Or(p.config.Bus.MaxSize, bus.DefaultMaxSize),
		Replicas: c.replicas,
	})
}
