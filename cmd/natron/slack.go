package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/chat"
)

func newSlack() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slack",
		Short: "Help to set up the Slack app",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "manifest",
		Short: "Print the manifest of a Slack app with Natron's buttons and command",
		Long: `Print the manifest of a Slack app with Natron's buttons and command. Paste it at
https://api.slack.com/apps, under Create New App, From a manifest.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), chat.Manifest)
			return err
		},
	})
	return cmd
}
