package main

import (
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/offline/eventfile"
)

// stdio stands for standard input or output where a file is named.
const stdio = "-"

// openInput opens a file, or standard input.
func openInput(cmd *cobra.Command, path string) (input io.ReadCloser, name string, err error) {
	if path == stdio {
		return io.NopCloser(cmd.InOrStdin()), "stdin", nil
	}
	input, err = os.Open(path)
	return input, path, err
}

// readEvents yields the events of a file, and an error for each that is bad.
func readEvents(cmd *cobra.Command, path string) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		input, name, err := openInput(cmd, path)
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		defer input.Close()

		empty := true
		for e, err := range eventfile.Read(input, name) {
			empty = false
			if !yield(e, err) {
				return
			}
		}
		if empty {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s holds no events\n", name)
		}
	}
}
