package value

import (
	"bytes"
	"encoding/json"
	"iter"
	"unicode/utf8"
)

// The functions in this file pick parts out of JSON text without decoding the
// rest. They do not check it: text that is not valid gives parts that are not.

// Members yields the keys of a JSON object, unquoted, with the text of their values.
// Both may share memory with object. Anything but an object has no members.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, text []byte) bool) {
		rest, isObject := cutMark(object, '{')
		for more := isObject; more; rest, more = cutMark(rest, ',') {
			var key, text []byte
			key, rest = cutValue(rest)
			afterColon, hasColon := cutMark(rest, ':')
			if !hasColon {
				return
			}
			text, rest = cutValue(afterColon)
			if !yield(unquote(key), text) {
				return
			}
		}
	}
}

// Member returns the text of the value under a top-level key of a JSON object, or nil.
// As in Decode, the last of a repeated key counts.
func Member(object []byte, key string) []byte {
	var found []byte
	for name, text := range Members(object) {
		if string(name) == key {
			found = text
		}
	}
	return found
}

// Field returns the string under a top-level key of a JSON object, or "".
func Field(object []byte, key string) string { return String(Member(object, key)) }

// String returns the string that JSON text stands for, or "" if it is anything else.
func String(text []byte) string { return string(unquote(text)) }

// HasMembers reports whether JSON text is an object that is not empty.
func HasMembers(text []byte) bool {
	rest, isObject := cutMark(text, '{')
	_, isEmpty := cutMark(rest, '}')
	return isObject && !isEmpty
}

// Part decodes the text of a value that Members has yielded. No text gives nil.
func Part(text []byte) any {
	switch {
	case len(text) == 0:
		return nil
	case text[0] == '"':
		return String(text)
	case text[0] == '-' || '0' <= text[0] && text[0] <= '9':
		return number(string(text))
	case string(text) == "true":
		return true
	case string(text) == "false":
		return false
	}
	v, _ := Decode(text) // what is not valid reads as nil
	return v
}

// Strings yields every string and key in JSON text, unquoted.
func Strings(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest := text
		for {
			start := bytes.IndexByte(rest, '"')
			if start < 0 {
				return
			}
			end := stringEnd(rest, start)
			if !yield(unquote(rest[start:end])) {
				return
			}
			rest = rest[end:]
		}
	}
}

func unquote(text []byte) []byte {
	if len(text) < 2 || text[0] != '"' {
		return nil
	}
	inner := text[1 : len(text)-1]
	if bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	var s string
	_ = json.Unmarshal(text, &s) // what is not valid reads as ""
	return []byte(s)
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// cutMark returns what follows mark, if text starts with it.
func cutMark(text []byte, mark byte) (rest []byte, found bool) {
	text = skipSpace(text)
	if len(text) == 0 || text[0] != mark {
		return text, false
	}
	return text[1:], true
}

// cutValue splits text after its first value.
func cutValue(text []byte) (first, rest []byte) {
	text = skipSpace(text)
	if len(text) == 0 {
		return nil, nil
	}
	var end int
	switch text[0] {
	case '"':
		end = stringEnd(text, 0)
	case '{', '[':
		end = collectionEnd(text)
	default:
		end = literalEnd(text)
	}
	return text[:end], text[end:]
}

// stringEnd returns the offset past the string whose quote is at start.
func stringEnd(text []byte, start int) int {
	end := start + 1
	for {
		quote := bytes.IndexByte(text[end:], '"')
		if quote < 0 {
			return len(text)
		}
		end += quote + 1
		if !endsInEscape(text[start : end-1]) {
			return end
		}
	}
}

// endsInEscape reports whether text ends in an odd number of backslashes.
func endsInEscape(text []byte) bool {
	escaped := false
	for i := len(text) - 1; i >= 0 && text[i] == '\\'; i-- {
		escaped = !escaped
	}
	return escaped
}

func collectionEnd(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func literalEnd(text []byte) int {
	for i, c := range text {
		if c == ',' || c == '}' || c == ']' || isSpace(c) {
			return i
		}
	}
	return len(text)
}
