package ruleset

import (
	"fmt"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/expression"
)

// Limits on the runs of one event, and on one run.
const (
	maxItems   = 10_000
	maxKeySize = 4 << 10
	// MaxGroup is the most events that debounce or threshold gather for one run.
	MaxGroup = 10_000
)

// A Match is a rule's answer to an event or, under for_each, to one item.
// It calls for a run unless it has a Reason or an Err.
type Match struct {
	Item int
	Key  Key
	// Distinct is a digest of the value of threshold.distinct, if the rule has that.
	Distinct string
	Reason   string // why the rule does not apply
	Err      error  // why that could not be told
}

// Match tests an event whose tag the rule listens to. It returns at least one Match.
func (r *Rule) Match(e *Event) []Match {
	switch {
	case r.Disabled:
		return []Match{{Reason: "the rule has enabled: false"}}
	case e.Reserved:
		return []Match{{Reason: fmt.Sprintf("the tag is reserved, and the event came from %s", e.Source)}}
	case r.ignores != nil && r.ignores(e.Event):
		return []Match{{Reason: "reactor files skip the events of Natron's own runner and wheel calls"}}
	}
	if _, err := r.inputsFor(e, nil); err != nil { // the rule has changed since it was asked for
		return []Match{{Err: err}}
	}
	if r.forEach == nil {
		return []Match{r.matchItem(e, 0)}
	}
	items, err := r.items(e)
	if err != nil {
		return []Match{{Err: fmt.Errorf("for_each: %w", err)}}
	}
	if items == nil {
		return []Match{{Reason: fmt.Sprintf("for_each: %s is nil", r.forEach.Source)}}
	}
	if len(items) == 0 {
		return []Match{{Reason: fmt.Sprintf("for_each: %s has no items", r.forEach.Source)}}
	}
	matches := make([]Match, len(items))
	for i := range items {
		matches[i] = r.matchItem(e, i)
	}
	return matches
}

func (r *Rule) view(e *Event, item int) view {
	scope := &Scope{
		Rule:     r,
		Triggers: []Trigger{{Event: e, Item: item}},
		Now:      e.Time,
	}
	return view{Scope: scope}
}

func (r *Rule) matchItem(e *Event, item int) Match {
	m := Match{Item: item, Key: newKey(e.Minion, e.Minion)}
	if r.condition != nil && !e.IsManual() {
		holds, err := r.condition.Holds(r.view(e, item))
		if err != nil {
			m.Err = fmt.Errorf("if: %w", err)
			return m
		}
		if !holds {
			m.Reason = fmt.Sprintf("if: %s is false", r.condition.Source)
			return m
		}
	}
	if r.key != nil {
		v := r.view(e, item)
		v.Traces = true
		key, err := r.key.Fill(v, nil)
		if err != nil {
			return Match{Item: item, Err: fmt.Errorf("key: %w", err)}
		}
		plain := expression.AsText(key)
		m.Key = newKey(plain, v.Copies.Text(plain))
	}
	if len(m.Key.Plain()) > maxKeySize {
		return Match{Item: item, Err: fmt.Errorf("key: longer than the limit of %d bytes", maxKeySize)}
	}
	if r.distinct != nil && !e.IsManual() {
		v, err := r.distinct.Eval(r.view(e, item))
		if err != nil {
			m.Err = fmt.Errorf("threshold.distinct: %w", err)
			return m
		}
		m.Distinct = event.DeriveID(expression.AsText(v))
	}
	return m
}

// items returns what for_each gives. Each of the event's runs asks again, so the event remembers.
func (r *Rule) items(e *Event) ([]any, error) {
	if r.forEach == nil {
		return nil, nil
	}
	if items, known := e.cachedItems(itemsKey{rule: r}); known {
		return items, nil
	}
	items, err := r.evalForEach(e)
	if err != nil {
		return nil, err
	}
	e.cacheItems(itemsKey{rule: r}, items)
	return items, nil
}

func (r *Rule) viewForEach(e *Event) view {
	// In a rule with for_each, each of events has an item. Those are not known yet.
	withoutForEach := &Rule{vars: r.vars, grains: r.grains, Inputs: r.Inputs, withholds: r.withholds}
	return withoutForEach.view(e, 0)
}

func (r *Rule) evalForEach(e *Event) ([]any, error) {
	v, err := r.forEach.Eval(r.viewForEach(e))
	if err != nil {
		return nil, err
	}
	items, isList := v.([]any)
	if !isList && v != nil {
		return nil, fmt.Errorf("%s is %s, not a list", r.forEach.Source, expression.Describe(v))
	}
	if len(items) > maxItems {
		return nil, fmt.Errorf("%s has %d items, past the limit of %d", r.forEach.Source, len(items), maxItems)
	}
	return items, nil
}
