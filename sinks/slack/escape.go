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

// escapeMarkdown is for markdown blocks, which have their own link syntax and no
// switch for parsing: an invisible word joiner keeps "@here" from being a mention.
var escapeMarkdown = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "[", `\[`, "]", `\]`, "(", `\(`, ")", `\)`, "@", "@\u2060",
).Replace

// control matches a link, mention or date, such as <url|label>. Its first group is the target.
var control = regexp.MustCompile(`<([^<>|\s][^<>|\n]*)(\|[^<>\n]*)?>`)

// placeholder stands for a filled span while the author's markup is read.
const placeholder = "\x00"

// escapeMarkup escapes each filled span for its position in the author's markup.
func escapeMarkup(text sinks.Text) string {
	markup, fills := splitMarkup(text)
	w := markupWriter{fills: fills}
	done := 0
	for _, match := range control.FindAllStringSubmatchIndex(markup, -1) {
		start, end := match[0], match[1]
		targetStart, targetEnd := match[2], match[3]
		w.writePlain(markup[done:start])
		w.writeTarget(markup[targetStart:targetEnd])
		w.write(markup[targetEnd:end], escapeLabel)
		done = end
	}
	w.writePlain(markup[done:])
	return w.out.String()
}

// splitMarkup returns what the author wrote, with a placeholder for each of fills.
func splitMarkup(text sinks.Text) (markup string, fills []string) {
	var b strings.Builder
	for _, span := range text {
		switch {
		case !span.Filled:
			b.WriteString(strings.ReplaceAll(span.Text, placeholder, ""))
		case span.Text != "":
			b.WriteString(placeholder)
			fills = append(fills, span.Text)
		}
	}
	return b.String(), fills
}

// A markupWriter puts the filled spans back into the author's markup, part by part.
type markupWriter struct {
	out   strings.Builder
	fills []string // those still to come
}

func (w *markupWriter) write(markup string, escapeFill func(string) string) {
	for i, written := range strings.Split(markup, placeholder) {
		if i > 0 {
			w.out.WriteString(escapeFill(w.fills[0]))
			w.fills = w.fills[1:]
		}
		w.out.WriteString(written)
	}
}

// writePlain takes a stray "<" for a less-than sign; left alone it could open a mention.
func (w *markupWriter) writePlain(markup string) {
	w.write(strings.ReplaceAll(markup, "<", "&lt;"), escape)
}

// writeTarget opens a link or mention. A target that starts filled in is always a link.
func (w *markupWriter) writeTarget(target string) {
	if strings.HasPrefix(target, placeholder) {
		w.fills[0] = escapeMentionSign(w.fills[0])
	}
	w.write("<"+target, escapeTarget)
}

func escapeMentionSign(s string) string {
	first, rest := s[:1], s[1:]
	if strings.ContainsAny(first, "!@#") {
		return percentEncode(first) + rest
	}
	return s
}

func escapeTarget(s string) string {
	var b strings.Builder
	for _, r := range s {
		endsTarget := strings.ContainsRune("|<>", r) || unicode.IsSpace(r)
		if endsTarget || !unicode.IsPrint(r) {
			b.WriteString(percentEncode(string(r)))
		} else {
			b.WriteRune(r)
		}
	}
	return escape(b.String())
}

var joinLines = strings.NewReplacer("\r", "", "\n", " ").Replace

func escapeLabel(s string) string { return escape(joinLines(s)) }

func percentEncode(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		fmt.Fprintf(&b, "%%%02X", c)
	}
	return b.String()
}
