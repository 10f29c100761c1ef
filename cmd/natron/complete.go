package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/reactor"
)

// A completion that fails offers nothing: there is nowhere to say why.

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that cmd lacks
}

// completeRuns offers the ids of the runs that query picks, as a command's only argument.
func (g *globals) completeRuns(query reactor.Query) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		client, err := g.client()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		runs, _ := collect(client.Runs(cmd.Context(), query, pageSize))
		var choices []cobra.Completion
		for _, run := range runs {
			choices = append(choices, cobra.CompletionWithDesc(run.ID, run.Rule+" "+run.Status))
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeRules offers the names of the rules in the config's files.
func (g *globals) completeRules(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	project := g.project()
	set, _ := project.OfflineRules(project.RulePaths())
	var choices []cobra.Completion
	for _, rule := range set.Rules() {
		choices = append(choices, rule.Name)
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
