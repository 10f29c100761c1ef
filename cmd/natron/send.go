package main

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type sendCommand struct {
	*globals
	file   string
	wait   bool
	asJSON bool
}

func newSend(g *globals) *cobra.Command {
	c := &sendCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "send TAG [DATA] | send --file FILE",
		Short: "Send events, and print their ids once they are stored",
		Example: `  natron send app/deployed '{"id": "web01", "version": "1.4"}' --wait
  natron send --file events.jsonl`,
		Args: c.checkArgs,
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.file, "file", "f", "", "send the events in this `file`; - is standard input")
	cmd.Flags().BoolVar(&c.wait, "wait", false, "wait for the events' runs, print them, and exit 1 if one failed")
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *sendCommand) checkArgs(cmd *cobra.Command, args []string) error {
	hasTag := len(args) > 0
	hasFile := c.file != ""
	if hasTag == hasFile {
		return usagef("give a TAG or --file, and not both")
	}
	return cobra.MaximumNArgs(2)(cmd, args)
}

func (c *sendCommand) run(cmd *cobra.Command, args []string) error {
	events, err := c.events(cmd, args)
	if err != nil {
		return err
	}
	client, err := c.client()
	if err != nil {
		return err
	}

	out := display.New(cmd.OutOrStdout())
	var awaited []string
	var failure error
	for sent, err := range client.SendAll(cmd.Context(), events) {
		switch {
		case err != nil:
			failure = reportError(cmd, err)
		case c.wait:
			awaited = append(awaited, sent.ID)
		case c.asJSON:
			failure = cmp.Or(printJSON(out, sent), failure)
		default:
			out.Linef("%s", sent.ID)
		}
	}
	if len(awaited) == 0 {
		return failure
	}
	return cmp.Or(c.await(cmd, client, awaited), failure)
}

// events returns what is to be sent: the file's events, or the one on the command line.
func (c *sendCommand) events(cmd *cobra.Command, args []string) (iter.Seq2[event.Event, error], error) {
	if c.file != "" {
		return readEvents(cmd, c.file), nil
	}
	data := argOr(args, 1, "")
	e, err := event.New(event.SourceAPI, args[0], []byte(data))
	if err != nil {
		return nil, err
	}
	return func(yield func(event.Event, error) bool) { yield(e, nil) }, nil
}

// await prints the runs of the events once they have ended, and fails if one did.
func (c *sendCommand) await(cmd *cobra.Command, client *api.Client, eventIDs []string) error {
	wait := client.WaitAllOutlines // a table does not show results
	if c.asJSON {
		wait = client.WaitAll
	}
	stopReporting := reportHolds(cmd, client, eventIDs)
	runs, err := wait(cmd.Context(), eventIDs)
	stopReporting()
	if err != nil {
		return err
	}
	failure := c.printRuns(display.New(cmd.OutOrStdout()), runs, len(eventIDs))
	for _, run := range runs {
		if run.Status == "failed" {
			failure = reportError(cmd, fmt.Errorf("run %s of %s failed: %s", run.ID, run.Rule, display.Safe(run.Reason)))
		}
	}
	return failure
}

func (c *sendCommand) printRuns(out *display.Printer, runs []reactor.Run, events int) error {
	switch {
	case c.asJSON:
		for _, run := range runs {
			if err := printJSON(out, run); err != nil {
				return err
			}
		}
	case len(runs) == 0:
		out.Linef("%s stored; no rule made a run, and `natron plan` shows why", display.Count(events, "event"))
	default:
		out.Runs(runs)
	}
	return nil
}
