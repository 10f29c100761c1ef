package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/display"
)

type restoreCommand struct{ *globals }

func newRestore(g *globals) *cobra.Command {
	c := &restoreCommand{globals: g}
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty data folder or cluster from a backup",
		Long: `Fill an empty data folder or cluster from a backup, while no service uses it. The
next start goes on from the moment of the backup, as it would after a crash.`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
}

func (c *restoreCommand) run(cmd *cobra.Command, args []string) error {
	project := c.project()
	if err := report(cmd, project.Mistakes()); err != nil {
		return err
	}
	backup, _, err := openInput(cmd, args[0])
	if err != nil {
		return err
	}
	defer backup.Close()

	if err := project.Restore(cmd.Context(), backup); err != nil {
		return err
	}
	display.New(cmd.OutOrStdout()).Linef("restored; `natron serve` goes on from there")
	return nil
}
