package main

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

// This file has what the commands that search share.

// filterFlag adds a flag that refuses what would filter less than was asked: no value, or a second one.
func filterFlag(cmd *cobra.Command, name, usage string, set func(string) error) {
	var earlier string
	cmd.Flags().Func(name, usage, func(text string) error {
		switch {
		case text == "":
			return fmt.Errorf("the filter %s is empty", name)
		case earlier != "" && earlier != text:
			return errors.New("a filter takes one value")
		}
		earlier = text
		return set(text)
	})
}

func textFilterFlag[T ~string](cmd *cobra.Command, name string, given *T, usage string) {
	filterFlag(cmd, name, usage, func(text string) error {
		*given = T(text)
		return nil
	})
}

func timeFlag(cmd *cobra.Command, name string, t *time.Time, usage string) {
	filterFlag(cmd, name, usage+" a `time`, or a duration such as 15m ago", func(text string) (err error) {
		*t, err = api.ParseSince(text)
		return err
	})
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

func cursorFlag(cmd *cobra.Command, cursor *string) {
	cmd.Flags().StringVar(cursor, "cursor", "", "go on from where an earlier list has stopped, which printed this `text`")
	completeFlag(cmd, "cursor", cobra.NoFileCompletions)
}

// printTable has table print the items that came before any error, or else says that there are none.
func printTable[T any](out *display.Printer, items iter.Seq2[T, error], table func([]T), none string) error {
	all, err := collect(items)
	switch {
	case len(all) > 0:
		table(all)
	case err == nil:
		out.Linef("%s", none)
	}
	return err
}

// heedRemarks returns what writes to standard error all that client's list has said of itself.
func heedRemarks(cmd *cobra.Command, client *api.Client) (report func()) {
	var remarks api.Remarks
	client.OnRemarks = func(r api.Remarks) { remarks = r }
	return func() {
		if remarks.Incomplete != "" {
			cmd.PrintErrln("incomplete:", display.Safe(remarks.Incomplete))
		}
		if remarks.WhereError != "" {
			cmd.PrintErrln("--where:", display.Safe(remarks.WhereError))
		}
		switch {
		case !remarks.StoppedAt.IsZero():
			cmd.PrintErrf("the search stopped at %s: go on with --cursor %s\n", display.Time(remarks.StoppedAt), remarks.Next)
		case remarks.Next != "" && isSearch(cmd):
			cmd.PrintErrf("there may be more: go on with --cursor %s\n", display.Safe(remarks.Next))
		}
	}
}

// isSearch reports whether a command was asked to find something, and not for a look at the newest.
func isSearch(cmd *cobra.Command) bool {
	return cmd.Name() == "history" || cmd.Flags().Changed("where") || cmd.Flags().Changed("cursor")
}
