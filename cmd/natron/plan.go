package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/ui/display"
)

func newPlan(g *globals) *cobra.Command {
	var asJSON, connect bool
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show what the rules would do with the events in a file",
		Long: `Show, for each event in FILE, which rules match, why the others on its tag do not,
and the steps filled in. It needs no server and acts on nothing.

FILE holds JSON Lines or a JSON array of {"tag", "data"}, or the output of
salt-run state.event. A dash is standard input.`,
		Example: "  natron events --json 'reclass/*' | natron plan -",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p := openProject(g, quiet)
			if connect {
				if err := report(cmd.ErrOrStderr(), nil, p.absent); err != nil {
					return err
				}
				p.connect()
			}
			set, failure := p.offlineRules(cmd.ErrOrStderr())
			if failure != nil {
				return failure
			}
			out, scrubber := display.New(cmd.OutOrStdout()), mask.NewScrubber(p.creds.Scrub)
			for event, err := range readEvents(cmd, args[0]) {
				if err != nil {
					failure = report(cmd.ErrOrStderr(), nil, err)
					continue
				}
				result := plan.Make(cmd.Context(), set, scrubber, event)
				if result.Fails() {
					failure = errReported
				}
				if !asJSON {
					out.Plan(result)
				} else if err := printJSON(out, result); err != nil {
					return err
				}
			}
			return failure
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&connect, "connect", false, "let the master fetch and render the reactor files that need it")
	return cmd
}
