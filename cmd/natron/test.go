package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/internal/ui/display"
)

func newTest(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the tests of the rules",
		Long: `Run the *_test.yaml files beside the rules, or the given files and folders. A test
gives events to the real engine on a fake clock, and says which runs must come of
them. No step is carried out, so it needs no server, secret, master or Slack.`,
		Example: "  natron test\n  natron test rules/restart_test.yaml",
		RunE: func(cmd *cobra.Command, paths []string) error {
			p := openProject(g, quiet)
			p.standIn(standin.Unknown)
			set, err := p.offlineRules(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			files, err := ruletest.Named(paths)
			if len(paths) == 0 {
				paths = p.Rules
				files, err = ruletest.Find(paths)
			}
			if err != nil {
				return err
			}
			tests, problems := ruletest.Read(files, set)
			if err := report(cmd.ErrOrStderr(), problems.Warnings().Strings(), problems.Err()); err != nil {
				return err
			}
			if len(paths) == 0 {
				return errors.New("there are no rules, and so no tests: `natron init` writes some to start from")
			} else if len(tests) == 0 {
				return fmt.Errorf("no tests in %s: write them in files named *_test.yaml", strings.Join(paths, ", "))
			}
			out, scrubber, failed := display.New(cmd.OutOrStdout()), mask.NewScrubber(p.creds.Scrub), 0
			for _, test := range tests {
				result := test.Run(scrubber)
				if !result.Passed {
					failed++
				}
				if !asJSON {
					printTestResult(out, result)
				} else if err := printJSON(out, result); err != nil {
					return err
				}
			}
			if !asJSON {
				out.Linef("\n%s: %d passed, %d failed", display.Count(len(tests), "test"), len(tests)-failed, failed)
			}
			if failed > 0 {
				return errReported
			}
			return nil
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printTestResult(out *display.Printer, r ruletest.Result) {
	status := out.Status("ok") + "    "
	if !r.Passed {
		status = out.Status("failed")
	}
	out.Linef("%s  %s  %s", status, display.Safe(r.Name), out.Dim(fmt.Sprintf("%s:%d", r.File, r.Line)))
	labelled := func(label, text string) {
		for line := range strings.SplitSeq(text, "\n") {
			out.Linef("    %-5s %s", label, display.Safe(line))
			label = ""
		}
	}
	for _, f := range r.Failures {
		out.Linef("  %s: %s", f.At, display.Safe(f.What))
		labelled("want:", f.Want)
		labelled("got:", f.Got)
	}
	for _, note := range r.Notes {
		out.Linef("  note: %s", display.Safe(note))
	}
}
