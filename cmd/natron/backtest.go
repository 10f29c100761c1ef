package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/backtest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

// examplesShown is how many runs are shown for each rule and kind of change, without --json.
const examplesShown = 3

type backtestCommand struct {
	*globals
	edited  []string
	against []string
	since   string
	asJSON  bool
}

func newBacktest(g *globals) *cobra.Command {
	c := &backtestCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "backtest --rules DIR",
		Short: "Show what edited rules would have done differently with the stored events",
		Long: `Fetch the stored events from the running service, replay them through the config's
rules and through those in DIR, and show the runs that the edit adds, drops and
changes. DIR takes the place of all the config's rule files.

No step is carried out: each succeeds at once, and each approval is given.`,
		Example: "  cp -r rules /tmp/edited && $EDITOR /tmp/edited\n  natron backtest --rules /tmp/edited --since 1d",
		Args:    cobra.NoArgs,
		PreRunE: c.checkFlags,
		RunE:    c.run,
	}
	cmd.Flags().StringArrayVar(&c.edited, "rules", nil, "the edited rules: a file or `folder`")
	cmd.Flags().StringArrayVar(&c.against, "against", nil, "the rules before the edit: a file or `folder` (default the config's)")
	cmd.Flags().StringVar(&c.since, "since", "7d", "replay the events since a `time`, or a duration ago")
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *backtestCommand) checkFlags(*cobra.Command, []string) error {
	if len(c.edited) == 0 {
		return usagef("--rules must name the edited rules")
	}
	return checkSince(c.since)
}

func (c *backtestCommand) run(cmd *cobra.Command, _ []string) error {
	project := c.project()
	project.Rehearse()

	original := c.against
	if original == nil {
		original = project.RulePaths()
	}
	before, mistakes := project.OfflineRules(original)
	if err := report(cmd, mistakes); err != nil {
		return err
	}
	after, mistakes := project.OfflineRules(c.edited)
	if err := report(cmd, mistakes); err != nil {
		return err
	}

	const needsService = "a backtest gets its events from the running service: %w"
	client, err := c.client()
	if err != nil {
		return fmt.Errorf(needsService, err)
	}
	running, err := collect(client.Rules(cmd.Context()))
	if err != nil {
		return fmt.Errorf(needsService, err)
	}

	cmd.PrintErrf("before: %s\n", describeRules(original, before))
	cmd.PrintErrf("after:  %s\n", describeRules(c.edited, after))
	switch {
	case areSameRules(before, after):
		cmd.PrintErrln("warning: these are the same rules. If you edited them in place, name a copy of the old ones with --against")
	case c.against == nil && !areRunning(before, running):
		cmd.PrintErrln("warning: the service runs other rules than the config's files now hold; the files are what is compared")
	}

	return c.replay(cmd, client, backtest.Config{
		Before:   before,
		After:    after,
		Until:    time.Now(),
		Scrubber: project.Scrubber(),
	})
}

func (c *backtestCommand) replay(cmd *cobra.Command, client *api.Client, cfg backtest.Config) error {
	out := display.New(cmd.OutOrStdout())
	var shown examples
	var printErr error
	cfg.Found = func(d backtest.Difference) {
		if c.asJSON {
			printErr = cmp.Or(printErr, printJSON(out, d))
		} else {
			shown.offer(d)
		}
	}

	events := client.Events(cmd.Context(), api.EventQuery{Since: c.since, Unmasked: true})
	totals, runErr := backtest.Run(cfg, withProgress(cmd.ErrOrStderr(), events))
	if err := errors.Join(runErr, printErr); err != nil {
		return err
	}
	if totals.Events == 0 {
		cmd.PrintErrf("no events are stored since %s, so there is nothing to compare\n", c.since)
		return nil
	}

	cmd.PrintErrf("replayed %s, from %s to %s\n", display.Count(totals.Events, "event"), display.Time(totals.First), display.Time(totals.Last))
	if !c.asJSON {
		printBacktest(out, shown.sorted(), totals)
	}
	return nil
}

func areSameRules(a, b *ruleset.Set) bool {
	return slices.EqualFunc(a.Rules(), b.Rules(), func(a, b *ruleset.Rule) bool { return a.Hash == b.Hash })
}

func areRunning(set *ruleset.Set, running []api.Rule) bool {
	return slices.EqualFunc(set.Rules(), running, func(a *ruleset.Rule, b api.Rule) bool { return a.Hash == b.Hash })
}

func describeRules(paths []string, set *ruleset.Set) string {
	files := cmp.Or(strings.Join(paths, ", "), "no files")
	return fmt.Sprintf("%s (%s)", files, display.Count(len(set.Rules()), "rule"))
}

// examples keeps the first few differences of each kind.
type examples struct {
	kept []backtest.Difference
	seen map[differenceKind]int
}

type differenceKind struct {
	rule   string
	change backtest.Change
}

func (e *examples) offer(d backtest.Difference) {
	if e.seen == nil {
		e.seen = map[differenceKind]int{}
	}
	kind := differenceKind{rule: d.Rule, change: d.Change}
	e.seen[kind]++
	if e.seen[kind] <= examplesShown {
		e.kept = append(e.kept, d)
	}
}

func (e *examples) sorted() []backtest.Difference {
	return slices.SortedStableFunc(slices.Values(e.kept), func(a, b backtest.Difference) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Change, b.Change))
	})
}

// withProgress keeps a line on a terminal up to date while events pass.
func withProgress(w io.Writer, events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	const (
		clearLine   = "\r\x1b[K"
		updateEvery = 1000
	)
	if !display.CanRedraw(w) {
		return events
	}
	return func(yield func(event.Event, error) bool) {
		defer fmt.Fprint(w, clearLine)
		passed := 0
		for e, err := range events {
			passed++
			if passed%updateEvery == 0 {
				fmt.Fprintf(w, "%s%d events, up to %s\r", clearLine, passed, display.Time(e.Time))
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

func printBacktest(out *display.Printer, shown []backtest.Difference, totals backtest.Totals) {
	for _, d := range shown {
		printDifference(out, d)
	}

	var all backtest.Counts
	var rows [][]string
	for _, rule := range slices.Sorted(maps.Keys(totals.Rules)) {
		counts := totals.Rules[rule]
		rows = append(rows, []string{
			rule,
			strconv.Itoa(counts.Added),
			strconv.Itoa(counts.Dropped),
			strconv.Itoa(counts.Changed),
			strconv.Itoa(counts.Same),
		})
		all.Added += counts.Added
		all.Dropped += counts.Dropped
		all.Changed += counts.Changed
		all.Same += counts.Same
	}
	if len(rows) > 0 {
		out.Linef("")
		out.Table([]string{"RULE", "ADDED", "DROPPED", "CHANGED", "SAME"}, rows)
	}

	out.Linef("\nThe edit adds %s, drops %d and changes %d; %d stay the same.", display.Count(all.Added, "run"), all.Dropped, all.Changed, all.Same)
	if differences := all.Added + all.Dropped + all.Changed; differences > len(shown) {
		out.Linef("Only the first %d of each kind are shown: --json lists them all.", examplesShown)
	}
}

func printDifference(out *display.Printer, d backtest.Difference) {
	run := d.Rule
	if d.Key != "" {
		run += " [" + d.Key + "]"
	}
	out.Linef("\n%s %s on %s at %s", out.Bold(string(d.Change)), display.Safe(run), display.Safe(d.Tag), display.Time(d.Time))
	for _, detail := range d.Details {
		out.Linef("  %s", display.Safe(detail.What))
		if detail.Before != "" {
			out.Linef("    - %s", display.Safe(detail.Before))
		}
		if detail.After != "" {
			out.Linef("    + %s", display.Safe(detail.After))
		}
	}
}
