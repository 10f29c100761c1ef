package bus

import "github.com/natron/natron/internal/event"

// Limits on one event.
const (
	MaxEventSize = event.MaxSize    // bytes of data: 8 MiB
	MaxTagSize   = event.MaxTagSize // bytes of tag: 4 KiB
)

var (
	// ErrTooLarge reports an event whose data is past MaxEventSize.
	ErrTooLarge = event.ErrTooLarge
	// ErrGone reports an event that never was, or that retention has removed.
	ErrGone = event.ErrGone
)

// An Event is something that happened. NewEvent makes one from a Source, a Tag
// and Data, which is a JSON object. The bus sets its Time and Seq.
type Event = event.Event

// A Cause names the Run that led to an event, that run's Rule, and the Depth of
// the chain of runs behind it.
type Cause = event.Cause

// A Source says how an event came in. Natron alone sets it.
type Source = event.Source

// The sources of events.
const (
	SourceSalt    = event.SourceSalt
	SourceWebhook = event.SourceWebhook
	SourceAPI     = event.SourceAPI
	SourceNATS    = event.SourceNATS
	SourceNatron  = event.SourceNatron
)

// NewEvent checks tag and data against the limits, and returns an event with a
// random id. Empty data is an empty object.
func NewEvent(source Source, tag string, data []byte) (Event, error) {
	return event.New(source, tag, data)
}

// DeriveID returns the event id that the same parts always give, for events
// that can arrive more than once.
func DeriveID(parts ...string) string { return event.DeriveID(parts...) }
