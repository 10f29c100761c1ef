package yaml

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/salt/py"
)

// What keeps a string from going unquoted: anywhere, and inside brackets.
var (
	blockSigns = regexp.MustCompile("^(---|\\.\\.\\.|[#,\\[\\]{}&*!|>'\"%@` ]|[?-]( |$))|:( |$)| #| $")
	flowSigns  = regexp.MustCompile(`[,?\[\]{}:]`)
	// Single quotes would lose a space that touches a line break.
	spaceAtBreak = regexp.MustCompile(` [\n\x{2028}\x{2029}]|[\n\x{2028}\x{2029}] `)
)

func isBreak(r rune) bool { return strings.ContainsRune("\n\r\u0085\u2028\u2029", r) }

func printable(r rune) bool {
	return r == '\n' || r >= ' ' && r <= '~' || r >= 0xa0 && r <= 0xfffd && r != 0xfeff
}

// DoubleQuoted is Salt's yaml_dquote.
func DoubleQuoted(s string) string {
	e := newEmitter(math.MaxInt)
	e.doubleQuoted(s, func(r rune) bool { return r <= unicode.MaxASCII && printable(r) })
	return e.out.Text().S
}

// SingleQuoted is Salt's yaml_squote.
func SingleQuoted(s string) string {
	e := newEmitter(math.MaxInt)
	e.folded(s, "'")
	return e.out.Text().S
}

// QuoteInDict spells a string as Salt does inside a printed dict.
func QuoteInDict(s string) string {
	if !strings.ContainsAny(s, "\n\r\t") {
		return py.Quote(s)
	}
	e := newEmitter(math.MaxInt)
	e.doubleQuoted(s, printable)
	return e.out.Text().S
}

func (e *emitter) string(s string, at place) {
	if at == asKey {
		defer func(width int) { e.width = width }(e.width)
		e.width = math.MaxInt
	}
	switch {
	case strings.ContainsFunc(s, func(r rune) bool { return !printable(r) }) || spaceAtBreak.MatchString(s):
		e.doubleQuoted(s, printable)
	case strings.ContainsFunc(s, isBreak) || !readsAsString(s) || blockSigns.MatchString(s) || e.flowLevel > 0 && flowSigns.MatchString(s):
		e.folded(s, "'")
	default:
		e.folded(s, "")
	}
}

// foldsAt reports whether the line should break in place of the character at i.
func (e *emitter) foldsAt(text []rune, i int) bool {
	return text[i] == ' ' && e.column > e.width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// folded writes s in single quotes, or in none.
func (e *emitter) folded(s, quote string) {
	e.word(quote)
	text, afterBreak := []rune(s), false
	for i, r := range text {
		if isBreak(r) {
			if r == '\n' && !afterBreak {
				e.out.Write("\n")
			}
			e.out.Write(string(r))
			e.column, e.afterSpace, e.atMargin, afterBreak = 0, true, true, true
			continue
		}
		if afterBreak {
			e.newline()
			afterBreak = false
		}
		switch {
		case e.foldsAt(text, i) && text[i+1] != ' ':
			e.newline()
		case r == '\'':
			e.write("'" + quote)
		default:
			e.write(string(r))
		}
	}
	if afterBreak {
		e.newline()
	}
	e.write(quote)
}

var escapes = map[rune]string{
	0: "0", '\a': "a", '\b': "b", '\t': "t", '\n': "n", '\v': "v", '\f': "f", '\r': "r", 0x1b: "e",
	'"': `"`, '\\': `\`, 0x85: "N", 0xa0: "_", 0x2028: "L", 0x2029: "P",
}

func (e *emitter) doubleQuoted(s string, keep func(rune) bool) {
	e.word(`"`)
	text := []rune(s)
	for i, r := range text {
		switch {
		case e.foldsAt(text, i):
			if e.newline(); text[i+1] == ' ' {
				e.write(`\`)
			}
		case keep(r) && !isBreak(r) && r != '"' && r != '\\':
			e.write(string(r))
		case escapes[r] != "":
			e.write(`\` + escapes[r])
		case r <= 0xff:
			e.write(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xffff:
			e.write(fmt.Sprintf(`\u%04X`, r))
		default:
			e.write(fmt.Sprintf(`\U%08X`, r))
		}
	}
	e.write(`"`)
}
