package main

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

type eventsCommand struct {
	query  api.EventQuery
	asJSON bool
}

func newEvents(g *globals) *cobra.Command {
	c := &eventsCommand{}
	cmd := &cobra.Command{
		Use:   "events [GLOB]",
		Short: "List stored events, oldest first",
		Long: `List the stored events whose tags fit GLOB, oldest first: the newest 50, or all of
them with --json or --since. Credentials in them are masked.`,
		Example: "  natron events 'salt/job/*/ret/*' --since 1h\n  natron events --minion web07 --where 'job.status == \"failed\"'\n  natron events --follow",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: c.completeQuery,
		RunE:    g.withClient(c.run),
	}
	cmd.Flags().StringVar(&c.query.Since, "since", "", "only events since a `time`, or a duration such as 15m ago")
	timeFlag(cmd, "until", &c.query.Until, "only events before")
	textFilterFlag(cmd, "minion", &c.query.Minion, "only the events of the minion with this `id`, whatever their tags")
	textFilterFlag(cmd, "where", &c.query.Where, "only events for which an `expression` holds, as in a rule's if")
	cursorFlag(cmd, &c.query.Cursor)
	completeFlag(cmd, "minion", g.completeMinions)
	completeFlag(cmd, "where", cobra.NoFileCompletions)
	cmd.Flags().IntVar(&c.query.Limit, "limit", 0, "only the newest so many; 0 for all")
	cmd.Flags().BoolVarP(&c.query.Follow, "follow", "f", false, "go on with new events as they come")
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

// completeQuery checks the flags, and fills in what they leave open.
func (c *eventsCommand) completeQuery(cmd *cobra.Command, args []string) error {
	c.query.Tag = argOr(args, 0, "*")
	if c.query.Since != "" {
		if err := checkSince(c.query.Since); err != nil {
			return err
		}
	}

	if c.query.Follow && (!c.query.Until.IsZero() || c.query.Cursor != "") {
		return usagef("--follow goes with neither --until nor --cursor")
	}

	bounded := cmd.Flags().Changed("limit") || c.query.Since != ""
	switch {
	case bounded:
		return checkLimit(c.query.Limit)
	case c.query.Follow:
		c.query.Limit = followTail
	case !c.asJSON:
		c.query.Limit = pageSize
	}
	return nil
}

func (c *eventsCommand) run(cmd *cobra.Command, client *api.Client, _ []string) error {
	defer heedRemarks(cmd, client)()
	out := display.New(cmd.OutOrStdout())
	if !c.query.Follow {
		buffered := bufio.NewWriter(out.Writer)
		defer buffered.Flush()
		out.Writer = buffered
	}

	ctx := cmd.Context()
	for e, err := range client.Events(ctx, c.query) {
		switch {
		case ctx.Err() != nil: // interrupting is how --follow ends
			return nil
		case err != nil:
			return err
		case c.asJSON:
			if err := printJSON(out, e); err != nil {
				return err
			}
		default:
			out.Event(e)
		}
	}
	return nil
}
