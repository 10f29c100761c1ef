package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/reactor"
)

// A completion that fails offers nothing: there is nowhere to say why.

func completeRuns(g *globals, status string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		if client, err := newClient(g); err == nil && len(args) == 0 {
			runs, _ := collect(client.Runs(cmd.Context(), reactor.Query{Status: status}, pageSize))
			for _, run := range runs {
				choices = append(choices, cobra.CompletionWithDesc(run.ID, run.Rule+" "+run.Status))
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeRules(g *globals) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		p := openProject(g, quiet)
		for _, rule := range p.loadRules(p.Config).set.Rules() {
			choices = append(choices, rule.Name)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}
