package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/display"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a config, a rule and its tests to start from",
		Long: `Write natron.yaml, a rule and its tests into DIR, or the current folder. They need
neither Salt nor Slack. If ` + service.UsualMasterConfig + ` exists, the config points at it.
Files that are there already are kept as they are.`,
		Args: cobra.MaximumNArgs(1),
		RunE: runInit,
	}
}

func runInit(cmd *cobra.Command, args []string) error {
	dir := argOr(args, 0, ".")
	out := display.New(cmd.OutOrStdout())

	files, err := service.WriteStarter(dir, service.UsualMasterConfig)
	for _, file := range files {
		printStarterFile(out, file)
	}
	if err != nil {
		return err
	}

	out.Linef("\nNext:")
	if filepath.Clean(dir) != "." {
		out.Linef("  cd %q", dir)
	}
	out.Linef("  natron check     # find mistakes")
	out.Linef("  natron test      # run the rules' tests")
	out.Linef("  natron serve     # and then, in another terminal:")
	out.Linef(`  natron send hello '{"id": "web01"}' --wait`)
	return nil
}

func printStarterFile(out *display.Printer, file service.StarterFile) {
	switch {
	case file.Kept:
		out.Linef("kept %s, which was there already", file.Path)
	case file.MasterConfig != "":
		out.Linef("wrote %s, for the Salt master in %s", file.Path, file.MasterConfig)
	default:
		out.Linef("wrote %s", file.Path)
	}
}
