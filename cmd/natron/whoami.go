package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

type whoamiCommand struct{ asJSON bool }

func newWhoami(g *globals) *cobra.Command {
	c := &whoamiCommand{}
	cmd := &cobra.Command{
		Use:   "whoami",
		Short: "Show who the service takes you for, with your role and groups",
		Args:  cobra.NoArgs,
		RunE:  g.withClient(c.run),
	}
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *whoamiCommand) run(cmd *cobra.Command, client *api.Client, _ []string) error {
	me, err := client.Whoami(cmd.Context())
	if err != nil {
		return err
	}
	out := display.New(cmd.OutOrStdout())
	if c.asJSON {
		return printJSON(out, me)
	}
	if me.Verified {
		out.Linef("name:   %s", me.Name)
	} else {
		out.Linef("name:   %s (unverified: this is the admin token)", me.Name)
	}
	out.Linef("role:   %s", me.Role)
	if len(me.Groups) > 0 {
		out.Linef("groups: %s", strings.Join(me.Groups, ", "))
	}
	return nil
}
