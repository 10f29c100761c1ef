package slack

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const fence = "```"

// noteRoom is kept free for a closing fence, and a note of what is left out.
const noteRoom = 64

// A limit is how much text Slack takes in one field.
type limit struct {
	most   int
	weight func(rune) int
}

// Slack splits a longer post into several messages, and names only one of them.
// It does not say what it counts as a character. An update that is too long is
// refused outright, so it is measured in bytes, the strictest reading.
var (
	postLimit   = characters(4_000)
	updateLimit = byteLimit(4_000)
)

func characters(most int) limit { return limit{most: most, weight: utf16.RuneLen} }
func byteLimit(most int) limit  { return limit{most: most, weight: utf8.RuneLen} }

// prefix returns the longest start of text that weighs at most room.
func (l limit) prefix(text string, room int) string {
	for i, r := range text {
		room -= l.weight(r)
		if room < 0 {
			return text[:i]
		}
	}
	return text
}

func (l limit) allows(text string) bool { return len(l.prefix(text, l.most)) == len(text) }

// shorten ends text at a line, closes an open code fence, and says how much is left out.
func (l limit) shorten(text string) string {
	if l.allows(text) {
		return text
	}
	kept := l.prefix(text, l.most-noteRoom)
	// Going back to a line's end is not worth losing most of the message.
	if end := strings.LastIndexByte(kept, '\n'); end >= len(kept)/2 {
		kept = kept[:end]
	} else {
		kept = trimBrokenMarkup(kept)
	}
	note := describeRest(text[len(kept):])
	if fenceIsOpen := strings.Count(kept, fence)%2 == 1; fenceIsOpen {
		kept += "\n" + fence
	}
	return kept + "\n" + note
}

// describeRest counts what was cut off: in lines, if the cut was at the end of one.
func describeRest(rest string) string {
	if strings.HasPrefix(rest, "\n") {
		lines := strings.Count(strings.TrimSuffix(rest, "\n"), "\n")
		return leftOut(lines, "more line")
	}
	return leftOut(utf8.RuneCountInString(rest), "more character")
}

// clip is for a heading or a line, where there is no room for a note.
func (l limit) clip(text string) string {
	if l.allows(text) {
		return text
	}
	kept := l.prefix(text, l.most-l.weight('…'))
	return trimBrokenMarkup(kept) + "…"
}

// trimBrokenMarkup drops the half of a link, escape or fence that a cut left at the end of s.
func trimBrokenMarkup(s string) string {
	if link := strings.LastIndexByte(s, '<'); link > strings.LastIndexAny(s, ">\n") {
		s = s[:link]
	}
	if entity := strings.LastIndexByte(s, '&'); entity >= 0 && isBrokenEntity(s[entity:]) {
		s = s[:entity]
	}
	return strings.TrimRight(s, "`")
}

func isBrokenEntity(s string) bool {
	return len(s) < len("&amp;") && !strings.Contains(s, ";")
}

// leftOut returns a note such as "… 3 more lines left out".
func leftOut(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("… %d %s left out", n, thing)
}
