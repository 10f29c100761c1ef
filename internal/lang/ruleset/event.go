package ruleset

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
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
	decode, hide sync.Once
	data, masked map[string]any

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
	e.decode.Do(func() {
		v, _ := value.Decode(e.Data) // the bus holds only JSON objects
		e.data, _ = v.(map[string]any)
	})
	return e.data
}

func (e *Event) maskedFields() map[string]any {
	e.hide.Do(func() { e.masked, _ = mask.Value(e.Fields()).(map[string]any) })
	return e.masked
}

// Names returns all that expressions know of the event. It is the result of a wait step.
func (e *Event) Names() map[string]any { return e.names((*Event).Fields) }

func (e *Event) names(fields func(*Event) map[string]any) map[string]any {
	all := map[string]any{}
	for _, name := range []string{"tag", "parts", "data", "event", "payload", "minion", "job"} {
		all[name] = e.lookup(name, fields)
	}
	envelope, _ := all["event"].(map[string]any)
	maps.Copy(all, envelope)
	return all
}

func (e *Event) lookup(name string, fields func(*Event) map[string]any) any {
	switch name {
	case "tag":
		return e.Tag
	case "minion":
		return e.Minion
	case "parts":
		var parts []any
		for part := range strings.SplitSeq(e.Tag, "/") {
			parts = append(parts, part)
		}
		return parts
	case "data":
		return fields(e)
	case "payload":
		return e.payload(fields(e))
	case "job":
		if glob.Match("salt/job/*/ret/*", e.Tag) || glob.Match("salt/run/*/ret", e.Tag) {
			return verdict.FromReturn(fields(e)).Value()
		}
	case "event":
		var cause any
		if c := e.Cause; c != nil {
			cause = map[string]any{"run": c.Run, "rule": c.Rule, "depth": c.Depth}
		}
		return map[string]any{
			"id": e.ID, "tag": e.Tag, "data": fields(e), "time": e.Time.Format(time.RFC3339Nano),
			"source": string(e.Source), "cause": cause,
		}
	}
	return nil
}

// payload unwraps what the sender sent. An event from the API has no real
// sender, so its shape tells what it stands for.
func (e *Event) payload(data map[string]any) any {
	post, hasPost := data["post"]
	sent, hasData := data["data"]
	fields, sentMap := sent.(map[string]any)
	byHand := e.Source == event.SourceAPI
	switch {
	case e.Source == event.SourceWebhook,
		hasPost && strings.HasPrefix(e.Tag, "salt/netapi/hook"),
		hasPost && byHand && (strings.HasPrefix(e.Tag, "webhook/") || data["headers"] != nil):
		return post
	case !hasData || data["cmd"] != "_minion_event" && (!byHand || !sentMap || e.Minion == ""):
		return data
	case !sentMap:
		return sent
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(key string, _ any) bool { return strings.HasPrefix(key, "__pub_") })
	return fields
}
