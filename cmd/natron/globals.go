package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/api"
)

// globals are the flags that every command has.
type globals struct{ config string }

// quiet is the logger of commands that print their own results.
var quiet = slog.New(slog.DiscardHandler)

// project opens the config, for a command that works on files.
func (g *globals) project() *service.Project { return service.Open(g.config, quiet) }

// client finds the running service.
func (g *globals) client() (*api.Client, error) {
	client, err := service.Locate(g.config)
	if err != nil {
		return nil, err
	}
	client.LocalUser = userName()
	return client, nil
}

// A clientCommand is a command that talks to the running service.
type clientCommand func(cmd *cobra.Command, client *api.Client, args []string) error

// withClient makes a cobra.Command's RunE of run.
func (g *globals) withClient(run clientCommand) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := g.client()
		if err != nil {
			return err
		}
		return run(cmd, client, args)
	}
}
