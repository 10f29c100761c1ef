package engine

import (
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// Ingest takes in the next stored event. Timers that were due before it fire
// first, so the outcome does not depend on how late the event is read.
func (e *Engine) Ingest(ev *ruleset.Event) {
	e.Advance(e.arrivalTime(ev.Event))
	e.cursor = ev.Seq
	if ev.Source == event.SourceNatron {
		e.strikeOff(ev.ID)
	}
	e.auditEvent(ev.Event)
	if ev.Cause == nil {
		ev.Cause = e.jobs.causeOf(ev.Event, e.corrections.TimeOf(ev.Event))
	}
	e.wakeWaiters(ev)
	e.match(ev)
}

// match puts each match of the event up for admission.
func (e *Engine) match(ev *ruleset.Event) {
	var n uint32
	for _, rule := range e.cfg.Rules.For(ev.Event) {
		for _, match := range rule.Match(ev) {
			if match.Reason != "" {
				continue
			}
			n++
			e.Supply(ev.Event)
			var extra *pendingExtra
			if rule.HasWindow() && ev.IgnoresWindow() {
				extra = &pendingExtra{ignoresWindow: true}
			}
			e.admit(&candidate{
				pending: pending{
					seq:     ev.Seq,
					n:       n,
					item:    uint32(match.Item),
					version: e.version(rule),
					key:     string(match.Key),
					cause:   ev.Cause,
					extra:   extra,
				},
				event:      ev.Event,
				distinct:   match.Distinct,
				matchError: match.Err,
			})
		}
	}
}

// Advance fires the timers due by t. Every event stored before t must have been taken in.
func (e *Engine) Advance(t time.Time) {
	for {
		due, isSet := e.timers.next()
		if !isSet || due.After(t) {
			break
		}
		e.clock = duration.Later(e.clock, due)
		e.timers.pop().fire()
	}
	e.clock = duration.Later(e.clock, t)
}

// NextTimer returns when Advance next has something to do.
func (e *Engine) NextTimer() (time.Time, bool) { return e.timers.next() }
