package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/api"
)

func newBackup(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all that the running service has stored to a file",
		Long: `Write the events, runs, timers, silences and queued messages of the running
service to FILE. An older backup there is replaced. A dash is standard output.
Events in it are not masked.`,
		Args: cobra.ExactArgs(1),
		RunE: g.withClient(runBackup),
	}
}

func runBackup(cmd *cobra.Command, client *api.Client, args []string) error {
	path := args[0]
	if path == stdio {
		return service.Backup(cmd.Context(), client, cmd.OutOrStdout())
	}
	return service.BackupToFile(cmd.Context(), client, path)
}
