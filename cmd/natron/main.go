// Natron is a reactor for SaltStack that keeps its events, waits for its jobs
// and says when something fails.
//
// Each command has a file here, with its flags and what it prints. The parts are
// wired together in internal/service.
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
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

func isReported(err error) bool { return errors.Is(err, errReported) }

// A usageError is a mistake on the command line that only the command can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := newRoot()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }

	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case misused || !parsed:
		fmt.Fprintf(os.Stderr, "natron: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	case isReported(err):
		return exitFailed
	default:
		fmt.Fprintf(os.Stderr, "natron: %v\n", err)
		return exitFailed
	}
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
		newRun(g),
		newEvents(g),
		newRuns(g),
		newMinions(g),
		newHistory(g),
		newSilence(g),
		newAudit(g),
		newStatus(g),
		newWhoami(g),
		newBackup(g),
		newRestore(g),
		newRepair(g),
		newSlack(),
		newSchema(g),
		newTest(g),
		newBacktest(g),
		newDemo(),
		newInit(),
		newVersion(),
	)
	return root
}
