package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/ui/display"
)

func newRestore(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty data folder or cluster from a backup",
		Long: `Fill an empty data folder or cluster from a backup, while no service uses it. The
next start goes on from the moment of the backup, as it would after a crash.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s := &service{project: openProject(g, quiet)}
			if err := report(cmd.ErrOrStderr(), nil, s.mistakes); err != nil {
				return err
			}
			input, _, err := openInput(cmd, args[0])
			if err != nil {
				return err
			}
			defer input.Close()
			unlock, err := datadir.Dir(s.DataDir).Lock()
			if err != nil {
				return err
			}
			defer unlock()
			s.Bus.Listen = ""
			closeBus, err := s.openStore(cmd.Context(), bus.Options{})
			if err != nil {
				return err
			}
			defer closeBus()
			if err := store.Of(s.bus).Restore(cmd.Context(), input); err != nil {
				return err
			}
			display.New(cmd.OutOrStdout()).Linef("restored; `natron serve` goes on from there")
			return nil
		},
	}
}
