package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/sinks/slack"
)

const connectTimeout = 20 * time.Second

func newCheck(g *globals) *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report the mistakes in the config and the rules",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, out := openProject(g, quiet), display.New(cmd.OutOrStdout())
			var unreached error
			if connect {
				p.connect()
				unreached = p.tryConnections(cmd.Context(), out)
			}
			book := p.loadRules(p.Config)
			if p.client != nil && unreached == nil {
				unreached = book.fetch(cmd.Context())
			}
			for _, e := range book.entries {
				if e.Via != "" {
					out.Linef("%s on %s: through the master: %s", e.Ref, e.Tag, e.Via)
				} else if e.Errors == nil {
					out.Linef("%s on %s: native", e.Ref, e.Tag)
				}
			}
			if book.mistakes == nil {
				book.warnings = append(book.warnings, brokenTests(p.Rules, ruleset.Of(book.set))...)
			}
			mistakes := errors.Join(p.mistakes, p.absent, book.mistakes, book.conflicts, book.broken, unreached)
			if err := report(cmd.ErrOrStderr(), slices.Concat(p.warnings, book.warnings), mistakes); err != nil {
				return err
			}
			out.Linef("%s: %s", out.Status("ok"), display.Count(len(book.set.Rules()), "rule"))
			return nil
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also try Salt, Slack and NATS")
	return cmd
}

// brokenTests only warns, as the service runs whatever state the tests are in.
func brokenTests(paths []string, set *ruleset.Set) []string {
	files, _ := ruletest.Find(paths) // loading the rules has reported that
	_, problems := ruletest.Read(files, set)
	return slices.Concat(problems.Warnings(), problems.Errors().AsWarnings()).Strings()
}

func (p *project) tryConnections(ctx context.Context, out *display.Printer) (failures error) {
	try := func(key, what string, attempt func(context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if err := attempt(ctx); err != nil {
			failures = errors.Join(failures, located(p.At(key), fmt.Errorf("%s: %w", what, err)))
		} else {
			out.Linef("%s: %s", what, out.Status("ok"))
		}
	}
	if p.master != nil {
		try("salt.config", "the Salt master's event socket", p.tryEventSocket)
		try("salt.config", "the Salt master's request port", p.tryMaster)
	}
	if p.Slack.Token.IsSet() {
		try("slack.token", "Slack", func(ctx context.Context) error { return slack.Verify(ctx, p.slackConfig()) })
	} else if p.Slack.WebhookURL.IsSet() {
		out.Linef("Slack: not tried, as an incoming webhook can only post")
	}
	if len(p.Bus.URL) > 0 {
		try("bus.url", "NATS JetStream", p.tryCluster)
	}
	return failures
}

func (p *project) tryEventSocket(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, p.master.Pub.Network, p.master.Pub.Address)
	if err != nil {
		return fmt.Errorf("%w (is the master running, and is this its user?)", err)
	}
	return conn.Close()
}

// tryMaster runs a harmless runner, since a ping does not show that the key is accepted.
func (p *project) tryMaster(ctx context.Context) error {
	if err := p.client.Ping(ctx); err != nil {
		return err
	}
	_, err := p.client.Run(ctx, "test.arg", nil, nil)
	return err
}

func (p *project) tryCluster(ctx context.Context) error {
	conn, err := p.dialCluster()
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.AccountInfo(ctx)
	}
	return err
}
