package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/engine/standin"
)

func newServe(g *globals) *cobra.Command {
	var dryRun bool
	var level, format string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Run the service. Rules are reloaded when their files change, or on SIGHUP; a
broken edit leaves the last good rules in use.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := newLogger(cmd.ErrOrStderr(), level, format)
			if err != nil {
				return err
			}
			s := &service{project: openProject(g, log), dryRun: dryRun}
			if dryRun {
				s.standIn(standin.Unknown)
			}
			s.serving = true
			s.connect()
			book := s.loadRules(s.Config)
			if err := report(cmd.ErrOrStderr(), nil, errors.Join(s.mistakes, s.absent, s.refusal(book))); err != nil {
				return err
			}
			return s.run(cmd.Context(), book)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "record runs without acting, in a store of their own")
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info, warn or error")
	cmd.Flags().StringVar(&format, "log-format", "text", "text or json")
	return cmd
}

func newLogger(w io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, usagef("--log-level must be debug, info, warn or error, not %q", levelName)
	}
	switch opts := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, opts)), nil
	}
	return nil, usagef("--log-format must be text or json, not %q", format)
}

// quiet is the logger of commands that print their own results.
var quiet = slog.New(slog.DiscardHandler)
