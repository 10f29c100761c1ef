package eventfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natron/natron/internal/event"
)

const (
	// maxRecord leaves room for an event's tag and other keys beside its data.
	maxRecord = event.MaxSize + 64<<10
	// maxSpread bounds one event with its indenting and comments.
	maxSpread = 16 * event.MaxSize
)

const byteOrderMark = "\ufeff"

// closingLines are what salt-run prints after the events.
var closingLines = []string{"None", "Exiting gracefully on Ctrl-c"}

// A scanner cuts its input into records. encoding/json's Decoder cannot: it
// knows no tags, comments, NaN or line numbers, and stops at the first mistake.
type scanner struct {
	*input
	name  string
	array int // the line of the array that is open, or 0
	// resume, if set, passes over what is left of the last mistake. That waits
	// for the next call, so that on a pipe the mistake is reported at once.
	resume func()
	isOver bool
}

func newScanner(r io.Reader, name string) *scanner {
	return &scanner{input: newInput(r), name: name}
}

func (s *scanner) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.name, line, fmt.Errorf(format, args...))
}

// ended returns the error for input that stops too early: a failed read, if that is why.
func (s *scanner) ended(line int, message string) error {
	if !errors.Is(s.err, io.EOF) {
		s.isOver = true
		return s.errorAt(s.line, "%w", s.err)
	}
	return s.errorAt(line, "%s", message)
}

// next returns the next record, a mistake after which it can be called again, or io.EOF.
func (s *scanner) next() (record, error) {
	if s.resume != nil {
		s.resume()
		s.resume = nil
	}
	for !s.isOver {
		c, ok := s.skipWhile(isSpace)
		if !ok {
			return record{}, s.finish()
		}
		s.read()
		switch {
		case c == '#':
			s.skipRestOfLine()
		case c == ',':
		case c == '{':
			return s.record("")
		case c == '[' && s.array == 0 && s.opensArray():
			s.array = s.line
		case c == ']' && s.array > 0:
			s.array = 0
		default:
			tag, err := s.saltTag()
			if err != nil {
				return record{}, err
			}
			if tag != "" {
				return s.record(tag)
			}
		}
	}
	return record{}, io.EOF
}

func (s *scanner) finish() error {
	s.isOver = true
	if s.array == 0 && errors.Is(s.err, io.EOF) {
		return io.EOF
	}
	return s.ended(s.array, "the array that starts here has no closing ]")
}

// opensArray tells the [ of an array from that of a log line or a prompt.
func (s *scanner) opensArray() bool {
	for s.position < event.MaxTagSize {
		c, ok := s.peek()
		if !ok || !isBlank(c) {
			return !ok || isLineEnd(c) || strings.IndexByte("{]#", c) >= 0
		}
		s.read()
	}
	return false
}

// record reads the object whose { has just been read.
func (s *scanner) record(tag string) (record, error) {
	line := s.line
	indent := s.indent
	s.forget()
	object, err := s.object()
	if err == nil {
		return record{line: line, tag: tag, object: object}, s.checkSyntax(line, object)
	}

	// With no end to go by, what was taken for a part of it may be further events.
	s.rewind(0)
	s.resume = func() { s.skipBrokenEvent(indent) }
	if s.array == line {
		s.array = 0
		err = fmt.Errorf("%w; the rest of this line is not read", err)
	}
	return record{}, err
}

// skipBrokenEvent goes on to the first line that cannot belong to an event whose first line has that indent.
func (s *scanner) skipBrokenEvent(indent int) {
	for {
		s.skipRestOfLine()
		c, ok := s.skipWhile(isSpace)
		belongs := s.indent > indent || c == '"' || c == '}'
		if !ok || !belongs {
			return
		}
	}
}

// saltTag reads on in a line of salt-run's, through the { of its data, and
// returns the tag. That is "" for a line that is known to hold no event.
func (s *scanner) saltTag() (string, error) {
	line := s.lineStart()
	// A further file may have been joined on by cat, and a terminal echoes Ctrl-C wherever it is.
	for _, mark := range []string{byteOrderMark, "^C"} {
		if bytes.HasPrefix(line, []byte(mark)) {
			s.rewind(len(mark))
			return "", nil
		}
	}
	if tag, end := cutTag(string(line)); tag != "" && s.array == 0 {
		s.rewind(end)
		return tag, nil
	}

	s.resume = s.skipRestOfLine
	text := strings.TrimSpace(string(line))
	switch {
	case slices.Contains(closingLines, text):
		s.resume = nil
		return "", nil
	case s.array > 0:
		return "", s.errorAt(s.line, `after the [ on line %d come only events, as in [{"tag": "a/b", "data": {}}], but found %.40q`, s.array, text)
	}
	return "", s.errorAt(s.line, `expected an event, as {"tag": "a/b", "data": {}} or as salt-run state.event prints it, but found %.40q`, text)
}

// lineStart reads as much of a line as could be a tag and its {, and returns all since forget.
func (s *scanner) lineStart() []byte {
	for s.position < 2*event.MaxTagSize && !bytes.HasSuffix(s.kept[:s.position], []byte("\t{")) {
		c, ok := s.peek()
		if !ok || isLineEnd(c) {
			break
		}
		s.read()
	}
	return s.kept[:s.position]
}

// cutTag returns the tag that line starts with, or "", and where the { after it ends.
func cutTag(line string) (tag string, end int) {
	if strings.HasPrefix(line, "[") { // a log line or a prompt, whatever follows
		return "", 0
	}
	if brace := strings.Index(line, "\t{"); brace >= 0 {
		return line[:brace], brace + len("\t{")
	}
	before, _, found := strings.Cut(line, " {") // a terminal's copy has spaces for the tab
	tag = strings.TrimRight(before, " ")
	isProse := strings.ContainsAny(tag, ` "`) || strings.HasSuffix(tag, ":")
	if !found || isProse {
		return "", 0
	}
	return tag, len(before) + len(" {")
}
