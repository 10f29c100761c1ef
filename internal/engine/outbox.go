package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

// The outbox holds the events that the engine makes. Each is committed with
// what led to it, and struck off in the commit that takes it in again from the
// bus, so a crash neither loses nor doubles it.
type outbox struct {
	events map[string]outgoing
	count  int
	// storedAhead has the ids of events that are on the bus before they are made:
	//
	//  1. A backup reads the journal, in which a run has yet to emit its event.
	//  2. The run emits it. The backup reads the bus, which now has it.
	//  3. After a restore, the event is taken in, and then the run makes it again.
	storedAhead map[string]bool
}

type outgoing struct {
	event event.Event
	order int
}

func (o *outbox) add(ev event.Event) {
	if o.events == nil {
		o.events = map[string]outgoing{}
	}
	o.count++
	o.events[ev.ID] = outgoing{event: ev, order: o.count}
}

func (o *outbox) noteStored(id string) {
	if o.storedAhead == nil {
		o.storedAhead = map[string]bool{}
	}
	o.storedAhead[id] = true
}

// strikeOff notes that the bus has one of the engine's own events.
func (e *Engine) strikeOff(id string) {
	if _, isOutgoing := e.outbox.events[id]; !isOutgoing {
		e.outbox.noteStored(id)
		return
	}
	delete(e.outbox.events, id)
	e.changes.sent = append(e.changes.sent, id)
}

// Outbox returns the events that have been made and not yet taken in, in order.
func (e *Engine) Outbox() []event.Event {
	byOrder := func(a, b outgoing) int { return cmp.Compare(a.order, b.order) }
	var events []event.Event
	for _, out := range slices.SortedFunc(maps.Values(e.outbox.events), byOrder) {
		events = append(events, out.event)
	}
	return events
}

func (e *Engine) send(ev event.Event) {
	if e.outbox.storedAhead[ev.ID] {
		return
	}
	e.outbox.add(ev)
	e.effects.Events = append(e.effects.Events, ev)
}

// announce sends one of Natron's own events about a run.
func (e *Engine) announce(run *openRun, tag string, cause *event.Cause, data map[string]any) {
	data["run"] = run.ID.String()
	data["rule"] = run.Rule
	data["key"] = run.ShownKey()
	data["minion"] = run.Minion
	text, _ := value.Encode(data) // strings and numbers always encode
	e.sendFrom(run, event.Event{
		ID:     run.IdempotencyKey(tag, 0),
		Tag:    tag,
		Data:   text,
		Source: event.SourceNatron,
		Cause:  cause,
		Minion: run.Minion,
	})
}

func runTag(rule, news string) string  { return event.OwnPrefix + "/run/" + rule + "/" + news }
func ruleTag(rule, news string) string { return event.OwnPrefix + "/rule/" + rule + "/" + news }
