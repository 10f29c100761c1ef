package main

import (
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/admin"
)

func newBackup(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all that the running service has stored to a file",
		Long: `Write the events, runs, timers, silences and queued messages of the running
service to FILE. A dash is standard output. Events in it are not masked.`,
		Args: cobra.ExactArgs(1),
		RunE: withClient(g, func(cmd *cobra.Command, client *admin.Client, args []string) error {
			if args[0] == "-" {
				return client.Backup(cmd.Context(), cmd.OutOrStdout())
			}
			file, err := renameio.NewPendingFile(args[0], renameio.WithStaticPermissions(0o600))
			if err != nil {
				return err
			}
			defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake
			if err := client.Backup(cmd.Context(), file); err != nil {
				return err
			}
			return file.CloseAtomicallyReplace()
		}),
	}
}
