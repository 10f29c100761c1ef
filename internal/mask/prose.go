package mask

import (
	"regexp"
	"slices"
	"strings"
)

// This file knows what follows a sensitive name without being a credential. Each
// pattern goes by the value, since `/prod/db/password: x` and `pass: 1234` do give one away.

var (
	systemError = regexp.MustCompile(`^(?i:no such file or directory|permission denied|operation not permitted|` +
		`(?:is|not) a directory|file exists|read-only file system|no space left on device|input/output error|` +
		`connection refused)(?:$|[\s"'.,;)\\])`)
	tally = regexp.MustCompile(`^\d{1,9} of \d{1,9}(?:$|[\s.,])`)
	// sentence is three short words or more, to the end of the line. No token reads so.
	sentence = regexp.MustCompile(`^[A-Za-z][a-z]{0,11}(?:,? (?:[a-z]{1,12}|\d{1,4})){2,30}\.?\s*$`)
	// folder is under one of the usual roots, since ODBC's PWD is a password and may begin with a slash.
	folder = regexp.MustCompile(`^["']?/(?:home|root|srv|var|tmp|opt|etc|usr|mnt|run|Users)(?:$|[/\s"'])`)

	complaints = []string{"invalid", "unexpected", "unknown", "illegal", "bad"}
)

// isProse reports whether rest, which follows a key and its separator, goes on with a message.
func isProse(before, key, rest string) bool {
	if systemError.MatchString(rest) || tally.MatchString(rest) {
		return true
	}
	before = strings.TrimSuffix(before, " ")
	endsIn := func(word string) bool { return strings.EqualFold(before[max(0, len(before)-len(word)):], word) }
	return strings.EqualFold(key, "token") && slices.ContainsFunc(complaints, endsIn) && sentence.MatchString(rest)
}

// isWorkingFolder reports whether a key and its value are the shell's PWD or OLDPWD.
func isWorkingFolder(key, value string) bool {
	return (key == "PWD" || key == "OLDPWD") && folder.MatchString(value)
}
