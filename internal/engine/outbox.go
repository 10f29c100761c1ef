package engine

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
)

// The outbox holds the events that the engine makes. Each is committed with
// what led to it, and struck off in the commit that takes it in again from the
// bus, so a crash neither loses nor doubles it.
type outbox struct {
	events map[string]outgoing
	count  int
	// stored has the ids of events that are on the bus ahead of being made. A
	// backup holds such events, since it reads the bus after the journal.
	stored map[string]bool
}

func (o *outbox) noteStored(event bus.Event) {
	if event.Source != bus.SourceNatron {
		return
	}
	if o.stored == nil {
		o.stored = map[string]bool{}
	}
	o.stored[event.ID] = true
}

type outgoing struct {
	bus.Event
	order int
}

func (o *outbox) add(event bus.Event) {
	if o.events == nil {
		o.events = map[string]outgoing{}
	}
	o.count++
	o.events[event.ID] = outgoing{event, o.count}
}

func (o *outbox) remove(id string) bool {
	_, found := o.events[id]
	delete(o.events, id)
	return found
}

// Outbox returns the events that have been made and not yet taken in, in order.
func (e *Engine) Outbox() []bus.Event {
	var events []bus.Event
	for _, out := range slices.SortedFunc(maps.Values(e.outbox.events), func(a, b outgoing) int { return a.order - b.order }) {
		events = append(events, out.Event)
	}
	return events
}

func (e *Engine) send(event bus.Event) {
	if e.outbox.stored[event.ID] {
		return
	}
	e.outbox.add(event)
	e.effects.Events = append(e.effects.Events, event)
}

// announce sends one of Natron's own events about a run.
func (e *Engine) announce(run *open, tag string, cause *bus.Cause, data map[string]any) {
	data["run"], data["rule"], data["key"], data["minion"] = run.ID.String(), run.Rule, run.Key, run.Minion
	text, _ := value.Encode(data) // strings and numbers always encode
	e.send(bus.Event{ID: run.key(tag, 0), Tag: tag, Data: text, Source: bus.SourceNatron, Cause: cause, Minion: run.Minion})
}

// key names one deed of a run. It does not depend on places in the bus, so it is
// the same in a rehearsal and different after the bus has been wiped.
func (r *Run) key(deed string, attempt int) string {
	first := r.Events[0]
	return bus.DeriveID(first.ID, r.Rule, deed, strconv.Itoa(first.Item), strconv.Itoa(attempt), strconv.Itoa(r.Revision), strconv.Itoa(int(r.ID.Part)))
}

// A Schedule is when a scheduled rule is next due. It is stored; a zero Due deletes it.
type Schedule struct {
	Rule string    `json:"rule"`
	Hash string    `json:"hash"`
	Due  time.Time `json:"due,omitzero"`
}

type schedule struct {
	Schedule
	timer timer
}

// reschedule brings the schedules in line with the rules.
func (e *Engine) reschedule() {
	now, wanted := e.cfg.Now(), map[string]bool{}
	for _, rule := range e.cfg.Rules.Rules() {
		next := rule.Next(now)
		if next.IsZero() {
			continue
		}
		wanted[rule.Name] = true
		s := e.schedules[rule.Name]
		if s == nil {
			s = &schedule{Schedule: Schedule{Rule: rule.Name}}
			e.schedules[rule.Name] = s
		}
		// A time that passed during an outage still fires, even if the rule was edited.
		if !s.Due.IsZero() && (s.Hash == rule.Hash || !s.Due.After(now)) {
			next = s.Due
		}
		e.setSchedule(s, rule, next)
	}
	for name, s := range e.schedules {
		if !wanted[name] {
			e.timers.stop(&s.timer)
			delete(e.schedules, name)
			e.changes.schedules = append(e.changes.schedules, Schedule{Rule: name})
		}
	}
}

func (e *Engine) setSchedule(s *schedule, rule *ruleset.Rule, due time.Time) {
	s.Hash, s.Due = rule.Hash, due
	e.changes.schedules = append(e.changes.schedules, s.Schedule)
	e.timers.set(&s.timer, due, func() {
		at := due.Format(time.RFC3339)
		data, _ := value.Encode(map[string]any{"rule": rule.Name, "due": at}) // strings always encode
		e.send(bus.Event{ID: bus.DeriveID("schedule", rule.Name, at), Tag: ruleset.SchedulePrefix + rule.Name, Data: data, Source: bus.SourceNatron})
		// Going by the wall clock passes over the other times that an outage covered.
		e.setSchedule(s, rule, rule.Next(later(due, e.cfg.Now())))
	})
}
