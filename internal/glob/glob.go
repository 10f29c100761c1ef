// Package glob matches text as Python's fnmatch does, which is how Salt
// matches tags and minion ids: * crosses /, and a backslash is an ordinary character.
package glob

import (
	"strings"
	"unicode/utf8"
)

// Match reports whether the whole of s fits pattern.
func Match(pattern, s string) bool {
	starPattern, starText, starred := "", "", false
	for {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			if pattern == "" {
				return true
			}
			starPattern, starText, starred = pattern, s, true
			continue
		}
		if s == "" {
			return pattern == ""
		}
		r, size := utf8.DecodeRuneInString(s)
		if rest, ok := matchOne(pattern, r); ok {
			pattern, s = rest, s[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(starText)
		starText = starText[size:]
		pattern, s = starPattern, starText
	}
}

var quoter = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// Quote returns a pattern that matches s and nothing else.
func Quote(s string) string { return quoter.Replace(s) }

// Prefix returns the text that every match of pattern starts with. It is the
// pattern itself if that has no wildcard.
func Prefix(pattern string) string {
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// matchOne matches r against the first element of pattern, which is not a star.
func matchOne(pattern string, r rune) (rest string, ok bool) {
	if pattern == "" {
		return "", false
	}
	first, size := utf8.DecodeRuneInString(pattern)
	if first == '[' {
		body, negated := strings.CutPrefix(pattern[1:], "!")
		// A ] straight after the opening belongs to the set. An unclosed [ is literal.
		if end := strings.IndexByte(body[min(1, len(body)):], ']'); end >= 0 {
			return body[end+2:], inSet([]rune(body[:end+1]), r) != negated
		}
	}
	return pattern[size:], first == '?' || first == r
}

func inSet(set []rune, r rune) bool {
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high = set[i+2]
			i += 2
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
