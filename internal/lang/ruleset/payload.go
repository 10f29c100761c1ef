package ruleset

import (
	"maps"
	"strings"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
)

// wrapperKeys are the keys of an event's data that payload goes by.
var wrapperKeys = []string{"post", "headers", "data", "cmd"}

// payload unwraps what the sender sent. An event from the API has no real
// sender, so its shape tells what it stands for.
func (e *Event) payload(data map[string]any) any {
	switch {
	case e.fromWebhook(data):
		return data["post"]
	case e.fromMinion(data):
		return withoutPublishKeys(data["data"])
	}
	return data
}

// fromWebhook reports whether data wraps the body of a request, to Natron or to salt-api.
func (e *Event) fromWebhook(data map[string]any) bool {
	if e.Source == event.SourceWebhook {
		return true
	}
	if _, hasPost := data["post"]; !hasPost {
		return false
	}
	if strings.HasPrefix(e.Tag, "salt/netapi/hook") {
		return true
	}
	looksDelivered := strings.HasPrefix(e.Tag, event.WebhookPrefix+"/") || data["headers"] != nil
	return e.Source == event.SourceAPI && looksDelivered
}

// fromMinion reports whether data wraps what a minion gave to event.send.
func (e *Event) fromMinion(data map[string]any) bool {
	sent, hasData := data["data"]
	if !hasData {
		return false
	}
	if verdict.SentByMinion(data["cmd"]) {
		return true
	}
	_, isMapping := sent.(map[string]any)
	return e.Source == event.SourceAPI && isMapping && e.Minion != ""
}

// withoutPublishKeys leaves out the keys that Salt adds to say which job sent the event.
func withoutPublishKeys(sent any) any {
	fields, isMapping := sent.(map[string]any)
	if !isMapping {
		return sent
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		return strings.HasPrefix(key, "__pub_")
	})
	return fields
}
