package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/offline/demo"
	"github.com/natron/natron/internal/ui/display"
)

type demoCommand struct {
	dir   string
	serve bool
}

func newDemo(*globals) *cobra.Command {
	var d demoCommand
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Provision a small cluster from recorded events",
		Long: `Provision a small cluster from recorded events. The bus, the rules and the reclass
inventory are real. Steps for Salt and Slack are printed and not sent, so the
demo needs neither, and it reads no config.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	cmd.Flags().StringVar(&d.dir, "dir", "", "work in this `folder`: a new or empty one, or an earlier demo's (default a new temporary one)")
	cmd.Flags().BoolVar(&d.serve, "serve", false, "keep running afterwards, with the console")
	return cmd
}

func (d *demoCommand) run(cmd *cobra.Command) (err error) {
	if d.dir == "" {
		if d.dir, err = os.MkdirTemp("", "natron-demo-"); err != nil {
			return err
		}
	}
	path, err := demo.Prepare(d.dir)
	if err != nil {
		return err
	}
	s := &service{project: openProject(&globals{config: path}, quiet)}
	s.standIn(demo.Answer, demo.StoodIn...)
	book := s.loadRules(s.Config)
	if err := report(cmd.ErrOrStderr(), nil, errors.Join(s.mistakes, s.absent, s.refusal(book))); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	var playErr error // run waits for started to return
	s.started = func(ctx context.Context) {
		if playErr = d.play(ctx, s, display.New(cmd.OutOrStdout())); playErr != nil || !d.serve {
			stop()
		}
	}
	if err := s.run(ctx, book); err != nil {
		return err
	}
	if playErr != nil {
		return fmt.Errorf("the demo did not finish: %w", playErr)
	}
	return nil
}

func (d *demoCommand) play(ctx context.Context, s *service, out *display.Printer) error {
	out.Linef("Provisioning a Kubernetes cluster from recorded events. The bus, the rules and the")
	out.Linef("inventory are real. Nothing is sent to Salt or Slack, and each job is taken to succeed.")
	player := &demo.Player{Bus: s.bus, Reactor: s.reactor, Out: out}
	nodes, err := player.Provision(ctx)
	if err == nil && d.serve {
		err = player.MakeWork(ctx)
	}
	if err != nil {
		return err
	}
	out.Linef("\n%s", out.Bold("Provisioned "+display.Count(nodes, "node")+"."))
	out.Linef("  Inventory  %s", filepath.Join(d.dir, "reclass"))
	out.Linef("  Rules      %s", filepath.Join(d.dir, "rules"))
	if !d.serve {
		out.Linef("Next: `natron demo --serve` shows the runs in the console, and `natron init` starts a set-up of your own.")
		return nil
	}
	out.Linef("  Commands   natron -c %s runs", s.Path)
	out.Linef("  Console    %s/login#token=%s", s.url, s.token)
	out.Linef("One run has failed, and one awaits your approval. Press Ctrl-C to stop.")
	return nil
}
