package verdict

import (
	"bytes"
	"regexp"

	"github.com/natron/natron/internal/value"
)

// TrimmedBySalt is what Salt puts in place of a value that makes an event too large.
const TrimmedBySalt = "VALUE_TRIMMED"

// trimmedNote ends the notes that Natron leaves where it has shortened a return.
var trimmedNote = regexp.MustCompile(`\[\d+ [a-z ]+ trimmed\]"`)

// IsTrimmedBySalt reports whether a value in JSON text has given way to TrimmedBySalt.
func IsTrimmedBySalt(text []byte) bool {
	return bytes.Contains(text, []byte(`"`+TrimmedBySalt+`"`))
}

// isTrimmed reports whether Salt or Natron has left something out of JSON text.
func isTrimmed(text []byte) bool {
	mayHaveNote := bytes.Contains(text, []byte(` trimmed]"`)) // spares most returns the slower search
	return IsTrimmedBySalt(text) || mayHaveNote && trimmedNote.Match(text)
}

// hasTrimmedValue is isTrimmed for a return that is decoded.
func hasTrimmedValue(ret any) bool {
	text, _ := value.Encode(ret) // it came from JSON
	return isTrimmed(text)
}
