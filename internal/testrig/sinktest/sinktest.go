// Package sinktest makes the input that tests of sinks need.
package sinktest

import (
	"strings"

	"github.com/natron/natron/sinks"
)

// Fill returns the text that a rule's author wrote, with each "{}" filled in by the
// next of fills. The last of fills also serves for any that are left.
func Fill(written string, fills ...string) sinks.Text {
	var text sinks.Text
	for i, part := range strings.Split(written, "{}") {
		if i > 0 {
			fill := fills[min(i, len(fills))-1]
			text = append(text, sinks.Span{Text: fill, Filled: true})
		}
		text = append(text, sinks.Span{Text: part})
	}
	return text
}
