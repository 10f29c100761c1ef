package slack

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/natron/natron/sinks"
)

// escape keeps Slack from reading links and mentions in text. A bare @here needs
// nothing, since every request turns Slack's own parsing off.
var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// control matches a link, mention or date, such as <url|label>.
var control = regexp.MustCompile(`<([^<>|\s][^<>|\n]*)(\|[^<>\n]*)?>`)

// hole stands for a filled span while the author's markup is read.
const hole = "\x00"

// escapeMarkup escapes each filled span for its place in the author's markup.
func escapeMarkup(text sinks.Text) string {
	var frame, out strings.Builder
	var fills []string
	for _, span := range text {
		if !span.Filled {
			frame.WriteString(strings.ReplaceAll(span.Text, hole, ""))
		} else if span.Text != "" {
			frame.WriteString(hole)
			fills = append(fills, span.Text)
		}
	}
	fill := func(part string, escape func(string) string) {
		for i, literal := range strings.Split(part, hole) {
			if i > 0 {
				out.WriteString(escape(fills[0]))
				fills = fills[1:]
			}
			out.WriteString(literal)
		}
	}
	// A stray "<" is a less-than sign; left alone it could open a mention.
	plain := func(part string) { fill(strings.ReplaceAll(part, "<", "&lt;"), escape) }

	markup, done := frame.String(), 0
	for _, at := range control.FindAllStringSubmatchIndex(markup, -1) {
		plain(markup[done:at[0]])
		target := markup[at[2]:at[3]]
		if strings.HasPrefix(target, hole) && strings.ContainsAny(fills[0][:1], "!@#") {
			fills[0] = percent(fills[0][:1]) + fills[0][1:] // the author wrote a link, not a mention
		}
		fill("<"+target, escapeTarget)
		fill(markup[at[3]:at[1]], escapeLabel)
		done = at[1]
	}
	plain(markup[done:])
	return out.String()
}

func escapeTarget(s string) string {
	var b strings.Builder
	for _, r := range s {
		if strings.ContainsRune("|<>", r) || unicode.IsSpace(r) || !unicode.IsPrint(r) {
			b.WriteString(percent(string(r)))
		} else {
			b.WriteRune(r)
		}
	}
	return escape(b.String())
}

func escapeLabel(s string) string {
	return escape(strings.NewReplacer("\r", "", "\n", " ").Replace(s))
}

func percent(s string) (encoded string) {
	for _, c := range []byte(s) {
		encoded += fmt.Sprintf("%%%02X", c)
	}
	return encoded
}

// escapeMarkdown is for markdown blocks, which have their own link syntax and no
// switch for parsing: an invisible word joiner keeps "@here" from being a mention.
var escapeMarkdown = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "[", `\[`, "]", `\]`, "(", `\(`, ")", `\)`, "@", "@\u2060",
).Replace
