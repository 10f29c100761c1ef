package main

import (
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
)

type serveCommand struct {
	*globals
	dryRun     bool
	logLevel   string
	logFormat  string
	stagingDir string
}

func newServe(g *globals) *cobra.Command {
	c := &serveCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Run the service. Rules and secrets are reloaded when their files change, or on
SIGHUP; a broken edit leaves the last good ones in use.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "record runs without acting, in a store of their own")
	cmd.Flags().StringVar(&c.logLevel, "log-level", "info", "debug, info, warn or error")
	cmd.Flags().StringVar(&c.logFormat, "log-format", "text", "text or json")
	cmd.Flags().StringVar(&c.stagingDir, "staging-dir", "", "a `folder` in memory, such as /run/natron, that makes the embedded NATS server's writes quicker")
	return cmd
}

func (c *serveCommand) run(cmd *cobra.Command, _ []string) error {
	log, err := c.newLogger(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	project := service.Open(c.config, log)
	svc, mistakes := service.New(project, service.Options{Version: version(), DryRun: c.dryRun, StagingDir: c.stagingDir})
	if err := report(cmd, mistakes); err != nil {
		return err
	}
	return svc.Run(cmd.Context())
}

func (c *serveCommand) newLogger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(c.logLevel)); err != nil {
		return nil, usagef("--log-level must be debug, info, warn or error, not %q", c.logLevel)
	}
	opts := &slog.HandlerOptions{Level: level}
	switch c.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(w, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, opts)), nil
	default:
		return nil, usagef("--log-format must be text or json, not %q", c.logFormat)
	}
}
