package ruleset

import (
	"fmt"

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
	Item   int
	Key    string
	Reason string // why the rule does not apply
	Err    error  // why that could not be told
}

// Match tests an event whose tag the rule listens to. It returns at least one Match.
func (r *Rule) Match(e *Event) []Match {
	switch {
	case e.Reserved:
		return []Match{{Reason: fmt.Sprintf("the tag is reserved, and the event came from %s", e.Source)}}
	case r.ignores != nil && r.ignores(e.Event):
		return []Match{{Reason: "reactor files skip the events of Natron's own runner and wheel calls"}}
	case r.forEach == nil:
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
	return view{Scope: &Scope{Rule: r, Triggers: []Trigger{{e, item}}, Now: e.Time}}
}

func (r *Rule) matchItem(e *Event, item int) Match {
	m := Match{Item: item, Key: e.Minion}
	if r.condition != nil {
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
		key, err := r.key.Fill(r.view(e, item), nil)
		if err != nil {
			return Match{Item: item, Err: fmt.Errorf("key: %w", err)}
		}
		m.Key = expression.AsText(key)
	}
	if len(m.Key) > maxKeySize {
		return Match{Item: item, Err: fmt.Errorf("key: longer than the limit of %d bytes", maxKeySize)}
	}
	return m
}

// items evaluates for_each. Each of the event's runs asks again, so the event remembers.
func (r *Rule) items(e *Event) ([]any, error) {
	e.mu.Lock()
	items, known := e.items[r]
	e.mu.Unlock()
	if known || r.forEach == nil {
		return items, nil
	}
	bare := &Rule{vars: r.vars} // in which events have no item yet
	v, err := r.forEach.Eval(bare.view(e, 0))
	if err != nil {
		return nil, err
	}
	items, ok := v.([]any)
	if !ok && v != nil {
		return nil, fmt.Errorf("%s is %s, not a list", r.forEach.Source, expression.Describe(v))
	}
	if len(items) > maxItems {
		return nil, fmt.Errorf("%s has %d items, past the limit of %d", r.forEach.Source, len(items), maxItems)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.items == nil {
		e.items = map[*Rule][]any{}
	}
	e.items[r] = items
	return items, nil
}
