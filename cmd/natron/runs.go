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
	query   reactor.Query
	limit   int
	asJSON  bool
	options api.ChangeOptions
}

func newRuns(g *globals) *cobra.Command {
	c := &runsCommand{globals: g}
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List runs, and show, retry, cancel or approve them",
		Long:    "List the runs that are under way, and then the others, newest first.\nThe child runs of a call, each or parallel step are listed only by --parent and --minion.",
		Example: "  natron runs --status failed\n  natron runs show 1042-1",
		Args:    cobra.NoArgs,
		PreRunE: c.checkFlags,
		RunE:    g.withClient(c.list),
	}
	cmd.Flags().StringVar(&c.query.Rule, "rule", "", "only the runs of the rule with this `name`")
	cmd.Flags().StringVar(&c.query.Status, "status", "", "only queued, running, waiting, succeeded, failed, skipped or cancelled runs")
	cmd.Flags().StringVar(&c.query.Event, "event", "", "only the runs of the event with this `id`")
	textFilterFlag(cmd, "parent", &c.query.Parent, "only the child runs of the run with this `id`")
	textFilterFlag(cmd, "minion", &c.query.Minion, "only the runs that were for the minion with this `id` or sent it a job, child runs too")
	textFilterFlag(cmd, "key", &c.query.Key, "only the runs with this `key`")
	timeFlag(cmd, "since", &c.query.Since, "only runs created since")
	timeFlag(cmd, "until", &c.query.Until, "only runs created before")
	cmd.Flags().IntVar(&c.limit, "limit", pageSize, "at most so many; 0 for all")
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, jsonUsage)
	completeFlag(cmd, "status", cobra.FixedCompletions(reactor.Statuses(), cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "rule", g.completeRules)
	completeFlag(cmd, "parent", g.completeRuns(reactor.Query{}))
	completeFlag(cmd, "minion", g.completeMinions)
	completeFlag(cmd, "key", cobra.NoFileCompletions)

	cmd.AddCommand(
		c.newShow(),
		c.newRetry(),
		c.newBulkChange("dismiss", "failed", "Give up on a failed run"),
		c.newBulkChange("cancel", "waiting", "End a run that is queued or under way"),
		c.newAnswer("approve", "Let a run go on from its approve step"),
		c.newAnswer("deny", "Fail a run at its approve step"),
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
	defer heedRemarks(cmd, client)()
	out := display.New(cmd.OutOrStdout())
	c.query.Results = c.asJSON // a table does not show them
	if c.asJSON {
		return client.CopyRuns(cmd.Context(), out, c.query, c.limit)
	}
	return printTable(out, client.Runs(cmd.Context(), c.query, c.limit), out.Runs, "no runs")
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
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return client.CopyRun(cmd.Context(), out, args[0])
	}
	run, err := client.Summary(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	out.Timeline(run)
	return nil
}

func (c *runsCommand) newRetry() *cobra.Command {
	cmd := c.newBulkChange("retry", "failed", "Run a failed run again from its failed step, under the rule as it is now")
	cmd.Flags().BoolVar(&c.options.All, "all", false, "repeat the items and minions that had succeeded, too")
	cmd.Flags().BoolVar(&c.options.Now, "now", false, "go even if the rule's window is closed")
	return cmd
}

func (c *runsCommand) newAnswer(action, short string) *cobra.Command {
	cmd := c.newChange(action, "waiting", short)
	cmd.Long = short + `.
Without --step it answers only the first question that the run has asked since it started
or was retried, so a command that is repeated cannot answer the next one unseen.`
	cmd.Flags().StringVar(&c.options.Step, "step", "", "answer only if the run is asking at the step with this `id`")
	completeFlag(cmd, "step", cobra.NoFileCompletions)
	return cmd
}

// newChange returns the command for an action. Runs with the status appliesTo are offered as completions.
func (c *runsCommand) newChange(action, appliesTo, short string) *cobra.Command {
	apply := func(cmd *cobra.Command, client *api.Client, args []string) error {
		shown, err := c.change(cmd, client, change{id: args[0], action: action})
		if err == nil && !shown {
			cmd.PrintErrf("%s: done, though run %s cannot be shown just now\n", action, args[0])
		}
		return err
	}
	cmd := &cobra.Command{
		Use:               action + " ID",
		Short:             short,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeRuns(reactor.Query{Status: appliesTo}),
		RunE:              c.withClient(apply),
	}
	byFlag(cmd, &c.options.By)
	cmd.Flags().StringVar(&c.options.Reason, "reason", "", "`text` for the run's history and the audit record")
	return cmd
}

type change struct{ id, action string }

// change makes a change, and prints the run if that can be read afterwards.
func (c *runsCommand) change(cmd *cobra.Command, client *api.Client, ch change) (shown bool, err error) {
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return client.CopyChange(cmd.Context(), out, ch.id, ch.action, c.options)
	}
	run, err := client.Change(cmd.Context(), ch.id, ch.action, c.options)
	if err != nil || run == nil {
		return false, err
	}
	out.Linef("%s: run %s of %s is now %s", ch.action, run.ID, run.Rule, out.Status(run.Status))
	for _, s := range run.Steps {
		if q := s.Question; q != nil && q.IsOpen() && len(q.Answers) > 0 {
			out.Linef("step %s has %d of the %d approvals that it takes", s.ID, len(q.Answers), q.Count)
		}
	}
	if !run.HeldUntil.IsZero() {
		out.Linef("it is held: %s", display.Safe(run.Reason))
	}
	return true, nil
}
