package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A Pos is a place in a file.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, max(p.Line, 1), max(p.Col, 1)) }

// Problems collects what is wrong with a set of files, so that all is reported at once.
type Problems struct{ list []problem }

type problem struct {
	at      Pos
	message string
	warning bool
}

// Errorf records a mistake.
func (p *Problems) Errorf(at Pos, format string, args ...any) {
	p.list = append(p.list, problem{at, fmt.Sprintf(format, args...), false})
}

// Warnf records something that loads, but may not mean what its author meant.
func (p *Problems) Warnf(at Pos, format string, args ...any) {
	p.list = append(p.list, problem{at, "warning: " + fmt.Sprintf(format, args...), true})
}

// Err returns the mistakes, one per line as file:line:col: message, or nil.
func (p *Problems) Err() error {
	var errs []error
	for _, q := range p.sorted() {
		if !q.warning {
			errs = append(errs, fmt.Errorf("%s: %s", q.at, q.message))
		}
	}
	return errors.Join(errs...)
}

// Warnings returns the warnings, each as file:line:col: warning: message.
func (p *Problems) Warnings() []string {
	var lines []string
	for _, q := range p.sorted() {
		if q.warning {
			lines = append(lines, fmt.Sprintf("%s: %s", q.at, q.message))
		}
	}
	return lines
}

// sorted also drops the repeats that come from using an anchor twice.
func (p *Problems) sorted() []problem {
	return slices.Compact(slices.SortedFunc(slices.Values(p.list), func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), a.at.Line-b.at.Line, a.at.Col-b.at.Col, cmp.Compare(a.message, b.message))
	}))
}
