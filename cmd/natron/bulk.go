package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

// A bulkCommand is retry, dismiss or cancel, for more than one id.
type bulkCommand struct {
	*runsCommand
	action      string
	filter      map[string]string // only the flags that were given
	dryRun, yes bool
}

// newBulkChange is newChange for an action that also takes several ids, or filters.
func (c *runsCommand) newBulkChange(action, appliesTo, short string) *cobra.Command {
	b := &bulkCommand{runsCommand: c, action: action, filter: map[string]string{}}
	cmd := c.newChange(action, appliesTo, short)
	cmd.Use = action + " {ID... | FILTER...}"
	cmd.Long = short + `.
It takes several ids too, or filters in their place. With filters it lists the runs
and asks first, and then acts on just those.`
	cmd.Example = fmt.Sprintf("  natron runs %[1]s 1042-1 1043-1\n  natron runs %[1]s --rule deploy --since 2h --dry-run", action)
	cmd.Args = b.readArgs
	changeOne := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if len(ids) == 1 && !b.dryRun {
			return changeOne(cmd, ids)
		}
		return c.withClient(b.run)(cmd, ids)
	}

	b.filterFlag(cmd, "rule", "the runs of the rule with this `name`", c.completeRules)
	b.filterFlag(cmd, "minion", "the runs that were for the minion with this `id` or sent it a job", c.completeMinions)
	b.filterFlag(cmd, "key", "the runs with this `key`", cobra.NoFileCompletions)
	b.filterFlag(cmd, "since", "the runs created since a `time`, or a duration such as 15m ago", cobra.NoFileCompletions)
	b.filterFlag(cmd, "until", "the runs created before a `time`, or a duration such as 15m ago", cobra.NoFileCompletions)
	cmd.Flags().BoolVar(&b.dryRun, "dry-run", false, "list the runs, and change nothing")
	cmd.Flags().BoolVarP(&b.yes, "yes", "y", false, "act on what the filters pick without asking")
	return cmd
}

func (b *bulkCommand) filterFlag(cmd *cobra.Command, name, usage string, complete cobra.CompletionFunc) {
	filterFlag(cmd, name, usage, func(text string) error {
		b.filter[name] = text
		return nil
	})
	completeFlag(cmd, name, complete)
}

func (b *bulkCommand) readArgs(_ *cobra.Command, ids []string) error {
	switch {
	case len(ids) == 0 && len(b.filter) == 0:
		return usagef("give the id of a run, or a filter: --rule, --minion, --key, --since or --until")
	case len(ids) > 0 && len(b.filter) > 0:
		return usagef("give ids or filters, not both")
	}
	parsed, err := api.ParseRunFilter(b.filter)
	for name, t := range map[string]time.Time{"since": parsed.Since, "until": parsed.Until} {
		if !t.IsZero() { // the service may be in another time zone
			b.filter[name] = t.Format(time.RFC3339Nano)
		}
	}
	return err
}

func (b *bulkCommand) run(cmd *cobra.Command, client *api.Client, ids []string) error {
	request := b.request()
	request.DryRun = b.dryRun
	request.IDs = ids
	if len(ids) == 0 {
		request.DryRun = true
		request.IDs = nil
		request.Filter = b.filter
	}
	change, err := b.send(cmd, client, request)
	if err != nil {
		return err
	}
	if request.DryRun && !b.dryRun {
		change, err = b.carryOut(cmd, client, change)
		if err != nil {
			return err
		}
	}
	return b.report(cmd, change)
}

func (b *bulkCommand) request() api.BulkRequest {
	return api.BulkRequest{By: b.options.By, Reason: b.options.Reason, RetryOptions: b.options.RetryOptions}
}

func (b *bulkCommand) send(cmd *cobra.Command, client *api.Client, request api.BulkRequest) (control.BulkChange, error) {
	change, err := client.ChangeRuns(cmd.Context(), b.action, request)
	if errors.Is(err, api.ErrUnavailable) && !request.DryRun {
		err = fmt.Errorf("%w; some runs may have been changed, which `natron audit --action %s` shows", err, b.action)
	}
	return change, err
}

// carryOut acts on the runs of a preview once that is confirmed, and returns it with their outcomes.
func (b *bulkCommand) carryOut(cmd *cobra.Command, client *api.Client, preview control.BulkChange) (control.BulkChange, error) {
	request := b.request()
	request.AsOf = preview.AsOf
	request.IDs = preview.IDs(control.OutcomeReady)
	if len(request.IDs) > 0 && !b.yes {
		if err := b.confirm(cmd, preview); err != nil {
			return preview, err
		}
	}
	if b.yes { // so that the audit record has those refusals, as it has for one run
		request.IDs = append(request.IDs, preview.IDs(control.OutcomeRefused)...)
	}
	if len(request.IDs) == 0 {
		return preview, nil
	}
	change, err := b.send(cmd, client, request)
	outcomes := map[string]control.RunChange{}
	for _, run := range change.Runs {
		outcomes[run.ID] = run
	}
	for i, run := range preview.Runs {
		if outcome, wasSent := outcomes[run.ID]; wasSent {
			preview.Runs[i] = outcome
		}
	}
	return preview, err
}

// confirm asks on standard error, since standard output may be JSON for a program.
func (b *bulkCommand) confirm(cmd *cobra.Command, preview control.BulkChange) error {
	runs := display.Count(len(preview.IDs(control.OutcomeReady)), "run")
	if !display.IsTerminal(cmd.InOrStdin()) {
		return usagef("this would %s %s, and there is no terminal to ask on: see them with --dry-run, and go ahead with --yes", b.action, runs)
	}
	display.New(cmd.ErrOrStderr()).RunChanges(preview.Runs)
	warnIfIncomplete(cmd, preview)
	cmd.PrintErrf("%s %s? [y/N] ", b.action, runs)

	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // the end of the input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
		cmd.PrintErrln()
	}
	return errors.New("nothing was changed")
}

func warnIfIncomplete(cmd *cobra.Command, change control.BulkChange) {
	if change.Incomplete != "" {
		cmd.PrintErrln("incomplete: the filter may have missed some runs:", display.Safe(change.Incomplete))
	}
}

func (b *bulkCommand) report(cmd *cobra.Command, change control.BulkChange) error {
	out := display.New(cmd.OutOrStdout())
	switch {
	case b.asJSON:
		for _, run := range change.Runs {
			if err := printJSON(out, run); err != nil {
				return err
			}
		}
	case len(change.Runs) == 0:
		out.Linef("no runs to %s", b.action)
	default:
		out.RunChanges(change.Runs)
		out.Linef("%s: %s", b.heading(), display.Outcomes(change.Runs))
	}
	if len(change.Runs) == 0 && strings.ContainsAny(b.filter["key"], "*?[") {
		cmd.PrintErrln("--key takes one exact key, and no glob")
	}
	warnIfIncomplete(cmd, change)
	if change.Incomplete != "" || slices.ContainsFunc(change.Runs, control.RunChange.HasFailed) {
		return errReported
	}
	return nil
}

func (b *bulkCommand) heading() string {
	if b.dryRun {
		return b.action + " (dry run)"
	}
	return b.action
}
