// Package diagnostic describes the mistakes and warnings in the files that users
// write. They travel as values, and become text only where they are shown.
package diagnostic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Pos is a position in a file. The zero Pos stands for none.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, max(p.Line, 1), max(p.Col, 1)) }

// A Severity says whether a file can be used in spite of a Diagnostic.
type Severity int

// The severities.
const (
	// Error is a mistake.
	Error Severity = iota
	// Warning is something that loads, but may not mean what its author meant.
	Warning
)

// A Diagnostic is one thing that is wrong with a file. It is an error, so it can
// pass through code that knows only errors; From gets it out again.
type Diagnostic struct {
	Pos      Pos
	Severity Severity
	Message  string
	// BlamesConfig says that the file needs what the config seems to lack. That
	// may be untrue, if the config could not be read in full.
	BlamesConfig bool
}

// Errorf returns a mistake at pos.
func Errorf(pos Pos, format string, args ...any) Diagnostic {
	return Diagnostic{Pos: pos, Severity: Error, Message: fmt.Sprintf(format, args...)}
}

// Warnf returns a warning at pos.
func Warnf(pos Pos, format string, args ...any) Diagnostic {
	return Diagnostic{Pos: pos, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// Error gives file:line:col: message, with "warning: " before the message of a warning.
func (d Diagnostic) Error() string {
	if d.Severity == Warning {
		d.Message = "warning: " + d.Message
	}
	return d.Text()
}

// Text is Error without the severity, for a log that has levels of its own.
func (d Diagnostic) Text() string {
	if d.Pos == (Pos{}) {
		return d.Message
	}
	return d.Pos.String() + ": " + d.Message
}

// A List collects diagnostics, so that all are reported at once.
type List []Diagnostic

// From returns the diagnostics in err, which may be joined of several. An error
// that is no Diagnostic becomes a mistake at pos.
func From(err error, pos Pos) List {
	switch err := err.(type) { //nolint:errorlint // a wrapped diagnostic would lose the words around it
	case nil:
		return nil
	case Diagnostic:
		return List{err}
	case *wrapped:
		return List{err.Diagnostic}
	case interface{ Unwrap() []error }:
		if isJoin(err.(error), err.Unwrap()) {
			var all List
			for _, part := range err.Unwrap() {
				all = append(all, From(part, pos)...)
			}
			return all
		}
	}
	return List{Errorf(pos, "%v", err)}
}

// isJoin tells errors.Join from fmt.Errorf with several %w, which adds words of its own.
func isJoin(err error, parts []error) bool { return err.Error() == errors.Join(parts...).Error() }

// Errorf adds a mistake.
func (l *List) Errorf(pos Pos, format string, args ...any) {
	*l = append(*l, Errorf(pos, format, args...))
}

// Warnf adds a warning.
func (l *List) Warnf(pos Pos, format string, args ...any) {
	*l = append(*l, Warnf(pos, format, args...))
}

// BlameConfig adds d, as a complaint that the config lacks something.
func (l *List) BlameConfig(d Diagnostic) {
	d.BlamesConfig = true
	*l = append(*l, d)
}

// WithoutBlameOfConfig returns the diagnostics that hold whatever the config says.
func (l List) WithoutBlameOfConfig() List {
	return slices.DeleteFunc(slices.Clone(l), func(d Diagnostic) bool { return d.BlamesConfig })
}

// Errors returns the mistakes.
func (l List) Errors() List { return l.only(Error) }

// Warnings returns the warnings.
func (l List) Warnings() List { return l.only(Warning) }

func (l List) only(severity Severity) List {
	var picked List
	for _, d := range l {
		if d.Severity == severity {
			picked = append(picked, d)
		}
	}
	return picked
}

// AsWarnings returns all of l as warnings, for mistakes that stop nothing.
func (l List) AsWarnings() List {
	warnings := slices.Clone(l)
	for i := range warnings {
		warnings[i].Severity = Warning
	}
	return warnings
}

// Sorted returns l in order of position, without the repeats that come from
// using an anchor twice.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Diagnostic) int {
		return cmp.Or(
			strings.Compare(a.Pos.File, b.Pos.File),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Col, b.Pos.Col),
			strings.Compare(a.Message, b.Message),
			cmp.Compare(a.Severity, b.Severity),
		)
	})
	return slices.Compact(sorted)
}

// Err returns the mistakes as one error with a line for each, or nil.
func (l List) Err() error {
	var errs []error
	for _, d := range l.Errors() {
		errs = append(errs, d)
	}
	return errors.Join(errs...)
}

// Strings returns each diagnostic as it is shown.
func (l List) Strings() []string {
	var lines []string
	for _, d := range l {
		lines = append(lines, d.Error())
	}
	return lines
}
