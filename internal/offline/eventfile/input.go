package eventfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input gives bytes one at a time, and can go back as far as the last call of forget.
type input struct {
	in  *bufio.Reader
	err error // why in has ended

	kept     []byte
	position int // the index in kept of the byte to give
	line     int

	indent   int  // of the line being read
	isInText bool // the line's indent is over
}

func newInput(r io.Reader) *input {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return &input{in: bufio.NewReader(decoded), line: 1}
}

// peek returns the byte that read will.
func (in *input) peek() (c byte, ok bool) {
	if in.position == len(in.kept) {
		if in.err != nil {
			return 0, false
		}
		c, in.err = in.in.ReadByte()
		if in.err != nil {
			return 0, false
		}
		in.kept = append(in.kept, c)
	}
	return in.kept[in.position], true
}

func (in *input) read() (c byte, ok bool) {
	c, ok = in.peek()
	if !ok {
		return 0, false
	}
	in.position++
	switch {
	case isLineEnd(c):
		in.indent = 0
		in.isInText = false
	case isBlank(c) && !in.isInText:
		in.indent++
	default:
		in.isInText = true
	}
	if c == '\n' {
		in.line++
	}
	return c, true
}

// forget lets go of all that has been read.
func (in *input) forget() {
	in.kept = in.kept[in.position:]
	in.position = 0
}

// rewind goes back to where n bytes had been read since forget, which is in a line's text.
func (in *input) rewind(n int) {
	in.line -= bytes.Count(in.kept[n:in.position], []byte("\n"))
	in.position = n
	in.isInText = true
}

// skipWhile reads on, and keeps nothing. It returns the first byte that does not fit, unread.
func (in *input) skipWhile(fits func(byte) bool) (c byte, ok bool) {
	for {
		in.forget()
		c, ok = in.peek()
		if !ok || !fits(c) {
			return c, ok
		}
		in.read()
	}
}

func (in *input) skipRestOfLine() {
	in.skipWhile(func(c byte) bool { return !isLineEnd(c) })
}

func isBlank(c byte) bool   { return c == ' ' || c == '\t' }
func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }
func isSpace(c byte) bool   { return isBlank(c) || isLineEnd(c) }
