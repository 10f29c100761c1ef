package eventfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natron/natron/internal/event"
)

// maxRecord leaves room for an event's tag and other keys beside its data.
const maxRecord = event.MaxSize + 64<<10

// closingLines are what salt-run prints after the events.
var closingLines = []string{"None", "^C", "Exiting gracefully on Ctrl-c"}

// A scanner cuts its input into records. encoding/json's Decoder cannot: it
// knows no tags, comments, NaN or line numbers.
type scanner struct {
	name   string
	in     *bufio.Reader
	unread []byte // comes before in
	err    error  // why in has ended
	line   int
	array  int // the line of the array that is open, or 0
}

func newScanner(r io.Reader, name string) *scanner {
	return &scanner{name: name, line: 1, in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
}

func (s *scanner) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.name, line, fmt.Errorf(format, args...))
}

// ended returns the error for input that stops too early: a failed read, if that is why.
func (s *scanner) ended(line int, message string) error {
	if !errors.Is(s.err, io.EOF) {
		return s.errorAt(s.line, "%w", s.err)
	}
	return s.errorAt(line, "%s", message)
}

func (s *scanner) read() (c byte, ok bool) {
	switch {
	case len(s.unread) > 0:
		c, s.unread = s.unread[0], s.unread[1:]
	case s.err != nil:
		return 0, false
	default:
		if c, s.err = s.in.ReadByte(); s.err != nil {
			return 0, false
		}
	}
	if c == '\n' {
		s.line++
	}
	return c, true
}

// significant returns the next byte that is not blank or in a comment.
func (s *scanner) significant() (c byte, ok bool) {
	for inComment := false; ; {
		switch c, ok = s.read(); {
		case !ok:
			return 0, false
		case c == '\n' || c == '\r':
			inComment = false
		case c == '#':
			inComment = true
		case !inComment && c != ' ' && c != '\t':
			return c, true
		}
	}
}

// next returns the next record, or io.EOF.
func (s *scanner) next() (record, error) {
	for {
		c, ok := s.significant()
		rec := record{line: s.line}
		var err error
		switch {
		case !ok && (s.array > 0 || !errors.Is(s.err, io.EOF)):
			return rec, s.ended(s.array, "the array that starts here has no closing ]")
		case !ok:
			return rec, io.EOF
		case c == '{':
			rec.object, err = s.object()
			return rec, err
		case c == ',':
		case c == '[' && s.array == 0:
			s.array = s.line
		case c == ']' && s.array > 0:
			s.array = 0
		case s.array > 0:
			return rec, s.errorAt(s.line, `after the [ on line %d come only events, as in [{"tag": "a/b", "data": {}}]`, s.array)
		default:
			if rec.tag, err = s.saltTag(c); err != nil {
				return rec, err
			} else if rec.tag != "" {
				rec.object, err = s.object()
				return rec, err
			}
		}
	}
}

// saltTag reads a line of salt-run's up to the { of its data, and returns the
// tag, or "" for a line that holds no event.
func (s *scanner) saltTag(first byte) (string, error) {
	start, line := s.line, []byte{first}
	// A tag is short, so the rest of a long line can stay where it is.
	for len(line) < 2*event.MaxTagSize && !bytes.HasSuffix(line, []byte("\t{")) {
		c, ok := s.read()
		if !ok {
			break
		}
		if line = append(line, c); c == '\n' || c == '\r' {
			break
		}
	}
	if bytes.HasPrefix(line, []byte("\ufeff")) { // of a further file, joined by cat
		s.putBack(line[len("\ufeff"):])
		return "", nil
	}
	brace := bytes.Index(line, []byte("\t{"))
	if brace < 0 {
		brace = bytes.Index(line, []byte(" {")) // a terminal's copy has spaces for the tab
	}
	switch text := strings.TrimSpace(string(line)); {
	case brace >= 0:
		s.putBack(line[brace+2:])
		if line[brace] == '\t' {
			return string(line[:brace]), nil
		}
		tag := strings.TrimRight(string(line[:brace]), " ")
		if strings.ContainsAny(tag, ` "`) {
			break // prose or broken JSON, rather than a tag
		}
		return tag, nil
	case slices.Contains(closingLines, text):
		return "", nil
	}
	return "", s.errorAt(start, `expected an event, as {"tag": "a/b", "data": {}} or as salt-run state.event prints it, but found %.40q`, bytes.TrimSpace(line))
}

func (s *scanner) putBack(text []byte) {
	s.line -= bytes.Count(text, []byte("\n"))
	s.unread = slices.Concat(text, s.unread)
}

// peek returns the byte that read will, or 0.
func (s *scanner) peek() byte {
	if len(s.unread) > 0 {
		return s.unread[0]
	}
	if s.err != nil {
		return 0
	}
	var next []byte
	if next, s.err = s.in.Peek(1); s.err != nil {
		return 0
	}
	return next[0]
}
