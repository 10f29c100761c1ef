package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type silenceCommand struct {
	*globals
	asJSON bool

	// These are for add.
	silence reactor.Silence
	from    string
	span    string
	until   string
}

func newSilence(g *globals) *cobra.Command {
	c := &silenceCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "silence",
		Short: "Skip or defer runs for a while, or leave a minion alone",
		Args:  cobra.NoArgs,
		RunE:  g.withClient(c.list),
	}
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, jsonUsage)
	cmd.AddCommand(
		c.newAdd(),
		&cobra.Command{
			Use:   "list",
			Short: "List the silences that have yet to end",
			Args:  cobra.NoArgs,
			RunE:  g.withClient(c.list),
		},
		&cobra.Command{
			Use:   "remove ID",
			Short: "Lift a silence",
			Args:  cobra.ExactArgs(1),
			RunE:  g.withClient(c.remove),
		},
	)
	return cmd
}

func (c *silenceCommand) list(cmd *cobra.Command, client *api.Client, _ []string) error {
	out := display.New(cmd.OutOrStdout())
	found := client.Silences(cmd.Context())
	if c.asJSON {
		return printAll(out, found)
	}

	table := func(silences []reactor.Silence) { printSilences(out, silences) }
	return printTable(out, found, table, "no silences")
}

// printSilences has columns for an effect and a start only if a silence needs them.
func printSilences(out *display.Printer, silences []reactor.Silence) {
	isSpecial := func(s reactor.Silence) bool { return s.Defer || s.Minion != "" || !s.From.IsZero() }
	hasSpecial := slices.ContainsFunc(silences, isSpecial)
	rows := [][]string{{"ID", "RULE", "KEY", "EFFECT", "FROM", "UNTIL", "BY", "REASON"}}
	for _, s := range silences {
		rows = append(rows, []string{s.ID, s.Rule, s.Key, display.Effect(s), display.Time(s.From), display.Time(s.Until), s.By, s.Reason})
	}
	if !hasSpecial {
		for i, row := range rows {
			const effectColumn, untilColumn = 3, 5
			rows[i] = slices.Delete(row, effectColumn, untilColumn)
		}
	}
	out.Table(rows[0], rows[1:])
}

func (c *silenceCommand) remove(cmd *cobra.Command, client *api.Client, args []string) error {
	return client.RemoveSilence(cmd.Context(), args[0])
}

func (c *silenceCommand) newAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [RULE [KEY]]",
		Short: "Hold back the runs whose rule and key fit globs, and print the silence's id",
		Example: `  natron silence add --rule restart-service --key 'db*' --for 2h --reason "kernel upgrade"
  natron silence add --rule '*' --defer --from 2026-12-20 --until 2027-01-04 --reason "change freeze"
  natron silence add --minion db07 --for 3d --reason "disk swap"`,
		Args:    cobra.MaximumNArgs(2),
		PreRunE: c.completeSilence,
		RunE:    c.withClient(c.add),
	}
	cmd.Flags().StringVar(&c.silence.Rule, "rule", "", "a `glob` for the rule's name (default *)")
	cmd.Flags().StringVar(&c.silence.Key, "key", "", "a `glob` for the run's key, which is usually the minion (default *)")
	cmd.Flags().StringVar(&c.silence.Minion, "minion", "", "a `glob` for minions: skip the runs of their events, and leave them out of every job and each")
	cmd.Flags().BoolVar(&c.silence.Defer, "defer", false, "skip nothing: have the runs wait until it ends")
	cmd.Flags().StringVar(&c.from, "from", "", "the `time` when it starts, or a duration from now (default now)")
	cmd.Flags().StringVar(&c.span, "for", "1h", "how long from its start, as a `duration`")
	cmd.Flags().StringVar(&c.until, "until", "", "the `time` when it ends, such as 2026-03-01T09:00:00Z")
	cmd.Flags().StringVar(&c.silence.Reason, "reason", "", "why, for the record")
	byFlag(cmd, &c.silence.By)
	completeFlag(cmd, "rule", c.completeRules)
	return cmd
}

// completeSilence checks the flags, and adds the arguments and the times to the silence.
func (c *silenceCommand) completeSilence(cmd *cobra.Command, args []string) error {
	c.silence.Rule = argOr(args, 0, c.silence.Rule)
	c.silence.Key = argOr(args, 1, c.silence.Key)
	if c.silence.Rule == "" && c.silence.Key == "" && c.silence.Minion == "" {
		return usagef("give --rule or --key, or --minion; --rule '*' silences everything")
	}
	if cmd.Flags().Changed("minion") && c.silence.Minion == "" {
		return usagef("--minion is empty, and without it the runs of every minion would be skipped")
	}
	if c.until != "" && cmd.Flags().Changed("for") {
		return usagef("give --for or --until, not both")
	}

	start := time.Now()
	if c.from != "" {
		from, err := duration.ParseTime(c.from, start.Add)
		if err != nil {
			return usagef("--from: %w", err)
		}
		c.silence.From = from
		start = from
	}
	until, err := duration.ParseTime(cmp.Or(c.until, c.span), start.Add)
	if err != nil {
		return usageError{err}
	}
	c.silence.Until = until
	return nil
}

func (c *silenceCommand) add(cmd *cobra.Command, client *api.Client, _ []string) error {
	added, err := client.AddSilence(cmd.Context(), c.silence)
	if err != nil {
		return err
	}
	if added.Warning != "" {
		cmd.PrintErrf("warning: %s\n", display.Safe(added.Warning))
	}
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return printJSON(out, added)
	}
	out.Linef("%s", added.ID)

	return nil
}
