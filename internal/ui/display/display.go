// Package display writes events, runs and plans for people at a terminal.
package display

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// A Printer writes to one stream, in colour only if that is a terminal.
type Printer struct {
	io.Writer
	colour bool
}

// New returns a Printer for w.
func New(w io.Writer) *Printer {
	return &Printer{Writer: w, colour: CanRedraw(w) && os.Getenv("NO_COLOR") == ""}
}

// CanRedraw reports whether w is a terminal that takes escape sequences.
func CanRedraw(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// IsTerminal reports whether a stream, to read or to write, is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

var colours = map[string]string{
	"succeeded": "32", "ok": "32", "delivered": "32", "changed": "36", "matches": "32", "up": "32",
	"failed": "31", "silent": "31", "error": "31", "lost": "31",
	"running": "33", "waiting": "33", "queued": "33", "pending": "33", "busy": "33", "unknown": "33", "unresolved": "33",
	"skipped": "2", "cancelled": "2",
}

// Status colours a word such as "failed". Other text is left alone.
func (p *Printer) Status(word string) string { return p.paint(colours[word], word) }

// Bold makes text stand out.
func (p *Printer) Bold(text string) string { return p.paint("1", text) }

// Dim makes text recede.
func (p *Printer) Dim(text string) string { return p.paint("2", text) }

func (p *Printer) paint(code, text string) string {
	if !p.colour || code == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Linef writes one line.
func (p *Printer) Linef(format string, args ...any) {
	fmt.Fprintln(p, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// Block writes text of several lines, each behind indent.
func (p *Printer) Block(indent, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		p.Linef("%s%s", indent, Safe(line))
	}
}

// Safe spells out control characters, so that a minion's text cannot drive the terminal.
func Safe(text string) string {
	isUnusual := func(r rune) bool { return r < ' ' || r > '~' }
	if !strings.ContainsFunc(text, isUnusual) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Clip cuts text to width runes, visibly.
func Clip(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:width-1]) + "…"
}

// FirstLine returns text up to its first line break.
func FirstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

// Time writes t in the local zone.
func Time(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// Count writes a number with its noun, as in "1 rule" and "2 rules".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

var statusColumns = []string{"STATUS", "STATE", "HIGHSTATE"}

// Table writes rows in aligned columns under a heading. Statuses are coloured.
func (p *Printer) Table(heading []string, rows [][]string) {
	rows = append([][]string{heading}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i := range row {
			row[i] = Safe(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
			if n == 0 {
				cell = p.Dim(cell)
			} else if slices.Contains(statusColumns, heading[i]) {
				cell = p.Status(cell)
			}
			line.WriteString(cell + padding)
		}
		p.Linef("%s", line.String())
	}
}
