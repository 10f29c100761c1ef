package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type silenceCommand struct {
	*globals
	asJSON bool

	// These are for add.
	silence reactor.Silence
	span    string
	until   string
}

func newSilence(g *globals) *cobra.Command {
	c := &silenceCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "silence",
		Short: "Hold back runs for a while; they are recorded as skipped",
		Args:  cobra.NoArgs,
		RunE:  g.withClient(c.list),
	}
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, jsonUsage)
	cmd.AddCommand(
		c.newAdd(),
		&cobra.Command{
			Use:   "list",
			Short: "List the silences in force",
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

	silences, err := collect(found)
	var rows [][]string
	for _, s := range silences {
		rows = append(rows, []string{s.ID, s.Rule, s.Key, display.Time(s.Until), s.By, s.Reason})
	}
	switch {
	case len(rows) > 0:
		out.Table([]string{"ID", "RULE", "KEY", "UNTIL", "BY", "REASON"}, rows)
	case err == nil:
		out.Linef("no silences")
	}
	return err
}

func (c *silenceCommand) remove(cmd *cobra.Command, client *api.Client, args []string) error {
	return client.RemoveSilence(cmd.Context(), args[0])
}

func (c *silenceCommand) newAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add [RULE [KEY]]",
		Short:   "Hold back the runs whose rule and key fit globs, and print the silence's id",
		Example: `  natron silence add --rule restart-service --key 'db*' --for 2h --reason "kernel upgrade"`,
		Args:    cobra.MaximumNArgs(2),
		PreRunE: c.completeSilence,
		RunE:    c.withClient(c.add),
	}
	cmd.Flags().StringVar(&c.silence.Rule, "rule", "", "a `glob` for the rule's name (default *)")
	cmd.Flags().StringVar(&c.silence.Key, "key", "", "a `glob` for the run's key, which is usually the minion (default *)")
	cmd.Flags().StringVar(&c.span, "for", "1h", "how long, as a `duration`")
	cmd.Flags().StringVar(&c.until, "until", "", "the `time` when it ends, such as 2026-03-01T09:00:00Z")
	cmd.Flags().StringVar(&c.silence.Reason, "reason", "", "why, for the record")
	byFlag(cmd, &c.silence.By)
	completeFlag(cmd, "rule", c.completeRules)
	return cmd
}

// completeSilence checks the flags, and adds the arguments and the end to the silence.
func (c *silenceCommand) completeSilence(cmd *cobra.Command, args []string) error {
	c.silence.Rule = argOr(args, 0, c.silence.Rule)
	c.silence.Key = argOr(args, 1, c.silence.Key)
	if c.silence.Rule == "" && c.silence.Key == "" {
		return usagef("give --rule or --key; --rule '*' silences everything")
	}
	if c.until != "" && cmd.Flags().Changed("for") {
		return usagef("give --for or --until, not both")
	}

	until, err := duration.ParseTime(cmp.Or(c.until, c.span), time.Now().Add)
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
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return printJSON(out, added)
	}
	out.Linef("%s", added.ID)

	// The silence is in force, so a failure to list the rules must not fail the command.
	rules, err := collect(client.Rules(cmd.Context()))
	fits := func(rule api.Rule) bool { return glob.Match(added.Rule, rule.Name) }
	if err == nil && !slices.ContainsFunc(rules, fits) {
		cmd.PrintErrf("warning: no rule fits %q\n", added.Rule)
	}
	return nil
}
