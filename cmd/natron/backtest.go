package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/backtest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

// examplesShown is how many runs are shown for each rule and kind of change, without --json.
const examplesShown = 3

type backtestFlags struct {
	edited, against []string
	since           string
	asJSON          bool
}

func newBacktest(g *globals) *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest --rules DIR",
		Short: "Show what edited rules would have done differently with the stored events",
		Long: `Fetch the stored events from the running service, replay them through the config's
rules and through those in DIR, and show the runs that the edit adds, drops and
changes. DIR takes the place of all the config's rule files.

No step is carried out: each succeeds at once, and each approval is given.`,
		Example: "  cp -r rules /tmp/edited && $EDITOR /tmp/edited\n  natron backtest --rules /tmp/edited --since 1d",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if len(f.edited) == 0 {
				return usagef("--rules must name the edited rules")
			}
			if _, err := api.ParseSince(f.since); err != nil {
				return usagef("--since: %w", err)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd, g) },
	}
	cmd.Flags().StringArrayVar(&f.edited, "rules", nil, "the edited rules: a file or `folder`")
	cmd.Flags().StringArrayVar(&f.against, "against", nil, "the rules before the edit: a file or `folder` (default the config's)")
	cmd.Flags().StringVar(&f.since, "since", "7d", "replay the events since a `time`, or a duration ago")
	jsonFlag(cmd, &f.asJSON)
	return cmd
}

func (f backtestFlags) run(cmd *cobra.Command, g *globals) error {
	p, stderr := openProject(g, quiet), cmd.ErrOrStderr()
	p.standIn(standin.Unknown)
	live := f.against == nil
	if live {
		f.against = p.Rules
	}
	p.Rules = f.against
	before, err := p.offlineRules(stderr)
	if err != nil {
		return err
	}
	p.Rules = f.edited
	after, err := p.offlineRules(stderr)
	if err != nil {
		return err
	}
	client, err := newClient(g)
	if err != nil {
		return fmt.Errorf("a backtest gets its events from the running service: %w", err)
	}
	running, err := collect(client.Rules(cmd.Context()))
	if err != nil {
		return fmt.Errorf("a backtest gets its events from the running service: %w", err)
	}
	fmt.Fprintf(stderr, "before: %s\nafter:  %s\n", describeRules(f.against, before), describeRules(f.edited, after))
	if slices.EqualFunc(before.Rules(), after.Rules(), func(a, b *ruleset.Rule) bool { return a.Hash == b.Hash }) {
		fmt.Fprintln(stderr, "warning: these are the same rules. If you edited them in place, name a copy of the old ones with --against")
	} else if live && !slices.EqualFunc(before.Rules(), running, func(a *ruleset.Rule, b api.Rule) bool { return a.Hash == b.Hash }) {
		fmt.Fprintln(stderr, "warning: the service runs other rules than the config's files now hold; the files are what is compared")
	}

	out := display.New(cmd.OutOrStdout())
	var shown []backtest.Difference
	var errPrint error
	counts := map[[2]string]int{}
	totals, err := backtest.Run(backtest.Config{
		Before: before, After: after, Until: time.Now(), Scrubber: mask.NewScrubber(p.creds.Scrub),
		Found: func(d backtest.Difference) {
			kind := [2]string{d.Rule, string(d.Change)}
			if counts[kind]++; f.asJSON {
				errPrint = cmp.Or(errPrint, printJSON(out, d))
			} else if counts[kind] <= examplesShown {
				shown = append(shown, d)
			}
		},
	}, withProgress(stderr, client.Events(cmd.Context(), api.EventQuery{Since: f.since, Unmasked: true})))
	switch {
	case err != nil || errPrint != nil:
		return errors.Join(err, errPrint)
	case totals.Events == 0:
		fmt.Fprintf(stderr, "no events are stored since %s, so there is nothing to compare\n", f.since)
		return nil
	}
	fmt.Fprintf(stderr, "replayed %s, from %s to %s\n", display.Count(totals.Events, "event"), display.Time(totals.First), display.Time(totals.Last))
	if !f.asJSON {
		printBacktest(out, shown, totals)
	}
	return nil
}

func describeRules(paths []string, set *ruleset.Set) string {
	return fmt.Sprintf("%s (%s)", cmp.Or(strings.Join(paths, ", "), "no files"), display.Count(len(set.Rules()), "rule"))
}

// withProgress keeps a line on a terminal up to date while events pass.
func withProgress(w io.Writer, events iter.Seq2[bus.Event, error]) iter.Seq2[bus.Event, error] {
	if !display.IsTerminal(w) || os.Getenv("TERM") == "dumb" {
		return events
	}
	return func(yield func(bus.Event, error) bool) {
		const clearLine = "\r\x1b[K"
		defer fmt.Fprint(w, clearLine)
		n := 0
		for event, err := range events {
			if n++; n%1000 == 0 {
				fmt.Fprintf(w, "%s%d events, up to %s\r", clearLine, n, display.Time(event.Time))
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

func printBacktest(out *display.Printer, shown []backtest.Difference, totals backtest.Totals) {
	slices.SortStableFunc(shown, func(a, b backtest.Difference) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Change, b.Change))
	})
	for _, d := range shown {
		run := d.Rule
		if d.Key != "" {
			run += " [" + d.Key + "]"
		}
		out.Linef("\n%s %s on %s at %s", out.Bold(string(d.Change)), display.Safe(run), display.Safe(d.Tag), display.Time(d.Time))
		for _, detail := range d.Details {
			out.Linef("  %s", display.Safe(detail.What))
			for _, side := range [][2]string{{"-", detail.Before}, {"+", detail.After}} {
				if side[1] != "" {
					out.Linef("    %s %s", side[0], display.Safe(side[1]))
				}
			}
		}
	}
	var all backtest.Counts
	var rows [][]string
	for _, rule := range slices.Sorted(maps.Keys(totals.Rules)) {
		c := totals.Rules[rule]
		rows = append(rows, []string{rule, strconv.Itoa(c.Added), strconv.Itoa(c.Dropped), strconv.Itoa(c.Changed), strconv.Itoa(c.Same)})
		all = backtest.Counts{Added: all.Added + c.Added, Dropped: all.Dropped + c.Dropped, Changed: all.Changed + c.Changed, Same: all.Same + c.Same}
	}
	if rows != nil {
		out.Linef("")
		out.Table([]string{"RULE", "ADDED", "DROPPED", "CHANGED", "SAME"}, rows)
	}
	out.Linef("\nThe edit adds %s, drops %d and changes %d; %d stay the same.", display.Count(all.Added, "run"), all.Dropped, all.Changed, all.Same)
	if all.Added+all.Dropped+all.Changed > len(shown) {
		out.Linef("Only the first %d of each kind are shown: --json lists them all.", examplesShown)
	}
}
