package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/display"
)

type demoCommand struct {
	dir   string
	serve bool
}

func newDemo() *cobra.Command {
	c := &demoCommand{}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Provision a small cluster from recorded events",
		Long: `Provision a small cluster from recorded events. The bus, the rules and the reclass
inventory are real. Steps for Salt and Slack are printed and not sent, so the
demo needs neither, and it reads no config.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.dir, "dir", "", "work in this `folder`: a new or empty one, or an earlier demo's (default a new temporary one)")
	cmd.Flags().BoolVar(&c.serve, "serve", false, "keep running afterwards, with the console and a made-up fleet")
	return cmd
}

func (c *demoCommand) run(cmd *cobra.Command, _ []string) error {
	if c.dir == "" {
		dir, err := os.MkdirTemp("", "natron-demo-")
		if err != nil {
			return err
		}
		c.dir = dir
	}
	project, err := service.OpenDemo(c.dir, quiet)
	if err != nil {
		return err
	}
	svc, mistakes := service.New(project, service.Options{Version: version()})
	if err := report(cmd, mistakes); err != nil {
		return err
	}
	if c.serve {
		if err := svc.StoreDemoFleet(cmd.Context()); err != nil {
			return fmt.Errorf("make up the demo's fleet: %w", err)
		}
	}

	out := display.New(cmd.OutOrStdout())
	return svc.RunWhile(cmd.Context(), func(ctx context.Context) error {
		if err := c.play(ctx, svc, out); err != nil {
			return fmt.Errorf("the demo did not finish: %w", err)
		}
		if !c.serve {
			out.Linef("Next: `natron demo --serve` shows the runs in the console, and `natron init` starts a set-up of your own.")
			return nil
		}
		out.Linef("  Commands   natron -c %s runs", project.Path())
		out.Linef("  Console    %s", svc.SignInURL())
		out.Linef("One run has failed, and one awaits your approval. The Fleet page has two weeks of a")
		out.Linef("made-up fleet, with failures, drift and a lost minion. Press Ctrl-C to stop.")
		return svc.Player(out).KeepFleetUp(ctx)
	})
}

func (c *demoCommand) play(ctx context.Context, svc *service.Service, out *display.Printer) error {
	out.Linef("Provisioning a Kubernetes cluster from recorded events. The bus, the rules and the")
	out.Linef("inventory are real. Nothing is sent to Salt or Slack, and each job is taken to succeed.")

	player := svc.Player(out)
	nodes, err := player.Provision(ctx)
	if err != nil {
		return err
	}
	if c.serve {
		if err := player.MakeWork(ctx); err != nil {
			return err
		}
	}

	out.Linef("\n%s", out.Bold("Provisioned "+display.Count(nodes, "node")+"."))
	out.Linef("  Inventory  %s", filepath.Join(c.dir, "reclass"))
	out.Linef("  Rules      %s", filepath.Join(c.dir, "rules"))
	return nil
}
