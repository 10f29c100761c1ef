package rules

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// ErrUnresolved reports that something depends on a result that is not known,
// because its step was not carried out.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
var ErrUnresolved = ruleset.ErrUnresolved

// An Event is an event as rules see it.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
type Event struct {
	event.Event

	once  sync.Once
	inner *ruleset.Event
}

// NewEvent wraps e.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
func NewEvent(e event.Event) *Event { return &Event{Event: e} }

// internal shares one decoding of the data, and takes the other fields as they are now.
func (e *Event) internal() *ruleset.Event {
	e.once.Do(func() { e.inner = ruleset.NewEvent(e.Event) })
	return e.inner.WithEnvelope(e.Event)
}

// Fields returns the event's data, which must not be changed.
func (e *Event) Fields() map[string]any { return e.internal().Fields() }

// Names returns all that expressions know of the event.
func (e *Event) Names() map[string]any {
	loaded, _ := value.LoadAll(e.internal().Names()) // the event is at hand, so nothing is read
	names, _ := loaded.(map[string]any)
	return names
}

// A Match is a rule's answer to an event or, under for_each, to one item.
// It calls for a run unless it has a Reason or an Err.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
type Match struct {
	Item   int
	Key    string
	Reason string // why the rule does not apply
	Err    error  // why that could not be told
}

// Match tests an event whose tag the rule listens to. It returns at least one Match.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (r *Rule) Match(e *Event) []Match {
	var matches []Match
	for _, match := range r.internal().Match(e.internal()) {
		matches = append(matches, Match{Item: match.Item, Key: match.Key.Plain(), Reason: match.Reason, Err: match.Err})
	}
	return matches
}

// Save returns the rule as JSON that Set.Restore reads. It holds no secret.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (r *Rule) Save() json.RawMessage { return r.internal().Save() }

// Restore loads a saved rule, with the sinks and secrets of s.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Set) Restore(text json.RawMessage) (*Rule, error) {
	restored, err := ruleset.Of(s).Restore(text)
	if restored == nil {
		return nil, err
	}
	return newRule(restored), err
}

// A Trigger is an event that a run reacts to and, under for_each, the index of its item.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
type Trigger struct {
	Event *Event
	Item  int
}

// A Scope is what the expressions of one step can see.
//
// Deprecated: Only the reactor needs this. It is kept for programs that already use it.
type Scope struct {
	Rule     *Rule
	Triggers []Trigger // oldest first
	Run      sinks.Run
	// Done lists the ids of earlier steps, and Result gives the result of one, or ErrUnresolved.
	Done   []string
	Result func(id string) (any, error)
	// FailedStep and Failure are set for the steps of on_failure.
	FailedStep, Failure string
	// Now is what now() gives. It should stay the same for a whole attempt.
	Now time.Time
}

func (s *Scope) internal() *ruleset.Scope {
	if s == nil {
		return nil
	}
	scope := &ruleset.Scope{
		Run:        s.Run,
		Done:       s.Done,
		Result:     s.Result,
		FailedStep: s.FailedStep,
		Failure:    s.Failure,
		Now:        s.Now,
	}
	if s.Rule != nil {
		scope.Rule = s.Rule.internal()
	}
	for _, trigger := range s.Triggers {
		scope.Triggers = append(scope.Triggers, ruleset.Trigger{Event: trigger.Event.internal(), Item: trigger.Item})
	}
	return scope
}

// Applies evaluates the step's if.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Step) Applies(scope *Scope) (bool, error) { return s.internal().Applies(scope.internal()) }

// Fill returns the step's keys, filled in and escaped. With ErrUnresolved it
// returns them too, with what is unresolved left as it was written.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Step) Fill(scope *Scope) (sinks.Args, error) { return s.internal().Fill(scope.internal()) }

// Expect tests a result against the step's expect.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Step) Expect(scope *Scope, result func() (any, error)) error {
	return s.internal().Expect(scope.internal(), result)
}

// Accepts tests an event against the if of a wait step.
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Step) Accepts(scope *Scope, next *Event) (bool, error) {
	return s.internal().Accepts(scope.internal(), next.internal())
}

// AwaitedMinion returns the only minion whose events a wait step can accept, or "".
//
// Deprecated: The reactor does this itself. It is kept for programs that already use it.
func (s *Step) AwaitedMinion(scope *Scope) string {
	return s.internal().AwaitedMinion(scope.internal())
}
