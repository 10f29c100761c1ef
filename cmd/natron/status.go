package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

type statusCommand struct{ asJSON bool }

func newStatus(g *globals) *cobra.Command {
	c := &statusCommand{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether the service is ready, what it holds, and its instances",
		Long:  "Show the state of the service. It exits with 1 if that is not ready, if the last reload failed, or if a reactor file is broken.",
		Args:  cobra.NoArgs,
		RunE:  g.withClient(c.run),
	}
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command, client *api.Client, _ []string) error {
	status, err := client.Status(cmd.Context())
	if err != nil {
		return err
	}
	if err := c.print(display.New(cmd.OutOrStdout()), status); err != nil {
		return err
	}
	if status.NotReady != "" || status.ReloadError != "" || len(status.BrokenRules) > 0 {
		return errReported
	}
	return nil
}

func (c *statusCommand) print(out *display.Printer, s api.Status) error {
	if c.asJSON {
		return printJSON(out, s)
	}
	switch {
	case s.NotReady != "":
		out.Block("natron "+s.Version+": not ready: ", s.NotReady)
	case len(s.BrokenRules) > 0:
		out.Linef("natron %s: running, but %s cannot run", s.Version, display.Count(len(s.BrokenRules), "rule"))
	default:
		out.Linef("natron %s: ready", s.Version)
	}
	if s.DryRun {
		out.Linef("dry run: steps are recorded, and not carried out")
	}
	out.Linef("rules:   %d", s.Rules)
	if s.ReloadError != "" {
		out.Block("  the last reload failed: ", s.ReloadError)
	}
	for _, broken := range s.BrokenRules {
		out.Block("  "+broken.Rule+" has a broken reactor file: ", broken.Error)
	}
	out.Linef("events:  %d not yet matched", s.Lag)
	out.Linef("runs:    %d queued, %d under way, %d failed", s.Queued, s.Active, s.Failed)
	if s.Held+s.Children > 0 {
		out.Linef("         %d held by a window or a silence, %s under way", s.Held, display.Count(s.Children, "child run"))
	}
	out.Linef("storage: %.1f MiB of events, %.1f MiB of history, %.1f MiB kept aside; failed runs hold %.1f MiB",
		mebibytes(s.Storage["events"]),
		mebibytes(s.Storage["history"]+s.Storage["values"]),
		mebibytes(s.Storage["kept"]),
		mebibytes(s.FailedBytes),
	)
	if s.StorageWarning != "" {
		out.Block("  warning: ", s.StorageWarning)
	}
	out.Worker(s.Worker)
	printSlack(out, s)
	out.Linef("")
	printInstances(out, s.Instances)
	if len(s.Masters) > 0 {
		out.Linef("")
		out.Masters(s.Masters)
	}
	return nil
}

func printSlack(out *display.Printer, s api.Status) {
	switch {
	case s.Slack == nil:
		return
	case s.Slack.Connected:
		out.Linef("slack:   connected")
	default:
		out.Linef("slack:   not connected, so this instance takes no clicks or commands")
	}
	if s.Slack.LastError != "" {
		out.Block("  last error, at "+display.Time(s.Slack.LastErrorAt)+": ", s.Slack.LastError)
	}
}

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func printInstances(out *display.Printer, instances []reactor.Instance) {
	inForce := rulesInForce(instances)
	var rows [][]string
	for _, instance := range instances {
		role := "standby"
		if instance.Owner {
			role = "owner"
		}
		rules := instance.Rules
		if rules != inForce {
			rules += " (these rules differ from the owner's)"
		}
		rows = append(rows, []string{instance.Name, role, rules})
	}
	out.Table([]string{"INSTANCE", "ROLE", "RULES"}, rows)
}

// rulesInForce returns the digest of the owner's rules or, while there is no
// owner, of the instance that answered, which comes first.
func rulesInForce(instances []reactor.Instance) string {
	for _, instance := range instances {
		if instance.Owner {
			return instance.Rules
		}
	}
	return instances[0].Rules
}
