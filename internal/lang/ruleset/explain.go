package ruleset

import (
	"bytes"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/mask"
)

// An Explainer says more of a rule's matches for one event than the engine needs to know.
type Explainer struct {
	rule      *Rule
	event     *Event
	hasHidden bool
	// These are nil if the rule has no such key, or the event does not get that far.
	condition, forEach *expression.Explainer
}

// Explainer returns the Explainer of r.Match(e).
func (r *Rule) Explainer(e *Event) *Explainer {
	x := &Explainer{rule: r, event: e, hasHidden: e.HasHidden()}
	if r.Disabled || e.Reserved {
		return x
	}
	if r.condition != nil && !e.IsManual() {
		x.condition = r.condition.Explainer()
	}
	if r.forEach != nil {
		x.forEach = r.forEach.Explainer()
	}
	return x
}

// HasHidden reports whether the event's data looks like a copy of masked data.
func (e *Event) HasHidden() bool { return bytes.Contains(e.Data, []byte(mask.Hidden)) }

// WhyNot names the false parts of the rule's condition, and what the fields that
// they read hold, or that those are missing. It quotes no masked value.
func (x *Explainer) WhyNot(m Match) []string {
	switch {
	case m.Reason == "":
		return nil
	case x.lacksItems():
		return x.forEach.WhyFalse(x.rule.viewForEach(x.event))
	case x.condition != nil && strings.HasPrefix(m.Reason, "if:"):
		return x.condition.WhyFalse(x.rule.view(x.event, m.Item))
	}
	return nil
}

func (x *Explainer) lacksItems() bool {
	items, _ := x.rule.items(x.event) // an error is the match's
	return x.forEach != nil && len(items) == 0
}

// HiddenFields is for an event that is a copy of a masked one. It returns the masked
// fields on which the match rests, so that the original may have fared otherwise.
func (x *Explainer) HiddenFields(m Match) []string {
	if !x.hasHidden {
		return nil
	}
	var hidden []string
	if x.forEach != nil && !x.forEach.IsField() { // masking leaves a list its length
		hidden = x.forEach.HiddenFields(x.rule.viewForEach(x.event))
	}
	if x.condition != nil && !x.lacksItems() {
		hidden = slices.Concat(hidden, x.condition.HiddenFields(x.rule.view(x.event, m.Item)))
	}
	return hidden
}

// RestsOnHidden is Explainer.HiddenFields for the step's if.
func (s *Step) RestsOnHidden(scope *Scope) bool {
	return s.condition != nil && s.condition.Explainer().HiddenFields(view{Scope: scope}) != nil
}
