package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/store"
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
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, args []string) error {
			// A nightly backup would otherwise replace the real one with a rehearsal's.
			if status, err := client.Status(cmd.Context()); err == nil && status.DryRun {
				return errors.New("the service is in a dry run, whose store holds no real runs")
			}
			if args[0] == "-" {
				return client.Backup(cmd.Context(), cmd.OutOrStdout())
			}
			if err := checkReplaceable(args[0]); err != nil {
				return err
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

// checkReplaceable keeps a slip such as `natron backup natron.yaml` from destroying a file.
func checkReplaceable(path string) error {
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	defer old.Close()
	if info, err := old.Stat(); err == nil && info.Mode().IsRegular() && (info.Size() == 0 || store.IsBackup(old)) {
		return nil
	}
	return fmt.Errorf("%s is there already and is not a Natron backup: name another file", path)
}
