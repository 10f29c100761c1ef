package event

import (
	"slices"
	"strings"
)

// The first parts of the tags that are always reserved.
const (
	// OwnPrefix starts the tags of Natron's own events.
	OwnPrefix = "natron"
	// WebhookPrefix starts the tags of an endpoint that names no prefix of its own.
	WebhookPrefix = "webhook"
)

// Reserved lists the tag prefixes of webhook endpoints. With OwnPrefix and
// WebhookPrefix, they are what keeps a minion from posing as GitHub, or as Natron.
// The zero value reserves only those two.
type Reserved []string

// Covers reports whether tag is a reserved prefix, or lies below one.
func (r Reserved) Covers(tag string) bool {
	covers := func(prefix string) bool { return isBelow(tag, prefix) }
	return covers(OwnPrefix) || covers(WebhookPrefix) || slices.ContainsFunc(r, covers)
}

// Bars reports whether the event's source may not use its tag. Such an event is
// stored, and matches nothing.
func (r Reserved) Bars(e Event) bool {
	switch {
	case e.Source == SourceWebhook || e.Source == SourceAPI || e.Source == SourceManual:
		return false
	case e.Source == SourceNatron && IsOwn(e.Tag):
		return e.Reserved // an emit step marks its event; the engine's own are unmarked
	}
	return r.Covers(e.Tag)
}

// IsOwn reports whether tag is of the kind that Natron gives its own events.
func IsOwn(tag string) bool { return strings.HasPrefix(tag, OwnPrefix+"/") }

func isBelow(tag, prefix string) bool {
	rest, found := strings.CutPrefix(tag, strings.TrimSuffix(prefix, "/"))
	return found && (rest == "" || rest[0] == '/')
}
