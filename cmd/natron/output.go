package main

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/diagnostic"
)

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// printAll prints each item as a line of JSON.
func printAll[T any](w io.Writer, items iter.Seq2[T, error]) error {
	for item, err := range items {
		if err != nil {
			return err
		}
		if err := printJSON(w, item); err != nil {
			return err
		}
	}
	return nil
}

// collect returns the items up to the first error, and that error.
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

// report writes the warnings and then the mistakes to standard error. It returns
// errReported if there is a mistake.
func report(cmd *cobra.Command, list diagnostic.List) error {
	mistakes := list.Errors()
	written := map[diagnostic.Diagnostic]bool{} // a file can be in the reactor map twice
	for _, d := range append(list.Warnings(), mistakes...) {
		if !written[d] {
			written[d] = true
			fmt.Fprintln(cmd.ErrOrStderr(), d.Error())
		}
	}
	if len(mistakes) > 0 {
		return errReported
	}
	return nil
}

// reportError writes err to standard error, for a command that goes on in spite
// of it. It returns errReported, which the command returns in the end.
func reportError(cmd *cobra.Command, err error) error {
	fmt.Fprintln(cmd.ErrOrStderr(), err)
	return errReported
}
