package main

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/offline/eventfile"
)

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object per line")
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// printAll prints each item as a line of JSON.
func printAll[T any](w io.Writer, items iter.Seq2[T, error]) error {
	for item, err := range items {
		if err == nil {
			err = printJSON(w, item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// openInput opens a file, or standard input for a dash.
func openInput(cmd *cobra.Command, path string) (input io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), "stdin", nil
	}
	input, err = os.Open(path)
	return input, path, err
}

// readEvents yields the events of a file, and an error for each that is bad.
func readEvents(cmd *cobra.Command, path string) iter.Seq2[bus.Event, error] {
	return func(yield func(bus.Event, error) bool) {
		input, name, err := openInput(cmd, path)
		if err != nil {
			yield(bus.Event{}, err)
			return
		}
		defer input.Close()
		empty := true
		for event, err := range eventfile.Read(input, name) {
			if empty = false; !yield(event, err) {
				return
			}
		}
		if empty {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s holds no events\n", name)
		}
	}
}
