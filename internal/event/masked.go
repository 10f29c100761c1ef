package event

import (
	"strings"

	"github.com/natron/natron/internal/mask"
)

// Masked returns the event as people may see it, with credentials hidden.
func (e Event) Masked() Event {
	e.Tag = ShownTag(e)
	e.Data = e.copies.MaskJSON(e.Data)
	e.judged = nil
	e.copies = nil
	return e
}

// ShownTag returns the tag of e.Masked(). An emit step may have filled it in.
func ShownTag(e Event) string {
	if len(e.copies) == 0 || strings.HasPrefix(e.Tag, "salt/job/") || strings.HasPrefix(e.Tag, "salt/run/") {
		return e.Tag
	}
	return e.copies.Text(e.Tag)
}

// CopiesOf returns the masked values that a rule has put in e.
func CopiesOf(e Event) mask.Copies { return e.copies }

// WithCopies returns e, marked with those of the copies that stand in it.
func WithCopies(e Event, copies mask.Copies) Event {
	if len(copies) > 0 {
		e.copies = e.copies.With(copies.In([]byte(e.Tag), e.Data))
	}
	return e
}
