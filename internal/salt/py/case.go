package py

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var caseChanges = map[string]func(string) string{
	"upper": Upper,
	"lower": Lower,
	"title": func(s string) string {
		inWord := false
		return recase(s, func(r rune) bool {
			first := !inWord
			inWord = isUpper(r) || isLower(r) || unicode.IsTitle(r)
			return first
		})
	},
	"capitalize": func(s string) string {
		seen := 0
		return recase(s, func(rune) bool { seen++; return seen == 1 })
	},
}

var charTests = map[string]func(string) bool{
	"isspace":   every(IsSpace),
	"isalpha":   every(unicode.IsLetter),
	"isalnum":   every(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
	"isdecimal": every(unicode.IsDigit),
	"isdigit":   every(isDigit),
	"isnumeric": every(isDigit),
	"isascii":   isASCII,
	"islower":   func(s string) bool { return onlyCase(s, isLower, isUpper) },
	"isupper":   func(s string) bool { return onlyCase(s, isUpper, isLower) },
}

// Upper is s.upper(), which may change the length: ß becomes SS.
func Upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

// Lower is s.lower().
func Lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

// recase puts the characters that first picks in title case, and the rest in lower case.
func recase(s string, first func(rune) bool) string {
	if Lower(s) != strings.ToLower(s) {
		Unsupported("title case of letters with special rules")
	}
	return strings.Map(func(r rune) rune {
		if !first(r) {
			return unicode.ToLower(r)
		}
		if Len(Upper(string(r))) > 1 {
			Unsupported("title case of letters with special rules")
		}
		return unicode.ToTitle(r)
	}, s)
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

func isUpper(r rune) bool { return unicode.In(r, unicode.Upper, unicode.Other_Uppercase) }
func isLower(r rune) bool { return unicode.In(r, unicode.Lower, unicode.Other_Lowercase) }

// isDigit gives up where Python consults numeric values, which Go's tables lack.
func isDigit(r rune) bool {
	if unicode.In(r, unicode.No, unicode.Nl, unicode.Han) {
		Unsupported("the numeric value of %q", r)
	}
	return unicode.IsDigit(r)
}

func every(test func(rune) bool) func(string) bool {
	return func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !test(r) })
	}
}

func onlyCase(s string, want, other func(rune) bool) bool {
	return strings.ContainsFunc(s, want) && !strings.ContainsFunc(s, other) && !strings.ContainsFunc(s, unicode.IsTitle)
}
