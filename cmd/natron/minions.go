package main

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

type minionsCommand struct {
	filter roster.Filter
	asJSON bool
}

func newMinions(g *globals) *cobra.Command {
	c := &minionsCommand{}
	cmd := &cobra.Command{
		Use:   "minions [GLOB]",
		Short: "List minions: who is failing, drifting or gone",
		Long: `List the minions whose ids fit GLOB, with when each was last heard and how its last
highstate went, whoever started that.`,
		Example:           "  natron minions 'web*' --highstate failed\n  natron minions causes",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: g.completeMinionArgument,
		PreRunE:           c.checkFlags,
		RunE:              g.withClient(c.list),
	}
	choiceFlag(cmd, "state", &c.filter.State, roster.States(), "only minions that are up, lost or unknown")
	choiceFlag(cmd, "highstate", &c.filter.Highstate, roster.Outcomes(), "only minions whose last highstate is ok, changed, failed, unknown or never")
	choiceFlag(cmd, "key", &c.filter.Key, roster.Keys(), "only minions whose key is accepted, pending, rejected or deleted")
	cmd.Flags().BoolVar(&c.filter.Drifted, "drifted", false, "only minions on which the last test run would change something")
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, jsonUsage)

	cmd.AddCommand(&cobra.Command{
		Use:               "causes [GLOB]",
		Short:             "List failing states by cause, with their minions and since when",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: g.completeMinionArgument,
		RunE:              g.withClient(c.causes),
	})
	return cmd
}

func choiceFlag[T ~string](cmd *cobra.Command, name string, chosen *T, choices []T, usage string) {
	textFilterFlag(cmd, name, chosen, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(control.Names(choices), cobra.ShellCompDirectiveNoFileComp))
}

func (c *minionsCommand) checkFlags(*cobra.Command, []string) error {
	if err := control.CheckMinionFilter(c.filter); err != nil {
		return usagef("%w", err)
	}
	return nil
}

func (c *minionsCommand) list(cmd *cobra.Command, client *api.Client, args []string) error {
	defer heedRemarks(cmd, client)()
	out := display.New(cmd.OutOrStdout())
	buffered := bufio.NewWriter(out.Writer)
	defer buffered.Flush()
	out.Writer = buffered

	c.filter.Glob = argOr(args, 0, "")
	if c.asJSON {
		return client.CopyMinions(cmd.Context(), out, c.filter)
	}
	return printTable(out, client.Minions(cmd.Context(), c.filter), out.Minions, "no minions")
}

func (c *minionsCommand) causes(cmd *cobra.Command, client *api.Client, args []string) error {
	defer heedRemarks(cmd, client)()
	out := display.New(cmd.OutOrStdout())
	causes := client.Causes(cmd.Context(), argOr(args, 0, ""))
	if c.asJSON {
		return printAll(out, causes)
	}
	return printTable(out, causes, out.Causes, "no minion is known to fail its highstate")
}

// completeMinions offers the ids that begin with what is typed.
func (g *globals) completeMinions(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	client, err := g.client()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	minions, _ := collect(client.Minions(cmd.Context(), roster.Filter{Glob: glob.Quote(typed) + "*"}))
	var choices []cobra.Completion
	for _, m := range minions {
		choices = append(choices, described(display.Safe(m.ID), string(m.State)))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

// completeMinionArgument is completeMinions for a command's only argument.
func (g *globals) completeMinionArgument(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return g.completeMinions(cmd, args, typed)
}
