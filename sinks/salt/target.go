package salt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/sinks"
)

// escapeTarget escapes the filled-in parts of tgt, which is a text or a list of them.
func escapeTarget(tgtType string, tgt any) (any, error) {
	if list, isList := tgt.([]any); isList {
		return escapeTargetList(tgtType, list)
	}
	if tgtType == "compound" {
		return escapeCompound(asText(tgt))
	}
	return escapeText(asText(tgt), escaperFor(tgtType))
}

func escapeTargetList(tgtType string, list []any) ([]any, error) {
	if len(list) == 0 {
		return nil, errors.New("the list is empty")
	}
	escaped := make([]any, len(list))
	for i, item := range list {
		var err error
		if tgtType == "compound" {
			escaped[i], err = escapeWord(asText(item))
		} else {
			escaped[i], err = escapeText(asText(item), escaperFor(tgtType))
		}
		if err != nil {
			return nil, err
		}
	}
	return escaped, nil
}

// asText takes a number in a list for filled-in text, and nil for none.
func asText(v any) sinks.Text {
	switch v := v.(type) {
	case sinks.Text:
		return v
	case nil:
		return nil
	}
	return sinks.Text{{Text: fmt.Sprint(v), Filled: true}}
}

var errEmpty = errors.New("it is empty, or a part that was filled in is")

// escapeText refuses an empty part too: `${{ role }}*` would else match everyone.
func escapeText(text sinks.Text, escape escaper) (string, error) {
	isBlank := strings.TrimSpace(text.String()) == ""
	hasEmptyPart := slices.Contains(text, sinks.Span{Text: "", Filled: true})
	if isBlank || hasEmptyPart {
		return "", errEmpty
	}
	var errs []error
	escaped := text.Escape(func(filled string) string {
		part, err := escape(filled)
		errs = append(errs, err)
		return part
	})
	return escaped, errors.Join(errs...)
}

// An escaper makes filled-in text match only itself, or refuses it.
type escaper func(string) (string, error)

func escaperFor(tgtType string) escaper {
	switch tgtType {
	case "glob", "":
		return escapeGlob
	case "list":
		return refuseChars(",")
	case "pcre":
		return escapeRegexp
	case "grain", "pillar":
		return escapeKeyed(glob.Quote)
	case "grain_pcre", "pillar_pcre":
		return escapeKeyed(regexp.QuoteMeta)
	case "ipcidr":
		return allowOnly(".:")
	}
	return allowOnly("._-")
}

// escapeGlob refuses a comma, at which the master splits a glob before it reads brackets.
func escapeGlob(s string) (string, error) {
	refuseComma := refuseChars(",")
	if _, err := refuseComma(s); err != nil {
		return "", err
	}
	return glob.Quote(s), nil
}

func escapeRegexp(s string) (string, error) { return regexp.QuoteMeta(s), nil }

// escapeKeyed is for a grain or pillar, whose key a colon divides from its value,
// except in brackets.
func escapeKeyed(quote func(string) string) escaper {
	return func(s string) (string, error) {
		return strings.ReplaceAll(quote(s), ":", "[:]"), nil
	}
}

func refuseChars(chars string) escaper {
	return refuseWhere(func(r rune) bool { return strings.ContainsRune(chars, r) })
}

// allowOnly refuses all but letters, digits and the given punctuation.
func allowOnly(punctuation string) escaper {
	return refuseWhere(func(r rune) bool {
		allowed := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(punctuation, r)
		return !allowed
	})
}

func refuseWhere(isSpecial func(rune) bool) escaper {
	return func(s string) (string, error) {
		for _, r := range s {
			if isSpecial(r) {
				return "", fmt.Errorf("filled-in text %.100q holds %q, which cannot be escaped here: use raw() if it is meant", s, r)
			}
		}
		return s, nil
	}
}
