package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/display"
)

type checkCommand struct {
	*globals
	connect bool
}

func newCheck(g *globals) *cobra.Command {
	c := &checkCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report the mistakes in the config and the rules",
		Args:  cobra.NoArgs,
		RunE:  c.run,
	}
	cmd.Flags().BoolVar(&c.connect, "connect", false, "also try Salt, Slack, NATS and the reclass inventory")
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, _ []string) error {
	out := display.New(cmd.OutOrStdout())
	var found service.Report
	if c.connect {
		found = c.project().CheckConnected(cmd.Context(), func(conn service.Connection) { printConnection(out, conn) })
	} else {
		found = c.project().Check()
	}

	for _, file := range found.ReactorFiles {
		printReactorFile(out, file)
	}
	if err := report(cmd, found.Diagnostics); err != nil {
		return err
	}
	out.Linef("%s: %s", out.Status("ok"), display.Count(found.Rules, "rule"))
	return nil
}

func printConnection(out *display.Printer, conn service.Connection) {
	if conn.NotTried != "" {
		out.Linef("%s: not tried, as %s", conn.Name, conn.NotTried)
		return
	}
	out.Linef("%s: %s", conn.Name, out.Status("ok"))
}

func printReactorFile(out *display.Printer, file service.ReactorFile) {
	if file.Via != "" {
		out.Linef("%s on %s: through the master: %s", file.Ref, file.Tag, file.Via)
		return
	}
	out.Linef("%s on %s: native", file.Ref, file.Tag)
}
