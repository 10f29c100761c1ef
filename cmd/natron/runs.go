package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type runsCommand struct {
	*globals
	query  reactor.Query
	limit  int
	asJSON bool
}

func newRuns(g *globals) *cobra.Command {
	c := &runsCommand{globals: g}
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List runs, and show, retry, cancel or approve one",
		Long:    "List the runs that are under way, and then the others, newest first.",
		Example: "  natron runs --status failed\n  natron runs show 1042-1",
		Args:    cobra.NoArgs,
		PreRunE: c.checkFlags,
		RunE:    g.withClient(c.list),
	}
	cmd.Flags().StringVar(&c.query.Rule, "rule", "", "only the runs of the rule with this `name`")
	cmd.Flags().StringVar(&c.query.Status, "status", "", "only queued, running, waiting, succeeded, failed, skipped or cancelled runs")
	cmd.Flags().StringVar(&c.query.Event, "event", "", "only the runs of the event with this `id`")
	cmd.Flags().IntVar(&c.limit, "limit", pageSize, "at most so many; 0 for all")
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, jsonUsage)
	completeFlag(cmd, "status", cobra.FixedCompletions(reactor.Statuses(), cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "rule", g.completeRules)

	cmd.AddCommand(
		c.newShow(),
		c.newChange("retry", "failed", "Run a failed run again from its failed step, under the rule as it is now"),
		c.newChange("dismiss", "failed", "Give up on a failed run"),
		c.newChange("cancel", "waiting", "End a run that is queued or under way"),
		c.newChange("approve", "waiting", "Let a run go on from its approve step"),
		c.newChange("deny", "waiting", "Fail a run at its approve step"),
	)
	return cmd
}

func (c *runsCommand) checkFlags(*cobra.Command, []string) error {
	status := c.query.Status
	if status != "" && !slices.Contains(reactor.Statuses(), status) {
		return usagef("unknown --status %q: %s", status, suggest.Instead(status, reactor.Statuses()))
	}
	return checkLimit(c.limit)
}

func (c *runsCommand) list(cmd *cobra.Command, client *api.Client, _ []string) error {
	out := display.New(cmd.OutOrStdout())
	c.query.Results = c.asJSON // a table does not show them
	found := client.Runs(cmd.Context(), c.query, c.limit)
	if c.asJSON {
		return printAll(out, found)
	}

	runs, err := collect(found)
	switch {
	case len(runs) > 0:
		out.Runs(runs)
	case err == nil:
		out.Linef("no runs")
	}
	return err
}

func (c *runsCommand) newShow() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show a run from its event, through each step and minion, to the runs that it caused",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeRuns(reactor.Query{}),
		RunE:              c.withClient(c.show),
	}
}

func (c *runsCommand) show(cmd *cobra.Command, client *api.Client, args []string) error {
	run, err := client.Show(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return printJSON(out, run)
	}
	out.Timeline(run)
	return nil
}

// newChange returns the command for an action. Runs with the status appliesTo are offered as completions.
func (c *runsCommand) newChange(action, appliesTo, short string) *cobra.Command {
	var by string
	change := func(cmd *cobra.Command, client *api.Client, args []string) error {
		run, err := client.Change(cmd.Context(), args[0], action, by)
		if err != nil {
			return err
		}
		if run == nil {
			cmd.PrintErrf("%s: done, though run %s cannot be shown just now\n", action, args[0])
			return nil
		}
		return c.printChanged(cmd, action, *run)
	}
	cmd := &cobra.Command{
		Use:               action + " ID",
		Short:             short,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeRuns(reactor.Query{Status: appliesTo}),
		RunE:              c.withClient(change),
	}
	byFlag(cmd, &by)
	return cmd
}

func (c *runsCommand) printChanged(cmd *cobra.Command, action string, run reactor.Run) error {
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return printJSON(out, run)
	}
	out.Linef("%s: run %s of %s is now %s", action, run.ID, run.Rule, out.Status(run.Status))
	return nil
}
