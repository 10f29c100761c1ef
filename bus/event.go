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

// An Event is something that happened. NewEvent makes one. Its fields are:
//
//	ID       string          // tells a copy from a new event: an id is stored once within a few minutes
//	Tag      string
//	Data     json.RawMessage // a JSON object, as text, so that key order and number types survive
//	Time     time.Time       // when the bus took it in
//	Source   Source
//	Cause    *Cause          // the run that led to it, if that is known
//	Minion   string          // the minion that it is from or about
//	Jobs     []string        // the outside work that fired it, most exact name first
//	Reserved bool            // its source may not use its tag, so it matches nothing
//	Seq      uint64          // its sequence number on the bus, from 1; set when reading
//
// Its method Masked returns a copy that people may see, with credentials in its
// data hidden.
type Event = event.Event

// A Cause names the run that led to an event. Its fields are:
//
//	Run   string // the run's id
//	Rule  string
//	Depth int    // counts the runs in the chain that led here, that one included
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
