package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service"
	"github.com/natron/natron/internal/ui/display"
)

type repairCommand struct {
	*globals
	apply bool
}

func newRepair(g *globals) *cobra.Command {
	c := &repairCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Check the store for damage, and go on without what is lost",
		Long: `Read the whole store, while no service uses it, and say what is damaged and what
a repair would give up. It exits with 1 if there is damage.

With --apply, replace the store with what can be saved. No step is run again: a
run whose progress was lost is listed as failed, for you to retry or dismiss.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.apply, "apply", false, "carry the repair out")
	return cmd
}

func (c *repairCommand) run(cmd *cobra.Command, _ []string) error {
	project := c.project()
	rules, mistakes := project.OfflineRules(project.RulePaths())
	if err := report(cmd, mistakes); err != nil {
		return err
	}
	act := project.AssessDamage
	if c.apply {
		act = project.Repair
	}
	found, err := act(cmd.Context(), rules)
	if err != nil {
		return err
	}

	out := display.New(cmd.OutOrStdout())
	if len(found.Damage) == 0 {
		out.Linef("the store is whole")
		return nil
	}
	printRepair(out, found)
	if !c.apply {
		out.Linef("nothing has been changed; restore a backup, or accept this with `natron repair --apply`")
		return errReported
	}
	out.Linef("repaired; start the service, and go through `natron runs --status failed`")
	return nil
}

func printRepair(out *display.Printer, found service.RepairReport) {
	for _, damage := range found.Damage {
		out.Linef("damaged:  %s", damage)
	}
	for _, cost := range found.GivenUp {
		out.Linef("gives up: %s", display.Safe(cost))
	}
}
