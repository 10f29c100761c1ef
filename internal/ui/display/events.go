package display

import (
	"github.com/natron/natron/internal/event"
)

// Event writes an event as one line. The columns are fixed, since more may follow at any time.
func (p *Printer) Event(e event.Event) {
	mark := ""
	if e.Reserved {
		mark = " (reserved tag: matches nothing)"
	}
	p.Linef("%s  %s  %-7s  %s%s  %s", Time(e.Time), p.Dim(e.ID), e.Source, p.Bold(Safe(e.Tag)), mark, p.Dim(Clip(Safe(string(e.Data)), maxLine)))
}
