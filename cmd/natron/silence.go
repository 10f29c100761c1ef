package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

func newSilence(g *globals) *cobra.Command {
	var asJSON bool
	list := withClient(g, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		out := display.New(cmd.OutOrStdout())
		if asJSON {
			return printAll(out, client.Silences(cmd.Context()))
		}
		silences, err := collect(client.Silences(cmd.Context()))
		var rows [][]string
		for _, s := range silences {
			rows = append(rows, []string{s.ID, s.Rule, s.Key, display.Time(s.Until), s.By, s.Reason})
		}
		if rows != nil {
			out.Table([]string{"ID", "RULE", "KEY", "UNTIL", "BY", "REASON"}, rows)
		} else if err == nil {
			out.Linef("no silences")
		}
		return err
	})
	cmd := &cobra.Command{Use: "silence", Short: "Hold back runs for a while; they are recorded as skipped", Args: cobra.NoArgs, RunE: list}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print one JSON object per line")
	cmd.AddCommand(
		newSilenceAdd(g, &asJSON),
		&cobra.Command{Use: "list", Short: "List the silences in force", Args: cobra.NoArgs, RunE: list},
		&cobra.Command{
			Use: "remove ID", Short: "Lift a silence", Args: cobra.ExactArgs(1),
			RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, args []string) error {
				return client.RemoveSilence(cmd.Context(), args[0])
			}),
		},
	)
	return cmd
}

func newSilenceAdd(g *globals, asJSON *bool) *cobra.Command {
	var silence reactor.Silence
	var span, until string
	cmd := &cobra.Command{
		Use:     "add [RULE [KEY]]",
		Short:   "Hold back the runs whose rule and key fit globs, and print the silence's id",
		Example: `  natron silence add --rule restart-service --key 'db*' --for 2h --reason "kernel upgrade"`,
		Args:    cobra.MaximumNArgs(2),
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			for i, field := range []*string{&silence.Rule, &silence.Key}[:len(args)] {
				*field = args[i]
			}
			switch {
			case silence.Rule == "" && silence.Key == "":
				return usagef("give --rule or --key; --rule '*' silences everything")
			case until != "" && cmd.Flags().Changed("for"):
				return usagef("give --for or --until, not both")
			case until != "":
				span = until
			}
			if silence.Until, err = duration.ParseTime(span, time.Now().Add); err != nil {
				return usageError{err}
			}
			return nil
		},
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, _ []string) error {
			added, err := client.AddSilence(cmd.Context(), silence)
			if err != nil || *asJSON {
				return printUnless(err, cmd, added)
			}
			display.New(cmd.OutOrStdout()).Linef("%s", added.ID)
			rules, err := collect(client.Rules(cmd.Context()))
			if err == nil && !slices.ContainsFunc(rules, func(r api.Rule) bool { return glob.Match(added.Rule, r.Name) }) {
				cmd.PrintErrf("warning: no rule fits %q\n", added.Rule)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&silence.Rule, "rule", "", "a `glob` for the rule's name (default *)")
	cmd.Flags().StringVar(&silence.Key, "key", "", "a `glob` for the run's key, which is usually the minion (default *)")
	cmd.Flags().StringVar(&span, "for", "1h", "how long, as a `duration`")
	cmd.Flags().StringVar(&until, "until", "", "the `time` when it ends, such as 2026-03-01T09:00:00Z")
	cmd.Flags().StringVar(&silence.Reason, "reason", "", "why, for the record")
	byFlag(cmd, &silence.By)
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules(g))
	return cmd
}
