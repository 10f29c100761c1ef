// Natron is a reactor for SaltStack that keeps its events, waits for its jobs
// and says when something fails.
//
// Each command has a file here, and this is the only place where the parts are
// wired together: project.go turns a config into sinks and rules, and service.go
// runs them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // schedules name time zones, and a static binary may find none

	"github.com/spf13/cobra"
)

func main() { os.Exit(run(os.Args[1:])) }

// Exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

// A usageError is a mistake on the command line that only the command can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// globals are the flags that every command has.
type globals struct{ config string }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := newRoot()
	root.SetArgs(args)
	begun := false
	root.PersistentPreRun = func(*cobra.Command, []string) { begun = true }
	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case misused || !begun:
		fmt.Fprintf(os.Stderr, "natron: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	case !errors.Is(err, errReported):
		fmt.Fprintf(os.Stderr, "natron: %v\n", err)
	}
	return exitFailed
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "natron",
		Short:         "A reactor for SaltStack that keeps its events, waits for its jobs and says when something fails",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	g := &globals{}
	root.PersistentFlags().StringVarP(&g.config, "config", "c", "", "config `file` (default $NATRON_CONFIG, ./natron.yaml or /etc/natron/natron.yaml)")
	root.AddCommand(
		newServe(g),
		newCheck(g),
		newPlan(g),
		newSend(g),
		newEvents(g),
		newRuns(g),
		newSilence(g),
		newStatus(g),
		newBackup(g),
		newRestore(g),
		newSchema(g),
		newTest(g),
		newBacktest(g),
		newDemo(g),
		newInit(g),
		newVersion(),
	)
	return root
}
