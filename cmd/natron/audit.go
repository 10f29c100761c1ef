package main

import (
	"bufio"
	"cmp"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
)

type auditCommand struct {
	query  api.AuditQuery
	asJSON bool
}

func newAudit(g *globals) *cobra.Command {
	c := &auditCommand{}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List who did what, newest first",
		Long: `List the audit record, newest first: each change, sign-in, refusal, unmasked read and
reload. It shows the newest 50 entries, or all of them with --json or --since.`,
		Example: "  natron audit --since 24h\n  natron audit --user ada --json",
		Args:    cobra.NoArgs,
		PreRunE: c.completeQuery,
		RunE:    g.withClient(c.run),
	}
	textFilterFlag(cmd, "since", &c.query.Since, "only entries since a `time`, or a duration such as 15m ago")
	textFilterFlag(cmd, "user", &c.query.User, "only the entries of the user with this `name`")
	textFilterFlag(cmd, "action", &c.query.Action, "only the entries for this `action`, such as approve")
	cmd.Flags().IntVar(&c.query.Limit, "limit", 0, "only the newest so many; 0 for all")
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *auditCommand) completeQuery(cmd *cobra.Command, _ []string) error {
	if c.query.Since != "" {
		return cmp.Or(checkSince(c.query.Since), checkLimit(c.query.Limit))
	}
	if !cmd.Flags().Changed("limit") && !c.asJSON {
		c.query.Limit = pageSize
	}
	return checkLimit(c.query.Limit)
}

func (c *auditCommand) run(cmd *cobra.Command, client *api.Client, _ []string) error {
	out := display.New(cmd.OutOrStdout())
	buffered := bufio.NewWriter(out.Writer)
	defer buffered.Flush()
	out.Writer = buffered

	entries := client.Audit(cmd.Context(), c.query)
	if c.asJSON {
		return printAll(out, entries)
	}
	return printTable(out, entries, out.Audit, "no entries")
}
