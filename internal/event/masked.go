package event

import (
	"strings"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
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

// explainWithout keeps copies out of a new judgement's text. That is cut short, so
// they could not be found in it later.
func (j *judged) explainWithout(copies mask.Copies) {
	if len(copies) == 0 {
		return
	}
	masked, _ := verdict.Judge(copies.MaskJSON(j.of))
	j.judgement.Explanation = masked.Explanation
	j.judgement.ChangedNames = masked.ChangedNames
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
