package salt

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

var (
	// matcherPrefix matches the start of G@os:Debian, or with a delimiter, of G;@os;Debian.
	matcherPrefix = regexp.MustCompile(`^([A-Z])(.?)@`)
	operator      = regexp.MustCompile(`^(and|or|not|\(|\))$`)
)

// escapeCompound escapes each word of a compound target for its own matcher.
func escapeCompound(text sinks.Text) (string, error) {
	words := splitWords(text)
	if len(words) == 0 {
		return "", errEmpty
	}
	escaped := make([]string, len(words))
	for i, word := range words {
		var err error
		escaped[i], err = escapeWord(word)
		if err != nil {
			return "", err
		}
	}
	return strings.Join(escaped, " "), nil
}

// splitWords splits at the white space that the author wrote, never at what was filled in.
func splitWords(text sinks.Text) []sinks.Text {
	var words []sinks.Text
	var word sinks.Text
	endWord := func() {
		if len(word) > 0 {
			words = append(words, word)
		}
		word = nil
	}
	for _, span := range text {
		if span.Filled {
			word = append(word, span)
			continue
		}
		spaced := strings.Map(toPlainSpace, span.Text)
		for i, part := range strings.Split(spaced, " ") {
			if i > 0 {
				endWord()
			}
			if part != "" {
				word = append(word, sinks.Span{Text: part})
			}
		}
	}
	endWord()
	return words
}

func toPlainSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}

// A matcher says how Salt reads one word of a compound target.
type matcher struct {
	tgtType   string
	delimiter string // between a key and its value, if the word names one
	explicit  bool   // the word starts with a prefix such as G@
}

func matcherOf(word string) matcher {
	prefix := matcherPrefix.FindStringSubmatch(word)
	if prefix == nil {
		return matcher{tgtType: "glob"}
	}
	m := matcher{tgtType: "unknown", delimiter: prefix[2], explicit: true}
	for tgtType, letter := range wire.Matchers {
		if letter == prefix[1] {
			m.tgtType = tgtType
		}
	}
	return m
}

// splitsAt reports whether Salt would split the word at r. Python also splits at
// four control characters that Go does not call spaces.
func (m matcher) splitsAt(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || string(r) == m.delimiter
}

func escapeWord(word sinks.Text) (string, error) {
	written, hasFilled := writtenPrefix(word)
	m := matcherOf(written)
	if _, err := escapeText(word, refuseWhere(m.splitsAt)); err != nil {
		return "", err
	}
	escaped, err := escapeText(word, escaperFor(m.tgtType))
	if err != nil {
		return "", err
	}
	isSyntax := matcherPrefix.MatchString(escaped) || operator.MatchString(escaped)
	if hasFilled && !m.explicit && isSyntax {
		return "", fmt.Errorf("filled-in text makes %.100q, which is an operator or a matcher: use raw() if it is meant", escaped)
	}
	return escaped, nil
}
