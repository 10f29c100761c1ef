package ruleset

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// ErrUnresolved reports that something depends on a result that is not known,
// because its step was not carried out.
var ErrUnresolved = expression.ErrUnresolved

// A Trigger is an event that a run reacts to and, under for_each, the index of its item.
type Trigger struct {
	Event *Event
	Item  int
}

// A Scope is what the expressions of one step can see.
type Scope struct {
	Rule     *Rule
	Triggers []Trigger // oldest first
	// Earlier, if set, reads the triggers before those. It is called only if events is used.
	Earlier func() ([]Trigger, error)
	Run     sinks.Run
	// Done lists the ids of earlier steps, and Result gives the result of one, or ErrUnresolved.
	Done   []string
	Result func(id string) (any, error)
	// Given has the items, waves and flow's inputs by name, as JSON. What a rehearsal
	// cannot know is nil or, for one input, null.
	Given map[string]json.RawMessage
	// FailedStep and Failure are set for the steps of on_failure.
	FailedStep, Failure string
	// Now is what now() gives. It should stay the same for a whole attempt.
	Now time.Time
	// Copies are the masked values that are known to stand under harmless names.
	// With Traces, filling a step in adds those that it copies.
	Copies mask.Copies
	Traces bool
}

// view is a Scope as one expression sees it.
type view struct {
	*Scope
	masked bool
	result any // for expect
	next   any // for the if of a wait step
}

func (v view) Now() time.Time { return v.Scope.Now }

func (v view) Lookup(name string, members []string) (any, error) {
	if v.isWithheld(name, members) {
		return nil, ErrUnresolved
	}
	return v.lookup(name, members)
}

func (v view) lookup(name string, members []string) (any, error) {
	if text, isGiven := v.Given[name]; isGiven {
		return v.given(name, text, members)
	}
	last := v.Triggers[len(v.Triggers)-1]
	switch name {
	case "inputs":
		inputs, err := v.Rule.inputsFor(last.Event, members)
		return v.hide(inputs), err
	case "result":
		return v.hide(v.result), nil
	case "next":
		return v.hide(v.next), nil
	case "grains":
		return v.grains()
	case "vars":
		return v.vars(), nil
	case "run":
		return map[string]any{
			"id":   v.Run.ID,
			"rule": v.Run.Rule,
			"key":  v.key(),
			"url":  v.Run.URL,
			"top":  v.Run.Top,
		}, nil
	case "failure":
		return map[string]any{"step": v.FailedStep, "error": v.Failure}, nil
	case "item":
		return v.item(last)
	case "steps":
		return v.steps(members)
	case "events":
		return v.events()
	case "job":
		return v.hideOf(last.Event, last.Event.job()), nil
	case "data":
		return v.someFields(last.Event, members), nil
	case "payload":
		if members != nil {
			members = slices.Concat(members, wrapperKeys)
		}
		return last.Event.payload(v.someFields(last.Event, members)), nil
	}
	return v.envelopeOf(last.Event).lookup(name, v.fields), nil
}

func (v view) given(name string, text json.RawMessage, members []string) (any, error) {
	if text == nil {
		return nil, ErrUnresolved
	}
	if name != "inputs" {
		decoded, err := value.Decode(text)
		return v.hide(decoded), err
	}
	inputs := map[string]any{}
	for key, member := range value.Members(text) {
		if members != nil && !slices.Contains(members, string(key)) {
			continue // a long list costs nothing to the steps that do not use it
		}
		input, err := value.Decode(member)
		if err != nil || input == nil {
			return nil, cmp.Or(err, ErrUnresolved)
		}
		inputs[string(key)] = input
	}
	return v.hide(inputs), nil
}

// someFields is fields for an expression that needs only some keys, or all if that is nil.
func (v view) someFields(e *Event, keys []string) map[string]any {
	if keys == nil || !e.isLarge() {
		return v.fields(e)
	}
	if v.masked {
		keys = slices.Concat(keys, mask.ContextKeys())
	}
	fields, _ := v.hideOf(e, e.pick(keys)).(map[string]any)
	return fields
}

func (v view) fields(e *Event) map[string]any {
	if v.masked {
		return e.maskedFields()
	}
	return e.Fields()
}

func (v view) hide(data any) any {
	if v.masked {
		return v.Copies.Mask(data)
	}
	return data
}

// hideOf is hide for a part of an event.
func (v view) hideOf(e *Event, part any) any {
	if v.masked {
		return e.Copies().Mask(part)
	}
	return part
}

// envelopeOf returns e with the tag that the view may see.
func (v view) envelopeOf(e *Event) *Event {
	if !v.masked || len(event.CopiesOf(e.Event)) == 0 {
		return e
	}
	shown := e.Event
	shown.Tag = event.ShownTag(shown)
	return e.WithEnvelope(shown)
}

func (v view) vars() any {
	if v.masked {
		return v.Rule.vars.masked()
	}
	return v.Rule.vars.plain
}

func (v view) key() string {
	if v.masked {
		return v.Copies.Text(v.Run.Key)
	}
	return v.Run.Key
}

func (v view) item(t Trigger) (any, error) {
	items, err := v.Rule.items(t.Event)
	if err != nil {
		return nil, err
	}
	if t.Item >= len(items) {
		return nil, nil
	}
	if v.masked {
		items = v.Rule.maskedItems(t.Event, items)
	}
	return items[t.Item], nil
}

func (v view) steps(ids []string) (any, error) {
	if ids == nil {
		ids = v.Done
	}
	results := map[string]any{}
	for _, id := range ids {
		result, err := v.Result(id)
		if err != nil {
			return nil, err
		}
		results[id] = v.hide(result)
	}
	return results, nil
}

func (v view) events() (any, error) {
	triggers := v.Triggers
	if v.Earlier != nil {
		earlier, err := v.Earlier()
		if err != nil {
			return nil, err
		}
		triggers = slices.Concat(earlier, triggers)
	}
	group := make([]any, len(triggers))
	for i, t := range triggers {
		names := v.envelopeOf(t.Event).names(v.fields)
		names["job"] = v.hideOf(t.Event, names["job"])
		if v.Rule.forEach != nil {
			item, err := v.item(t)
			if err != nil {
				return nil, err
			}
			names["item"] = item
		}
		group[i] = names
	}
	return group, nil
}
