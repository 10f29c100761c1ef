package eventfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

// Python writes these floats as bare words. They become text, as they do when
// the event comes from Salt's socket.
var pythonFloats = map[string]string{"NaN": `"nan"`, "Infinity": `"inf"`, "-Infinity": `"-inf"`}

// object reads a JSON object whose { has been read. Of the blanks it keeps only
// the line breaks, to place errors by, so indenting does not count as size.
func (s *scanner) object() ([]byte, error) {
	start := s.line
	text := []byte{'{'}
	for depth := 1; depth > 0; {
		line := s.line
		last := text[len(text)-1]
		c, ok := s.significant()
		if !ok {
			return nil, s.ended(start, "the event that starts here has no closing }")
		}
		for ; line < s.line; line++ {
			text = append(text, '\n')
		}
		limit := maxRecord + min(s.line-start, maxRecord)
		switch {
		case c == '"':
			text, ok = s.appendString(append(text, c), limit)
			if !ok {
				return nil, s.ended(line, "a string has no closing quote")
			}
		case isWord(c):
			if isWord(last) {
				text = append(text, ' ') // 1 2 must not become 12
			}
			text = s.appendWord(text, c, limit)
		default:
			text = append(text, c)
		}
		switch {
		case len(text) > limit || s.position > maxSpread:
			return nil, s.errorAt(start, "%w", event.ErrTooLarge)
		case c == '"' && text[len(text)-1] == '\n':
			return nil, s.errorAt(line, `a string has no closing quote on this line; write a line break as \n`)
		case c == '{' && last != ':' && last != '[' && last != ',' && s.line > start:
			// Not reading on matters on a pipe, where the end may never come.
			return nil, s.errorAt(start, "the event that starts here has no closing }, or a comma is missing before line %d", s.line)
		case depth > 2*value.MaxDepth:
			// This also bounds how often a line is read again, after events that never close.
			return nil, s.errorAt(start, "%w", value.ErrTooDeep)
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return text, nil
}

// significant returns the next byte that is not blank or in a comment, or any byte past maxSpread.
func (s *scanner) significant() (c byte, ok bool) {
	inComment := false
	for {
		c, ok = s.read()
		switch {
		case !ok || s.position > maxSpread:
			return c, ok
		case isLineEnd(c):
			inComment = false
		case c == '#':
			inComment = true
		case !inComment && !isBlank(c):
			return c, true
		}
	}
}

// appendString copies a string through its closing quote, or the end of its line.
func (s *scanner) appendString(text []byte, limit int) (_ []byte, ok bool) {
	for escaped := false; len(text) <= limit; {
		c, ok := s.read()
		if !ok {
			return nil, false
		}
		text = append(text, c)
		if c == '\n' || c == '"' && !escaped {
			break
		}
		escaped = c == '\\' && !escaped
	}
	return text, true
}

func isWord(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '-' || c == '+' || c == '.'
}

// appendWord copies a number or a bare word that starts with c.
func (s *scanner) appendWord(text []byte, c byte, limit int) []byte {
	start := len(text)
	text = append(text, c)
	for len(text) <= limit {
		c, _ = s.peek()
		if !isWord(c) {
			break
		}
		s.read()
		text = append(text, c)
	}
	if quoted, ok := pythonFloats[string(text[start:])]; ok {
		return append(text[:start], quoted...)
	}
	return text
}

func (s *scanner) checkSyntax(start int, text []byte) error {
	lineOf := func(offset int) int { return start + bytes.Count(text[:offset], []byte("\n")) }
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return s.errorAt(lineOf(i), "the text is not UTF-8; save the file as UTF-8")
		}
		i += size
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		return s.errorAt(lineOf(int(syntax.Offset)), "not valid JSON: %w", syntax)
	}
	return nil
}
