package main

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lang/schema"
)

type schemaCommand struct{ *globals }

func newSchema(g *globals) *cobra.Command {
	c := &schemaCommand{globals: g}
	return &cobra.Command{
		Use:   "schema config|rules|tests",
		Short: "Print a JSON Schema, with which an editor completes and checks a file",
		Long: `Print the JSON Schema of natron.yaml, rule files or rule tests. An editor with a
YAML language server uses it for a file that starts with:

  # yaml-language-server: $schema=rules.schema.json`,
		Example:   "  natron schema rules > rules.schema.json",
		ValidArgs: []string{"config", "rules", "tests"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE:      c.run,
	}
}

func (c *schemaCommand) run(cmd *cobra.Command, args []string) error {
	kinds, err := c.project().Kinds()
	if err != nil {
		return err
	}
	schemas := map[string]schema.Schema{
		"config": schema.Config(),
		"rules":  schema.Rules(kinds),
		"tests":  schema.Tests(),
	}
	return schemas[args[0]].Write(cmd.OutOrStdout())
}
