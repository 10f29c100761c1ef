package console

import (
	"bytes"
	"unicode"

	"github.com/natron/natron/internal/ui/display"
)

// spellOutControls returns a page's HTML with the control characters in its text
// written out, as in \u202e. Otherwise a direction override in an event could
// reverse what stands beside it. Attributes and text areas are left alone, since
// forms send those back.
//
// It relies on html/template, which leaves no < or > in text or in an attribute.
func spellOutControls(html []byte) []byte {
	if !bytes.ContainsFunc(html, isDeceptive) {
		return html
	}
	var out bytes.Buffer
	isInTextArea := false
	for piece := range bytes.SplitAfterSeq(html, []byte(">")) {
		text, tag, hasTag := bytes.Cut(piece, []byte("<"))
		for _, r := range string(text) {
			if isDeceptive(r) && !isInTextArea {
				out.WriteString(display.Safe(string(r)))
			} else {
				out.WriteRune(r)
			}
		}
		if hasTag {
			out.WriteByte('<')
			out.Write(tag)
		}
		isInTextArea = bytes.HasPrefix(tag, []byte("textarea"))
	}
	return out.Bytes()
}

func isDeceptive(r rune) bool {
	if r == '\n' || r == '\t' || r == '\r' {
		return false
	}
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}
