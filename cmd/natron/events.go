package main

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

// How many items are shown when no flag says.
const (
	pageSize   = 50
	followTail = 10
)

func newEvents(g *globals) *cobra.Command {
	var query api.EventQuery
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "events [GLOB]",
		Short: "List stored events, oldest first",
		Long: `List the stored events whose tags fit GLOB, oldest first: the newest 50, or all of
them with --json or --since. Credentials in them are masked.`,
		Example: "  natron events 'salt/job/*/ret/*' --since 1h\n  natron events --follow",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			query.Tag = append(args, "*")[0]
			switch {
			case cmd.Flags().Changed("limit") || query.Since != "":
			case query.Follow:
				query.Limit = followTail
			case !asJSON:
				query.Limit = pageSize
			}
			if _, err := api.ParseSince(query.Since); query.Since != "" && err != nil {
				return usagef("--since: %w", err)
			}
			return checkLimit(query.Limit)
		},
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, _ []string) error {
			out, buffered := display.New(cmd.OutOrStdout()), bufio.NewWriter(cmd.OutOrStdout())
			defer buffered.Flush()
			if !query.Follow {
				out.Writer = buffered
			}
			for event, err := range client.Events(cmd.Context(), query) {
				switch {
				case cmd.Context().Err() != nil: // interrupting is how --follow ends
					return nil
				case err != nil:
					return err
				case !asJSON:
					out.Event(event)
				default:
					if err := printJSON(out, event); err != nil {
						return err
					}
				}
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&query.Since, "since", "", "only events since a `time`, or a duration such as 15m ago")
	cmd.Flags().IntVar(&query.Limit, "limit", 0, "only the newest so many; 0 for all")
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "go on with new events as they come")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func checkLimit(limit int) error {
	if limit < 0 {
		return usagef("--limit must be 0 or more")
	}
	return nil
}
