package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

func newStatus(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether the service is ready, what it holds, and its instances",
		Long:  "Show the state of the service. It exits with 1 if that is not ready, or if the last reload failed.",
		Args:  cobra.NoArgs,
		RunE: withClient(g, func(cmd *cobra.Command, client *api.Client, _ []string) error {
			s, err := client.Status(cmd.Context())
			if err != nil || asJSON {
				err = printUnless(err, cmd, s)
			} else {
				printStatus(display.New(cmd.OutOrStdout()), s)
			}
			if err == nil && s.NotReady+s.ReloadError != "" {
				return errReported
			}
			return err
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printStatus(out *display.Printer, s api.Status) {
	if s.NotReady == "" {
		out.Linef("natron %s: ready", s.Version)
	} else {
		out.Block("natron "+s.Version+": not ready: ", s.NotReady)
	}
	if s.DryRun {
		out.Linef("dry run: steps are recorded, and not carried out")
	}
	out.Linef("rules:   %d", s.Rules)
	if s.ReloadError != "" {
		out.Block("  the last reload failed: ", s.ReloadError)
	}
	out.Linef("events:  %d not yet matched", s.Lag)
	out.Linef("runs:    %d queued, %d under way, %d failed", s.Queued, s.Active, s.Failed)
	out.Linef("storage: %.1f MiB of events, %.1f MiB of history", float64(s.Storage["events"])/(1<<20), float64(s.Storage["history"])/(1<<20))
	inForce := s.Instances[max(slices.IndexFunc(s.Instances, func(i reactor.Instance) bool { return i.Owner }), 0)].Rules
	var rows [][]string
	for _, instance := range s.Instances {
		row := []string{instance.Name, "standby", instance.Rules}
		if instance.Owner {
			row[1] = "owner"
		}
		if instance.Rules != inForce {
			row[2] += " (these rules differ from the owner's)"
		}
		rows = append(rows, row)
	}
	out.Linef("")
	out.Table([]string{"INSTANCE", "ROLE", "RULES"}, rows)
}
