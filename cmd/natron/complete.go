package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/display"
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

// completeStart offers the rules that can be started by hand, and then the inputs of the one that is named.
func (g *globals) completeStart(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	client, err := g.client()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	rules, _ := collect(client.Rules(cmd.Context()))
	var choices []cobra.Completion
	for _, rule := range rules {
		switch {
		case len(args) > 0 && args[0] == rule.Name:
			return completeInputs(rule.Inputs, args[1:], typed)
		case len(args) == 0 && rule.Startable:
			choices = append(choices, described(rule.Name, rule.Description))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

// completeInputs offers NAME= for the inputs that are not yet given, and after that an input's choices.
func completeInputs(inputs []control.Input, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, in := range inputs {
		prefix := in.Name + "="
		hasPrefix := func(arg string) bool { return strings.HasPrefix(arg, prefix) }
		switch {
		case hasPrefix(typed):
			var values []cobra.Completion
			for _, choice := range in.Options() {
				values = append(values, prefix+choice)
			}
			return values, cobra.ShellCompDirectiveNoFileComp
		case !slices.ContainsFunc(given, hasPrefix):
			names = append(names, described(prefix, in.Description))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func described(choice, description string) cobra.Completion {
	return cobra.CompletionWithDesc(choice, display.Safe(display.FirstLine(description)))
}
