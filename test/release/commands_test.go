package release

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

var (
	commandLine = regexp.MustCompile(`^  ([a-z][\w-]*) +\S`)
	// A flag that takes a value has a word for it, one space after its name.
	flagLine = regexp.MustCompile(`^ +(?:(-\w), )?(--[\w-]+)( \S+)?  `)
	// defaultNote is what the flag package adds. One in other words is only prose.
	defaultNote = regexp.MustCompile(`\(default (".*"|\[.*\]|[\d.]+\w*|true)\)$`)
)

// surveyCommands reads the help of every command.
func surveyCommands(t *testing.T, s subject) facts {
	f := facts{}
	addCommand(f, s.project(t, ""), nil)
	return f
}

func addCommand(f facts, n *natrontest.Natron, command []string) {
	name := strings.Join(slices.Concat([]string{"natron"}, command), " ")
	f.add(name, "is a command")

	help := n.MustRun(slices.Concat(command, []string{"--help"})...)
	_, sections, _ := strings.Cut(help, "\nUsage:\n")
	heading := "Usage:"
	for line := range strings.SplitSeq(sections, "\n") {
		isIndented := line == "" || line[0] == ' '
		switch {
		case !isIndented:
			heading = line
		case strings.HasSuffix(heading, "Flags:"):
			addFlag(f, n, command, name, line)
		case listsCommands(heading):
			if match := commandLine.FindStringSubmatch(line); match != nil {
				addCommand(f, n, slices.Concat(command, match[1:]))
			}
		}
	}
}

// listsCommands goes by what a heading is not, since a group of commands may have any.
func listsCommands(heading string) bool {
	return !slices.Contains([]string{"Usage:", "Aliases:", "Examples:", "Additional help topics:"}, heading)
}

func addFlag(f facts, n *natrontest.Natron, command []string, commandName, line string) {
	match := flagLine.FindStringSubmatch(line)
	if match == nil {
		return
	}
	shorthand := match[1]
	flag := match[2]
	takesValue := match[3] != ""

	about := commandName + " " + flag
	if shorthand != "" {
		f.add(about, "is also %s", shorthand)
	}
	var fallback string
	if note := defaultNote.FindStringSubmatch(line); note != nil {
		fallback = note[1]
	}
	f.add(about, "defaults to %s", cmp.Or(fallback, "nothing"))

	// The help names a value by its meaning, so the type shows only in what parses.
	parses := func(value string) bool {
		_, code := n.Run(slices.Concat(command, []string{flag + "=" + value, "--help"})...)
		return code == 0
	}
	switch {
	case !takesValue:
		f.add(about, "is a switch")
	case parses("word"):
		f.add(about, "takes text")
	case parses("7"):
		f.add(about, "takes a number")
	default:
		f.add(about, "takes a value of its own kind")
	}
}
