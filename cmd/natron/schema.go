package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/schema"
	"github.com/natron/natron/rules"
)

func newSchema(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "schema config|rules|tests",
		Short: "Print a JSON Schema, with which an editor completes and checks a file",
		Long: `Print the JSON Schema of natron.yaml, rule files or rule tests. An editor with a
YAML language server uses it for a file that starts with:

  # yaml-language-server: $schema=rules.schema.json`,
		Example:   "  natron schema rules > rules.schema.json",
		ValidArgs: []string{"config", "rules", "tests"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The kinds of step are the same under any config, even a broken one.
			set, err := rules.Load(nil, rules.Options{Sinks: openProject(g, quiet).sinks})
			if err != nil {
				return err
			}
			schemas := map[string]schema.Schema{"config": schema.Config(), "rules": schema.Rules(set.Kinds()), "tests": schema.Tests()}
			return schemas[args[0]].Write(cmd.OutOrStdout())
		},
	}
}
