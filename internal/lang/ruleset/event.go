package ruleset

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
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

	judgeOnce sync.Once
	judged    event.Judged

	indexOnce sync.Once
	index     map[string]func() any // decodes one member of the data, once

	mu    sync.Mutex
	items map[itemsKey][]any // what for_each gave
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

// minLarge is the size from which an event's data is decoded only as far as it is needed.
const minLarge = 16 << 10

func (e *Event) isLarge() bool { return len(e.Data) >= minLarge }

// pick returns a mapping with at least those of keys that the data has. It must not be changed.
func (e *Event) pick(keys []string) map[string]any {
	if !e.isLarge() {
		return e.Fields()
	}
	e.indexOnce.Do(func() {
		e.index = map[string]func() any{}
		for key, text := range value.Members(e.Data) {
			e.index[string(key)] = sync.OnceValue(func() any { return value.Part(text) })
		}
	})
	picked := map[string]any{}
	for _, key := range keys {
		if decode := e.index[key]; decode != nil {
			picked[key] = decode()
		}
	}
	return picked
}

type itemsKey struct {
	rule     *Rule
	isMasked bool
}

func (d *decoded) cachedItems(key itemsKey) (items []any, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	items, known = d.items[key]
	return items, known
}

func (d *decoded) cacheItems(key itemsKey, items []any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.items == nil {
		d.items = map[itemsKey][]any{}
	}
	d.items[key] = items
}

// A fieldsFunc gives the data of an event, as it is or masked.
type fieldsFunc func(*Event) map[string]any

// Names returns all that expressions know of the event. It is the result of a wait
// step, and may hold a value.Lazy.
func (e *Event) Names() map[string]any { return e.names((*Event).Fields) }

func (e *Event) names(fields fieldsFunc) map[string]any {
	all := map[string]any{}
	for _, name := range []string{"tag", "parts", "event", "minion", "job"} {
		all[name] = e.lookup(name, fields)
	}
	all["payload"] = e.lazyIfLarge(func() any { return e.payload(fields(e)) })
	envelope, _ := all["event"].(map[string]any)
	maps.Copy(all, envelope)
	return all
}

func (e *Event) lazyIfLarge(get func() any) any {
	if !e.isLarge() {
		return get()
	}
	return value.NewLazy(func() (any, int, error) { return get(), 0, nil })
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
		return e.envelope(e.lazyIfLarge(func() any { return fields(e) }))
	case "job":
		return e.job()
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

func (e *Event) envelope(data any) map[string]any {
	var cause any
	if e.Cause != nil {
		cause = map[string]any{
			"run":   e.Cause.Run,
			"rule":  e.Cause.Rule,
			"depth": e.Cause.Depth,
		}
	}
	envelope := map[string]any{
		"id":     e.ID,
		"tag":    e.Tag,
		"data":   data,
		"time":   e.Time.Format(time.RFC3339Nano),
		"source": string(e.Source),
		"cause":  cause,
	}
	if e.Master != "" {
		envelope["master"] = e.Master
	}
	return envelope
}
