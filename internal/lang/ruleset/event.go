package ruleset

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// An Event is an event as rules see it. Its data is decoded at most once,
// however many rules and steps look at it.
type Event struct {
	event.Event
	*decoded
}

// decoded is what has been worked out from an event's data.
type decoded struct {
	decodeOnce sync.Once
	data       map[string]any

	maskOnce sync.Once
	masked   map[string]any

	mu    sync.Mutex
	items map[*Rule][]any // what for_each gave
}

// NewEvent wraps e.
func NewEvent(e event.Event) *Event { return &Event{Event: e, decoded: new(decoded)} }

// WithEnvelope returns an event that shares what e has decoded. Its Data must be that of e.
func (e *Event) WithEnvelope(envelope event.Event) *Event {
	return &Event{Event: envelope, decoded: e.decoded}
}

// Fields returns the event's data, which must not be changed.
func (e *Event) Fields() map[string]any {
	e.decodeOnce.Do(func() {
		v, _ := value.Decode(e.Data) // the bus holds only JSON objects
		e.data, _ = v.(map[string]any)
	})
	return e.data
}

func (e *Event) maskedFields() map[string]any {
	e.maskOnce.Do(func() {
		e.masked, _ = mask.Value(e.Fields()).(map[string]any)
	})
	return e.masked
}

func (d *decoded) cachedItems(r *Rule) (items []any, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	items, known = d.items[r]
	return items, known
}

func (d *decoded) cacheItems(r *Rule, items []any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.items == nil {
		d.items = map[*Rule][]any{}
	}
	d.items[r] = items
}

// A fieldsFunc gives the data of an event, as it is or masked.
type fieldsFunc func(*Event) map[string]any

// Names returns all that expressions know of the event. It is the result of a wait step.
func (e *Event) Names() map[string]any { return e.names((*Event).Fields) }

func (e *Event) names(fields fieldsFunc) map[string]any {
	all := map[string]any{}
	for _, name := range []string{"tag", "parts", "data", "event", "payload", "minion", "job"} {
		all[name] = e.lookup(name, fields)
	}
	envelope, _ := all["event"].(map[string]any)
	maps.Copy(all, envelope)
	return all
}

func (e *Event) lookup(name string, fields fieldsFunc) any {
	switch name {
	case "tag":
		return e.Tag
	case "minion":
		return e.Minion
	case "parts":
		return e.parts()
	case "data":
		return fields(e)
	case "payload":
		return e.payload(fields(e))
	case "event":
		return e.envelope(fields(e))
	case "job":
		if verdict.IsReturnTag(e.Tag) {
			return verdict.FromReturn(fields(e)).Value()
		}
	}
	return nil
}

func (e *Event) parts() []any {
	var parts []any
	for part := range strings.SplitSeq(e.Tag, "/") {
		parts = append(parts, part)
	}
	return parts
}

func (e *Event) envelope(data map[string]any) map[string]any {
	var cause any
	if e.Cause != nil {
		cause = map[string]any{
			"run":   e.Cause.Run,
			"rule":  e.Cause.Rule,
			"depth": e.Cause.Depth,
		}
	}
	return map[string]any{
		"id":     e.ID,
		"tag":    e.Tag,
		"data":   data,
		"time":   e.Time.Format(time.RFC3339Nano),
		"source": string(e.Source),
		"cause":  cause,
	}
}
