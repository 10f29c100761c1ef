package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

type historyCommand struct {
	query  control.TimelineQuery
	asJSON bool
}

func newHistory(g *globals) *cobra.Command {
	c := &historyCommand{}
	cmd := &cobra.Command{
		Use:   "history MINION",
		Short: "List what happened to one minion, newest first",
		Long: `List a minion's events, its jobs, the runs for its events and the runs that sent it a
job, in one timeline. Runs that are under way come first.`,
		Example:           "  natron history web07 --since 1d",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: g.completeMinionArgument,
		PreRunE:           func(*cobra.Command, []string) error { return checkLimit(c.query.Limit) },
		RunE:              g.withClient(c.run),
	}
	timeFlag(cmd, "since", &c.query.Since, "only what happened since")
	timeFlag(cmd, "until", &c.query.Until, "only what happened before")
	cmd.Flags().IntVar(&c.query.Limit, "limit", pageSize, "at most so many; 0 for the most, which is 10,000")
	cursorFlag(cmd, &c.query.Cursor)
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *historyCommand) run(cmd *cobra.Command, client *api.Client, args []string) error {
	defer heedRemarks(cmd, client)()
	out := display.New(cmd.OutOrStdout())
	c.query.Minion = args[0]
	if c.query.Minion == "" {
		return usagef("name a minion")
	}
	entries := client.History(cmd.Context(), c.query)
	if c.asJSON {
		return printAll(out, entries)
	}
	return printTable(out, entries, out.History, "nothing is stored of "+display.Safe(c.query.Minion))
}
