package main

import (
	"cmp"
	"os"
	"os/user"
	"slices"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

func newRuns(g *globals) *cobra.Command {
	var query reactor.Query
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List runs, and show, retry, cancel or approve one",
		Long:    "List the runs that are under way, and then the others, newest first.",
		Example: "  natron runs --status failed\n  natron runs show 1042-1",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if query.Status != "" && !slices.Contains(reactor.Statuses(), query.Status) {
				return usagef("unknown --status %q: %s", query.Status, suggest.Instead(query.Status, reactor.Statuses()))
			}
			return checkLimit(limit)
		},
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, _ []string) error {
			out := display.New(cmd.OutOrStdout())
			if query.Results = asJSON; asJSON {
				return printAll(out, client.Runs(cmd.Context(), query, limit))
			}
			runs, err := collect(client.Runs(cmd.Context(), query, limit))
			if len(runs) > 0 {
				out.Runs(runs)
			} else if err == nil {
				out.Linef("no runs")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&query.Rule, "rule", "", "only the runs of the rule with this `name`")
	cmd.Flags().StringVar(&query.Status, "status", "", "only queued, running, waiting, succeeded, failed, skipped or cancelled runs")
	cmd.Flags().StringVar(&query.Event, "event", "", "only the runs of the event with this `id`")
	cmd.Flags().IntVar(&limit, "limit", pageSize, "at most so many; 0 for all")
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print one JSON object per line")
	_ = cmd.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(reactor.Statuses(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules(g))

	cmd.AddCommand(
		newRunsShow(g, &asJSON),
		newRunsChange(g, &asJSON, "retry", "failed", "Run a failed run again from its failed step, under the rule as it is now"),
		newRunsChange(g, &asJSON, "dismiss", "failed", "Give up on a failed run"),
		newRunsChange(g, &asJSON, "cancel", "waiting", "End a run that is queued or under way"),
		newRunsChange(g, &asJSON, "approve", "waiting", "Let a run go on from its approve step"),
		newRunsChange(g, &asJSON, "deny", "waiting", "Fail a run at its approve step"),
	)
	return cmd
}

func newRunsShow(g *globals, asJSON *bool) *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show a run from its event, through each step and minion, to the runs that it caused",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeRuns(g, ""),
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, args []string) error {
			run, err := client.Show(cmd.Context(), args[0])
			if err != nil || *asJSON {
				return printUnless(err, cmd, run)
			}
			display.New(cmd.OutOrStdout()).Timeline(run)
			return nil
		}),
	}
}

func newRunsChange(g *globals, asJSON *bool, action, appliesTo, short string) *cobra.Command {
	var by string
	cmd := &cobra.Command{
		Use:               action + " ID",
		Short:             short,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeRuns(g, appliesTo),
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, args []string) error {
			run, err := client.Change(cmd.Context(), args[0], action, by)
			if err != nil || *asJSON {
				return printUnless(err, cmd, run)
			}
			out := display.New(cmd.OutOrStdout())
			out.Linef("%s: run %s of %s is now %s", action, run.ID, run.Rule, out.Status(run.Status))
			return nil
		}),
	}
	byFlag(cmd, &by)
	return cmd
}

// printUnless prints v as JSON, unless there is an error to return.
func printUnless(err error, cmd *cobra.Command, v any) error {
	if err != nil {
		return err
	}
	return printJSON(cmd.OutOrStdout(), v)
}

func byFlag(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", "", "the `name` to record (default: your user name)")
	*by = os.Getenv("SUDO_USER")
	if me, err := user.Current(); err == nil {
		*by = cmp.Or(*by, me.Username)
	}
}
