package value

import "strings"

// Shorten cuts text that is longer than limit bytes between two characters, and adds "…".
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
