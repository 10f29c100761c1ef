package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type runCommand struct {
	*globals
	start  api.Start
	wait   bool
	dryRun bool
	asJSON bool
}

func newRun(g *globals) *cobra.Command {
	c := &runCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "run RULE [NAME=VALUE…]",
		Short: "Start one rule by hand, and print the run's id",
		Long: `Start one rule, and no other, with a value for each of its inputs. It passes over
the rule's if, debounce and threshold, and obeys its key, its window and silences.

A list is written as a,b or as JSON.`,
		Example: `  natron run patch group=webs --dry-run
  natron run patch group=webs --wait
  natron run restart-service --minion web01`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: g.completeStart,
		PreRunE:           c.readArgs,
		RunE:              g.withClient(c.run),
	}
	cmd.Flags().StringVar(&c.start.Minion, "minion", "", "the `id` that the rule sees as minion")
	cmd.Flags().BoolVar(&c.start.Now, "now", false, "go even if the rule's window is closed")
	cmd.Flags().BoolVar(&c.wait, "wait", false, "show progress until the run ends, and exit 1 unless it succeeds")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "print the steps and the waves, and start nothing")
	jsonFlag(cmd, &c.asJSON)
	byFlag(cmd, &c.start.By)
	completeFlag(cmd, "minion", cobra.NoFileCompletions)
	return cmd
}

func (c *runCommand) readArgs(cmd *cobra.Command, args []string) error {
	switch {
	case args[0] == "":
		return usagef("the rule's name is empty")
	case cmd.Flags().Changed("minion") && c.start.Minion == "":
		return usagef("--minion is empty")
	case c.wait && c.dryRun:
		return usagef("give --wait or --dry-run, not both")
	}
	if err := c.start.SetPairs(args[1:]); err != nil {
		return usageError{err}
	}
	return nil
}

func (c *runCommand) run(cmd *cobra.Command, client *api.Client, args []string) error {
	rule := args[0]
	if c.dryRun {
		return c.plan(cmd, client, rule)
	}
	started, err := client.StartRule(cmd.Context(), rule, c.start)
	if err != nil {
		return err
	}
	if len(started.Runs) == 0 {
		return fmt.Errorf("rule %s made no run, and --dry-run shows why", rule)
	}
	var failure error
	for _, run := range started.Runs {
		failure = cmp.Or(c.announce(cmd, run), failure)
	}
	if !c.wait {
		return failure
	}
	for _, run := range started.Runs {
		err := c.await(cmd, client, run)
		if err != nil && !isReported(err) {
			return fmt.Errorf("stopped waiting for run %s, which goes on by itself: %w", run.ID, err)
		}
		failure = cmp.Or(err, failure)
	}
	return failure
}

func (c *runCommand) plan(cmd *cobra.Command, client *api.Client, rule string) error {
	made, err := client.PlanRule(cmd.Context(), rule, c.start)
	if err != nil {
		return err
	}
	printer := planCommand{asJSON: c.asJSON}
	if err := printer.print(display.New(cmd.OutOrStdout()), made); err != nil {
		return err
	}
	if made.Fails() {
		return errReported
	}
	return nil
}

// announce prints a run that has just been made. It fails if no step of it will ever run.
func (c *runCommand) announce(cmd *cobra.Command, run reactor.Run) error {
	switch {
	case !c.asJSON:
		fmt.Fprintln(cmd.OutOrStdout(), run.ID)
	case !c.wait:
		if err := printJSON(cmd.OutOrStdout(), run); err != nil {
			return err
		}
	}
	switch {
	case c.wait:
	case run.Over() && len(run.Steps) == 0:
		return reportEnd(cmd, run)
	case !run.HeldUntil.IsZero():
		cmd.PrintErrf("run %s is held: %s\n", run.ID, display.Safe(run.Reason))
	}
	return nil
}

// await shows progress on standard error, which leaves standard output to scripts.
func (c *runCommand) await(cmd *cobra.Command, client *api.Client, run reactor.Run) error {
	watcher := display.NewWatcher(cmd.ErrOrStderr())
	for latest, err := range client.Watch(cmd.Context(), run.ID) {
		if err != nil {
			watcher.Clear()
			return err
		}
		run = latest
		watcher.Show(run)
	}
	if c.asJSON {
		if err := client.CopyRun(cmd.Context(), cmd.OutOrStdout(), run.ID); err != nil {
			return reportError(cmd, fmt.Errorf("run %s has ended as %s, and cannot be shown: %w", run.ID, run.Status, err))
		}
	}
	return reportEnd(cmd, run)
}

// reportEnd says how a run has ended, and fails unless that was a success.
func reportEnd(cmd *cobra.Command, run reactor.Run) error {
	outcome := run.Status
	if run.Status == "skipped" || run.Status == "cancelled" {
		outcome = "was " + run.Status
	}
	line := fmt.Sprintf("run %s of %s %s: %s", run.ID, run.Rule, outcome, display.Safe(display.Note(run)))
	cmd.PrintErrln(strings.TrimSuffix(line, ": "))
	if run.Status != "succeeded" {
		return errReported
	}
	return nil
}
