package chat

import (
	"errors"
	"strings"
	"unicode"
)

// Slack's clients curl quotes as they are typed, and not always the right way round.
const (
	doubleQuotes = `"“”„`
	singleQuotes = `'‘’‚`
)

// decodeEntities undoes all that Slack does to a command's text.
var decodeEntities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace

// splitWords splits a command's text at white space. A quote opens only at the start
// of a word or after its first =, and closes only at the end of one. So it's and
// ["a","b"] stay as they are, which they would not with a shell's rules.
func splitWords(text string) ([]string, error) {
	var words []string
	for rest := decodeEntities(text); ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		if rest == "" {
			return words, nil
		}
		word, after, err := cutWord(restoreDashes(rest))
		if err != nil {
			return nil, err
		}
		words = append(words, word)
		rest = after
	}
}

// restoreDashes undoes what Apple's keyboards make of the -- before a flag.
func restoreDashes(text string) string {
	if flag, isDashed := strings.CutPrefix(text, "—"); isDashed {
		return "--" + flag
	}
	return text
}

func cutWord(text string) (word, rest string, err error) {
	valueAt := strings.IndexByte(text, '=') + 1
	for i, r := range text {
		if unicode.IsSpace(r) {
			return text[:i], text[i:], nil
		}
		if quotes := quotesLike(r); quotes != "" && (i == 0 || i == valueAt) {
			quoted, rest, err := cutQuoted(text[i+len(string(r)):], quotes)
			return text[:i] + quoted, rest, err
		}
	}
	return text, "", nil
}

// quotesLike returns the quotes that can close r, or "" if it is no quote.
func quotesLike(r rune) string {
	for _, quotes := range []string{doubleQuotes, singleQuotes} {
		if strings.ContainsRune(quotes, r) {
			return quotes
		}
	}
	return ""
}

func cutQuoted(text, quotes string) (quoted, rest string, err error) {
	for i, r := range text {
		if !strings.ContainsRune(quotes, r) {
			continue
		}
		rest = text[i+len(string(r)):]
		if endsWord := rest == "" || strings.TrimLeftFunc(rest, unicode.IsSpace) != rest; endsWord {
			return text[:i], rest, nil
		}
	}
	return "", "", errors.New("a quote is not closed")
}
