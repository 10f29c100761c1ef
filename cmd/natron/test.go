package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/internal/ui/display"
)

type testCommand struct {
	*globals
	asJSON bool
}

func newTest(g *globals) *cobra.Command {
	c := &testCommand{globals: g}
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the tests of the rules",
		Long: `Run the *_test.yaml files beside the rules, or the given files and folders. A test
gives events to the real engine on a fake clock, and says which runs must come of
them. No step is carried out, so it needs no server, secret, master or Slack.`,
		Example: "  natron test\n  natron test rules/restart_test.yaml",
		RunE:    c.run,
	}
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *testCommand) run(cmd *cobra.Command, args []string) error {
	project := c.project()
	project.Rehearse()
	set, mistakes := project.OfflineRules(project.RulePaths())
	if err := report(cmd, mistakes); err != nil {
		return err
	}

	paths := args
	find := ruletest.Named
	if len(args) == 0 {
		paths = project.RulePaths()
		find = ruletest.Find
	}
	if len(paths) == 0 {
		return errors.New("there are no rules, and so no tests: `natron init` writes some to start from")
	}
	files, err := find(paths)
	if err != nil {
		return err
	}

	tests, problems := ruletest.Read(files, set)
	if err := report(cmd, problems); err != nil {
		return err
	}
	if len(tests) == 0 {
		return fmt.Errorf("no tests in %s: write them in files named *_test.yaml", strings.Join(paths, ", "))
	}
	for _, test := range tests {
		test.Users = project.Approvers().Users
	}
	return c.runTests(display.New(cmd.OutOrStdout()), tests, project.Scrubber())
}

func (c *testCommand) runTests(out *display.Printer, tests []*ruletest.Test, scrubber *mask.Scrubber) error {
	failed := 0
	for _, test := range tests {
		result := test.Run(scrubber)
		if !result.Passed {
			failed++
		}
		if err := c.print(out, result); err != nil {
			return err
		}
	}
	if !c.asJSON {
		out.Linef("\n%s: %d passed, %d failed", display.Count(len(tests), "test"), len(tests)-failed, failed)
	}
	if failed > 0 {
		return errReported
	}
	return nil
}

func (c *testCommand) print(out *display.Printer, result ruletest.Result) error {
	if c.asJSON {
		return printJSON(out, result)
	}
	status := out.Status("ok") + "    " // as wide as "failed"
	if !result.Passed {
		status = out.Status("failed")
	}
	position := fmt.Sprintf("%s:%d", result.File, result.Line)
	out.Linef("%s  %s  %s", status, display.Safe(result.Name), out.Dim(position))

	for _, failure := range result.Failures {
		out.Linef("  %s: %s", failure.At, display.Safe(failure.What))
		printLabelled(out, "want:", failure.Want)
		printLabelled(out, "got:", failure.Got)
	}
	for _, note := range result.Notes {
		out.Linef("  note: %s", display.Safe(note))
	}
	return nil
}

// printLabelled writes text with label before its first line, and the others below that one.
func printLabelled(out *display.Printer, label, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		out.Linef("    %-5s %s", label, display.Safe(line))
		label = ""
	}
}
