package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

// A Start asks for a rule to be run by hand.
type Start struct {
	// Inputs may be of their types, or text as a person types it.
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
	Minion string                     `json:"minion,omitempty"`
	// Now has the run go whether or not the rule's window is open.
	Now bool `json:"now,omitempty"`
	// Key, if set, makes it safe to send the same request again within three days.
	Key string `json:"key,omitempty"`
}

// SetText gives an input as a person has typed it.
func (s *Start) SetText(name, text string) {
	if s.Inputs == nil {
		s.Inputs = map[string]json.RawMessage{}
	}
	s.Inputs[name], _ = json.Marshal(text) // a string always encodes
}

// SetPairs gives inputs that a person has typed as NAME=VALUE.
func (s *Start) SetPairs(pairs []string) error {
	for _, pair := range pairs {
		name, text, isPair := strings.Cut(pair, "=")
		switch {
		case !isPair || name == "":
			return fmt.Errorf("write an input as NAME=VALUE, not as %q", pair)
		case s.Inputs[name] != nil:
			return fmt.Errorf("the input %s is given twice", name)
		}
		s.SetText(name, text)
	}
	return nil
}

// Started is what a Start has led to.
type Started struct {
	Event string `json:"event"` // its id
	// Runs has one run, or under for_each one for each item. It is nil if they could not be read.
	Runs []reactor.Run `json:"runs,omitzero"`
}

// startedTimeout bounds the wait for the engine to get to the event.
const startedTimeout = 10 * time.Second

// StartRule runs a rule by hand. Without an error the request is stored, and will be carried out.
func (c *Caller) StartRule(ctx context.Context, rule string, start Start) (Started, error) {
	if err := c.requireStart(rule, start); err != nil {
		return Started{}, err
	}
	e, err := c.eventFor(rule, start)
	if err != nil {
		return Started{}, err
	}
	if start.Key != "" {
		request, _ := json.Marshal(start) // its inputs have just been decoded
		e.ID = event.DeriveID(string(event.SourceManual), rule, string(request))
	}
	if err := c.service.Bus.PublishOnce(ctx, event.SentBy(e, c.actor())); err != nil {
		return Started{}, err
	}
	return Started{Event: e.ID, Runs: c.runsOf(ctx, e.ID)}, nil
}

// runsOf returns the runs of an event in order, or nil if it cannot read them.
func (c *Caller) runsOf(ctx context.Context, eventID string) []reactor.Run {
	ctx, cancel := context.WithTimeout(ctx, startedTimeout)
	defer cancel()
	runs := []reactor.Run{}
	for run, err := range c.Runs(ctx, reactor.Query{Event: eventID}) {
		if err != nil {
			return nil
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, byNumber)
	return runs
}

// byNumber orders the runs of one event, whose ids differ only in their last number.
func byNumber(a, b reactor.Run) int {
	return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
}

// PlanRule says what StartRule would lead to, and starts nothing.
func (c *Caller) PlanRule(ctx context.Context, rule string, start Start) (plan.Plan, error) {
	if err := c.requireStart(rule, start); err != nil {
		return plan.Plan{}, err
	}
	e, err := c.eventFor(rule, start)
	if err != nil {
		return plan.Plan{}, err
	}
	return c.planStart(ctx, e), nil
}

func (c *Caller) eventFor(rule string, start Start) (event.Event, error) {
	request := ruleset.Request{
		Rule:   rule,
		Inputs: map[string]any{},
		Minion: start.Minion,
		By:     c.Name(),
		Now:    start.Now,
	}
	for name, text := range start.Inputs {
		input, err := value.Decode(text)
		if err != nil {
			return event.Event{}, Mark(Invalid, fmt.Errorf("input %s: %w", name, err))
		}
		request.Inputs[name] = input
	}
	e, err := c.ruleSet().EventFor(request)
	switch {
	case errors.Is(err, ruleset.ErrNoRule):
		return e, Mark(NotFound, err)
	case err != nil:
		return e, Mark(Invalid, err)
	}
	return e, nil
}
