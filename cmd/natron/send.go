package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

func newSend(g *globals) *cobra.Command {
	var file string
	var wait, asJSON bool
	cmd := &cobra.Command{
		Use:   "send TAG [DATA] | send --file FILE",
		Short: "Send events, and print their ids once they are stored",
		Example: `  natron send app/deployed '{"id": "web01", "version": "1.4"}' --wait
  natron send --file events.jsonl`,
		Args: func(cmd *cobra.Command, args []string) error {
			if (file == "") == (len(args) == 0) {
				return usagef("give a TAG or --file, and not both")
			}
			return cobra.MaximumNArgs(2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			events := readEvents(cmd, file)
			if file == "" {
				event, err := bus.NewEvent(bus.SourceAPI, args[0], []byte(append(args, "")[1]))
				if err != nil {
					return err
				}
				events = func(yield func(bus.Event, error) bool) { yield(event, nil) }
			}
			client, err := newClient(g)
			if err != nil {
				return err
			}
			s := &sending{cmd: cmd, client: client, out: display.New(cmd.OutOrStdout()), asJSON: asJSON, wait: wait}
			return s.send(cmd.Context(), events)
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "send the events in this `file`; - is standard input")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the events' runs, print them, and exit 1 if one failed")
	jsonFlag(cmd, &asJSON)
	return cmd
}

type sending struct {
	cmd          *cobra.Command
	client       *api.Client
	out          *display.Printer
	asJSON, wait bool
	failure      error
}

func (s *sending) send(ctx context.Context, events iter.Seq2[bus.Event, error]) error {
	var awaited []string
	for sent, err := range s.client.SendAll(ctx, events) {
		switch {
		case err != nil:
			s.failure = report(s.cmd.ErrOrStderr(), nil, err)
		case s.wait:
			awaited = append(awaited, sent.ID)
		case s.asJSON:
			s.failure = cmp.Or(printJSON(s.out, sent), s.failure)
		default:
			s.out.Linef("%s", sent.ID)
		}
	}
	if len(awaited) > 0 {
		return cmp.Or(s.await(ctx, awaited), s.failure)
	}
	return s.failure
}

func (s *sending) await(ctx context.Context, ids []string) error {
	runs, err := s.client.WaitAll(ctx, ids)
	switch {
	case err != nil:
		return err
	case s.asJSON:
		for _, run := range runs {
			err = cmp.Or(err, printJSON(s.out, run))
		}
	case len(runs) == 0:
		s.out.Linef("%s stored; no rule made a run, and `natron plan` shows why", display.Count(len(ids), "event"))
	default:
		s.out.Runs(runs)
	}
	for _, run := range runs {
		if run.Status == "failed" {
			err = report(s.cmd.ErrOrStderr(), nil, fmt.Errorf("run %s of %s failed: %s", run.ID, run.Rule, display.Safe(run.Reason)))
		}
	}
	return err
}
