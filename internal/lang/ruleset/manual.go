package ruleset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/value"
)

// ManualPrefix and a rule's name make the tag of the event that starts it by hand.
const ManualPrefix = event.OwnPrefix + "/manual/"

// A Request asks for one rule to be run by hand.
type Request struct {
	Rule string
	// Inputs may be of their types, or text as a person types it.
	Inputs map[string]any
	Minion string
	By     string
	// Now has the run go whether or not the rule's window is open.
	Now bool
}

// ErrNoRule reports a name that no rule has.
var ErrNoRule = errors.New("no such rule")

// EventFor checks a request, and returns the event that carries it out.
func (s *Set) EventFor(req Request) (event.Event, error) {
	rule := s.Named(req.Rule)
	switch {
	case rule == nil && s.flows[req.Rule] != nil:
		return event.Event{}, fmt.Errorf("%w: %s is a flow, which only a rule can call", ErrNoRule, req.Rule)
	case rule == nil:
		return event.Event{}, fmt.Errorf("%w %q: %s", ErrNoRule, req.Rule, suggest.Instead(req.Rule, names(s.byName)))
	case rule.Disabled:
		return event.Event{}, fmt.Errorf("rule %s has enabled: false", rule.Name)
	case rule.IsScript():
		return event.Event{}, fmt.Errorf("%s is a reactor file, which needs its event: use natron send", rule.Name)
	}
	data, err := rule.dataFor(req)
	if err != nil {
		return event.Event{}, err
	}
	text, err := value.Encode(data)
	if err != nil {
		return event.Event{}, err
	}
	ev, err := event.New(event.SourceManual, ManualPrefix+rule.Name, text)
	ev.Minion, _ = data["id"].(string)
	return ev, err
}

func (r *Rule) dataFor(req Request) (map[string]any, error) {
	inputs, err := r.Inputs.bindTyped(req.Inputs)
	if err != nil {
		return nil, err
	}
	data := map[string]any{"inputs": inputs, "by": req.By}
	if req.Now {
		data["now"] = true
	}
	switch {
	case req.Minion == "":
		return data, nil
	case !r.UsesMinion:
		return nil, fmt.Errorf("rule %s never uses minion, so naming one would not narrow what it does", r.Name)
	}
	minion := Input{Name: "minion", Type: InputMinion}
	typed, err := Inputs{&minion}.bindTyped(map[string]any{minion.Name: req.Minion})
	data["id"] = typed[minion.Name]
	return data, err
}

// IsManual reports whether the event starts a rule by hand.
func (e *Event) IsManual() bool { return e.Source == event.SourceManual }

// IgnoresWindow reports whether the event starts a rule whatever its window.
func (e *Event) IgnoresWindow() bool { return e.IsManual() && e.Fields()["now"] == true }

// inputsFor returns the wanted inputs of a run, or all if that is nil. One that an
// event started has the defaults.
func (r *Rule) inputsFor(e *Event, wanted []string) (map[string]any, error) {
	if len(r.Inputs) == 0 {
		return nil, nil
	}
	var given map[string]any
	if e.IsManual() {
		given, _ = e.Fields()["inputs"].(map[string]any)
	}
	isUnwanted := func(in *Input) bool { return wanted != nil && !slices.Contains(wanted, in.Name) }
	return slices.DeleteFunc(slices.Clone(r.Inputs), isUnwanted).bind(given)
}
