package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/examples"
	"github.com/natron/natron/internal/ui/display"
)

const usualMasterConfig = "/etc/salt/master"

func newInit(*globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a config, a rule and its tests to start from",
		Long: `Write natron.yaml, a rule and its tests into DIR, or the current folder. They need
neither Salt nor Slack. If ` + usualMasterConfig + ` exists, the config points at it.
Files that are there already are kept as they are.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, out := append(args, ".")[0], display.New(cmd.OutOrStdout())
			if err := writeStarter(out, dir, usualMasterConfig); err != nil {
				return err
			}
			next := `  natron check     # find mistakes
  natron test      # run the rules' tests
  natron serve     # and then, in another terminal:
  natron send hello '{"id": "web01"}' --wait`
			if filepath.Clean(dir) != "." {
				next = fmt.Sprintf("  cd %q\n%s", dir, next)
			}
			out.Linef("\nNext:\n%s", next)
			return nil
		},
	}
}

// writeStarter writes the files of the starter that dir lacks.
func writeStarter(out *display.Printer, dir, masterConfig string) error {
	starter, err := fs.Sub(examples.Starter, "starter")
	if err != nil {
		return err
	}
	return fs.WalkDir(starter, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.MkdirAll(path, 0o755)
		}
		text, err := fs.ReadFile(starter, name)
		if err != nil {
			return err
		}
		note := ""
		if _, err := os.Stat(masterConfig); err == nil && name == "natron.yaml" {
			text = bytes.Replace(text, []byte("# salt: {config: "+usualMasterConfig), []byte("salt: {config: "+masterConfig), 1)
			note = ", for the Salt master in " + masterConfig
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			out.Linef("kept %s, which was there already", path)
			return nil
		} else if err != nil {
			return err
		}
		_, err = file.Write(text)
		if err = errors.Join(err, file.Close()); err == nil {
			out.Linef("wrote %s%s", path, note)
		}
		return err
	})
}
