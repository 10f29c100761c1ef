package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/ui/display"
)

type planCommand struct {
	*globals
	connect bool
	asJSON  bool
}

func newPlan(g *globals) *cobra.Command {
	c := &planCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show what the rules would do with the events in a file",
		Long: `Show, for each event in FILE, which rules match, why the others on its tag do not,
and the steps filled in. It needs no server and acts on nothing.

FILE holds JSON Lines or a JSON array of {"tag", "data"}, or the output of
salt-run state.event. A dash is standard input.`,
		Example: "  natron events --json 'reclass/*' | natron plan -",
		Args:    cobra.ExactArgs(1),
		RunE:    c.run,
	}
	jsonFlag(cmd, &c.asJSON)
	cmd.Flags().BoolVar(&c.connect, "connect", false, "let the master list a rollout's minions, and render the reactor files that need it")
	return cmd
}

func (c *planCommand) run(cmd *cobra.Command, args []string) error {
	project := c.project()
	if c.connect {
		if err := report(cmd, project.Missing()); err != nil {
			return err
		}
		project.Connect()
	}
	set, mistakes := project.OfflineRules(project.RulePaths())
	if err := report(cmd, mistakes); err != nil {
		return err
	}

	out := display.New(cmd.OutOrStdout())
	options := plan.Options{Scrubber: project.Scrubber(), ListsMinions: c.connect}
	var failure error
	for e, err := range readEvents(cmd, args[0]) {
		if err != nil {
			failure = reportError(cmd, err)
			continue
		}
		result := plan.Make(cmd.Context(), set, e, options)
		if result.Fails() {
			failure = errReported
		}
		if err := c.print(out, result); err != nil {
			return err
		}
	}
	return failure
}

func (c *planCommand) print(out *display.Printer, result plan.Plan) error {
	if c.asJSON {
		return printJSON(out, result)
	}
	result.Mask()
	out.Plan(result)
	return nil
}
