package salt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// An escaper makes filled-in text match only itself, or refuses it.
type escaper func(string) (string, error)

func escaperFor(tgtType string) escaper {
	// A colon divides a grain's or pillar's key from its value, except in brackets.
	colon := strings.NewReplacer(":", "[:]")
	switch tgtType {
	case "glob", "":
		return escapeGlob
	case "list":
		return refusing(",")
	case "pcre":
		return func(s string) (string, error) { return regexp.QuoteMeta(s), nil }
	case "grain", "pillar":
		return func(s string) (string, error) { return colon.Replace(glob.Quote(s)), nil }
	case "grain_pcre", "pillar_pcre":
		return func(s string) (string, error) { return colon.Replace(regexp.QuoteMeta(s)), nil }
	case "ipcidr":
		return allowing(".:")
	}
	return allowing("._-")
}

// escapeGlob refuses a comma, at which the master splits a glob before it reads brackets.
func escapeGlob(s string) (string, error) {
	_, err := refusing(",")(s)
	return glob.Quote(s), err
}

func refusing(chars string) escaper {
	return rejecting(func(r rune) bool { return strings.ContainsRune(chars, r) })
}

func allowing(punctuation string) escaper {
	return rejecting(func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
	})
}

func rejecting(special func(rune) bool) escaper {
	return func(s string) (string, error) {
		for _, r := range s {
			if special(r) {
				return "", fmt.Errorf("filled-in text %.100q holds %q, which cannot be escaped here: use raw() if it is meant", s, r)
			}
		}
		return s, nil
	}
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
	if strings.TrimSpace(text.String()) == "" || slices.Contains(text, sinks.Span{Filled: true}) {
		return "", errEmpty
	}
	var errs []error
	escaped := text.Escape(func(s string) string {
		s, err := escape(s)
		errs = append(errs, err)
		return s
	})
	return escaped, errors.Join(errs...)
}

func escapeTarget(tgtType string, tgt any) (any, error) {
	list, isList := tgt.([]any)
	switch {
	case !isList && tgtType == "compound":
		return escapeCompound(asText(tgt))
	case !isList:
		return escapeText(asText(tgt), escaperFor(tgtType))
	case len(list) == 0:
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

// escapeCompound splits at the author's spaces, and escapes each word for its matcher.
func escapeCompound(text sinks.Text) (string, error) {
	words := []sinks.Text{nil}
	for _, span := range text {
		if span.Filled {
			words[len(words)-1] = append(words[len(words)-1], span)
			continue
		}
		spaced := strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) {
				return ' '
			}
			return r
		}, span.Text)
		for i, part := range strings.Split(spaced, " ") {
			if i > 0 {
				words = append(words, nil)
			}
			if part != "" {
				words[len(words)-1] = append(words[len(words)-1], sinks.Span{Text: part})
			}
		}
	}
	var escaped []string
	for _, word := range words {
		if word == nil {
			continue
		}
		s, err := escapeWord(word)
		if err != nil {
			return "", err
		}
		escaped = append(escaped, s)
	}
	if escaped == nil {
		return "", errEmpty
	}
	return strings.Join(escaped, " "), nil
}

var (
	matcher  = regexp.MustCompile(`^([A-Z])(.?)@`)
	operator = regexp.MustCompile(`^(and|or|not|\(|\))$`)
)

func escapeWord(word sinks.Text) (string, error) {
	filled := slices.IndexFunc(word, isFilled)
	if filled < 0 {
		return escapeText(word, nil)
	}
	tgtType, delimiter := "glob", ""
	written := matcher.FindStringSubmatch(word[:filled].String())
	if written != nil {
		tgtType, delimiter = "unknown", written[2]
		for name, letter := range wire.Matchers {
			if letter == written[1] {
				tgtType = name
			}
		}
	}
	// Python also splits words at four control characters that Go does not call spaces.
	check := rejecting(func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || string(r) == delimiter })
	if _, err := escapeText(word, check); err != nil {
		return "", err
	}
	escaped, err := escapeText(word, escaperFor(tgtType))
	if err == nil && written == nil && (matcher.MatchString(escaped) || operator.MatchString(escaped)) {
		err = fmt.Errorf("filled-in text makes %.100q, which is an operator or a matcher: use raw() if it is meant", escaped)
	}
	return escaped, err
}
