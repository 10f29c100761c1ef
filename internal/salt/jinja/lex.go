package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/salt/py"
)

type tokenKind int

const (
	tokenEOF    tokenKind = iota
	tokenData             // text outside tags
	tokenName             // keywords too
	tokenSign             // an operator, a bracket, or one of {{ }} {% %}
	tokenString           // text is what it stands for
	tokenNumber
)

type token struct {
	kind   tokenKind
	text   string
	number py.Value
	line   int
}

const digits = `\d+(?:_\d+)*`

var (
	tagStart   = regexp.MustCompile(`\{[{%#][-+]?`)
	rawStart   = regexp.MustCompile(`^\s*raw\s*(-?)%\}`)
	rawEnd     = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	commentEnd = regexp.MustCompile(`([-+]?)#\}`)
	tagEnds    = map[string]*regexp.Regexp{"{%": regexp.MustCompile(`^([-+]?)(%\})`), "{{": regexp.MustCompile(`^(-?)(\}\})`)}

	floatToken  = regexp.MustCompile(`^` + digits + `((\.` + digits + `)?[eE][-+]?` + digits + `|\.` + digits + `)`)
	intToken    = regexp.MustCompile(`^(?i:0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	nameToken   = regexp.MustCompile(`^[A-Za-z_]\w*`)
	stringToken = regexp.MustCompile(`(?s)^('([^'\\]|\\.)*'|"([^"\\]|\\.)*")`)
	signToken   = regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+/*%~\[\](){}<>=.:|,;])`)
	escape      = regexp.MustCompile(`(?s)\\([0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

type lexer struct {
	Options
	source string
	pos    int
	line   *int
	tokens []token
}

// lex splits source into tokens. It keeps line up to date, for errors.
func lex(source string, options Options, line *int) []token {
	*line = 1
	l := &lexer{Options: options, source: strings.TrimSuffix(newlines.Replace(source), "\n"), line: line}
	for {
		at := tagStart.FindStringIndex(l.rest())
		if at == nil {
			l.emit(tokenData, l.rest(), len(l.rest()))
			l.emit(tokenEOF, "", 0)
			return l.tokens
		}
		open := l.rest()[at[0]:at[1]]
		l.data(at[0], open)
		l.skip(len(open))
		if m := rawStart.FindStringSubmatch(l.rest()); m != nil && open[:2] == "{%" {
			l.raw(m)
		} else if open[:2] == "{#" {
			l.comment()
		} else {
			l.tag(open[:2])
		}
	}
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) skip(n int) {
	*l.line += strings.Count(l.rest()[:n], "\n")
	l.pos += n
}

func (l *lexer) skipSpace() { l.skip(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), py.IsSpace))) }

func (l *lexer) emit(kind tokenKind, text string, size int) {
	if kind != tokenData || text != "" {
		l.tokens = append(l.tokens, token{kind: kind, text: text, line: *l.line})
	}
	l.skip(size)
}

// data takes the n bytes before the tag that begins with open.
func (l *lexer) data(n int, open string) {
	text := l.rest()[:n]
	if open[2:] == "-" {
		text = strings.TrimRightFunc(text, py.IsSpace)
	} else if l.LstripBlocks && (open == "{%" || open == "{#") {
		start := strings.LastIndexByte(text, '\n') + 1
		if (start > 0 || l.pos == 0 || l.source[l.pos-1] == '\n') && strings.TrimFunc(text[start:], py.IsSpace) == "" {
			text = text[:start]
		}
	}
	l.emit(tokenData, text, n)
}

// after drops what a block or comment that ends with this sign takes with it.
func (l *lexer) after(sign string) {
	if sign == "-" {
		l.skipSpace()
	} else if sign == "" && l.TrimBlocks && strings.HasPrefix(l.rest(), "\n") {
		l.skip(1)
	}
}

func (l *lexer) comment() {
	m := commentEnd.FindStringSubmatchIndex(l.rest())
	if m == nil && l.rest() == "" {
		return
	} else if m == nil {
		py.Raise("the comment has no closing #}")
	}
	sign := l.rest()[m[2]:m[3]]
	l.skip(m[1])
	l.after(sign)
}

func (l *lexer) raw(start []string) {
	if l.skip(len(start[0])); start[1] == "-" {
		l.skipSpace()
	}
	rest := l.rest()
	m := rawEnd.FindStringSubmatchIndex(rest)
	if m == nil {
		py.Raise("raw has no endraw")
	}
	l.data(m[0], rest[m[0]:m[3]])
	l.skip(m[1] - m[0])
	l.after(rest[m[4]:m[5]])
}

func (l *lexer) tag(open string) {
	l.emit(tokenSign, open, 0)
	for depth, line := 0, *l.line; ; {
		l.skipSpace()
		if l.rest() == "" {
			*l.line = line
			py.Raise("this %s is never closed", open)
		}
		if m := tagEnds[open].FindStringSubmatch(l.rest()); m != nil && depth == 0 {
			if l.emit(tokenSign, m[2], len(m[0])); open == "{%" || m[1] == "-" {
				l.after(m[1])
			}
			return
		}
		if l.word() {
			continue
		}
		sign := signToken.FindString(l.rest())
		switch r, _ := utf8.DecodeRuneInString(l.rest()); {
		case r > unicode.MaxASCII && !unicode.IsPunct(r):
			py.Unsupported("%q in a name", r)
		case sign == "":
			py.Raise("unexpected %q", r)
		case strings.Contains("([{", sign):
			depth++
		case strings.Contains(")]}", sign):
			if depth--; depth < 0 {
				py.Raise("unexpected %q", sign)
			}
		}
		l.emit(tokenSign, sign, len(sign))
	}
}

// word takes a number, a name or a string, if one comes next.
func (l *lexer) word() bool {
	if s := floatToken.FindString(l.rest()); s != "" && l.source[l.pos-1] != '.' {
		l.emit(tokenNumber, s, len(s))
		l.tokens[len(l.tokens)-1].number, _ = py.ParseFloat(s)
	} else if s := intToken.FindString(l.rest()); s != "" {
		n, err := strconv.ParseInt(s, 0, 64)
		if err != nil {
			py.Unsupported("a number beyond 64 bits")
		}
		l.emit(tokenNumber, s, len(s))
		l.tokens[len(l.tokens)-1].number = int(n)
	} else if s := nameToken.FindString(l.rest()); s != "" {
		l.emit(tokenName, s, len(s))
	} else if s := stringToken.FindString(l.rest()); s != "" {
		l.emit(tokenString, escape.ReplaceAllStringFunc(s[1:len(s)-1], unescape), len(s))
	} else {
		return false
	}
	return true
}

func unescape(s string) string {
	if i := strings.Index(`\'"abfnrtv`, s[1:]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1]
	}
	number, base := s[2:], 16
	switch c := s[1]; {
	case c == '\n':
		return ""
	case c >= '0' && c <= '7':
		number, base = s[1:], 8
	case c < unicode.MaxASCII && !strings.Contains("xuUN", s[1:2]):
		return s
	}
	code, err := strconv.ParseInt(number, base, 32)
	if err != nil || !utf8.ValidRune(rune(code)) {
		py.Unsupported("the escape %s", s)
	}
	return string(rune(code))
}
