package engine

import (
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
)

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
	now := e.cfg.Now()
	wanted := map[string]bool{}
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
		isOverdue := !s.Due.After(now)
		stillHolds := s.Hash == rule.Hash || isOverdue
		if stillHolds && !s.Due.IsZero() {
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
	s.Hash = rule.Hash
	s.Due = due
	e.changes.schedules = append(e.changes.schedules, s.Schedule)
	e.timers.set(&s.timer, due, func() {
		e.send(scheduleEvent(rule.Name, due))
		// Going by the wall clock passes over the other times that an outage covered.
		e.setSchedule(s, rule, rule.Next(duration.Later(due, e.cfg.Now())))
	})
}

func scheduleEvent(rule string, due time.Time) event.Event {
	at := due.Format(time.RFC3339)
	data, _ := value.Encode(map[string]any{"rule": rule, "due": at}) // strings always encode
	return event.Event{
		ID:     event.DeriveID("schedule", rule, at),
		Tag:    ruleset.SchedulePrefix + rule,
		Data:   data,
		Source: event.SourceNatron,
	}
}
