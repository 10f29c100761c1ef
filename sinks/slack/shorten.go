package slack

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const fence = "```"

// A limit is how much text Slack takes in one place.
type limit struct {
	most   int
	weight func(rune) int
}

// Slack does not say what it counts as a character. An update that is too long
// is refused outright, so it is measured in bytes, the strictest reading.
var (
	postLimit   = characters(40_000)
	updateLimit = limit{4_000, utf8.RuneLen}
)

func characters(most int) limit { return limit{most, utf16.RuneLen} }

// fit returns the length in bytes of the longest start of text that weighs at most room.
func (l limit) fit(text string, room int) int {
	for i, r := range text {
		if room -= l.weight(r); room < 0 {
			return i
		}
	}
	return len(text)
}

// shorten ends text at a line, closes an open code fence, and says how much is left out.
func (l limit) shorten(text string) string {
	if l.fit(text, l.most) == len(text) {
		return text
	}
	const reserve = 64 // for the fence and the note
	kept := text[:l.fit(text, l.most-reserve)]
	// Going back to a line's end is not worth losing most of the message.
	if end := strings.LastIndexByte(kept, '\n'); end >= len(kept)/2 {
		kept = kept[:end]
	} else {
		kept = whole(kept)
	}

	rest := text[len(kept):]
	note := count(utf8.RuneCountInString(rest), "more character")
	if rest[0] == '\n' {
		note = count(strings.Count(strings.TrimSuffix(rest, "\n"), "\n"), "more line")
	}
	if strings.Count(kept, fence)%2 == 1 {
		kept += "\n" + fence
	}
	return kept + "\n… " + note + " left out"
}

// clip is for a heading or a line, where there is no room for a note.
func (l limit) clip(text string) string {
	if l.fit(text, l.most) == len(text) {
		return text
	}
	return whole(text[:l.fit(text, l.most-l.weight('…'))]) + "…"
}

// whole drops the half of a link, escape or fence that a cut left at the end of s.
func whole(s string) string {
	if open := strings.LastIndexByte(s, '<'); open > strings.LastIndexAny(s, ">\n") {
		s = s[:open]
	}
	if open := strings.LastIndexByte(s, '&'); open >= 0 && len(s)-open < len("&amp;") && !strings.Contains(s[open:], ";") {
		s = s[:open]
	}
	return strings.TrimRight(s, "`")
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
