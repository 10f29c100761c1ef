// Package event says what an event is, and which tags are reserved. It knows
// nothing of how events are stored. Package bus exports these types as its own,
// so their exported fields and methods are public.
package event

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// Limits on one event.
const (
	MaxSize    = 8 << 20 // bytes of data
	MaxTagSize = 4 << 10 // bytes of tag
)

var (
	// ErrTooLarge reports an event whose data is past MaxSize.
	ErrTooLarge = errors.New("event data is larger than the limit of 8 MiB")
	// ErrGone reports an event that never was, or that retention has removed.
	ErrGone = errors.New("not stored")
)

// A Source says how an event came in. Natron alone sets it.
type Source string

// The sources of events.
const (
	SourceSalt    Source = "salt"
	SourceWebhook Source = "webhook"
	SourceAPI     Source = "api"
	SourceNATS    Source = "nats"
	SourceNatron  Source = "natron"
	// SourceManual is that of an event which starts one rule by hand.
	SourceManual Source = "manual"
)

// An Event is something that happened.
type Event struct {
	// ID tells copies of an event from new ones: the bus stores an id only once
	// within a few minutes.
	ID  string `json:"id"`
	Tag string `json:"tag"`
	// Data is a JSON object. It stays text, so key order and number types survive.
	Data json.RawMessage `json:"data"`
	// Time is when the bus took the event in.
	Time   time.Time `json:"time"`
	Source Source    `json:"source"`
	// Cause is the run that led to the event, if that is known.
	Cause *Cause `json:"cause"`
	// Minion is the minion that the event is from or about.
	Minion string `json:"minion,omitempty"`
	// Master is the first of several Salt masters that heard the event.
	Master string `json:"master,omitempty"`
	// Jobs names the outside work that fired the event, most exact name first.
	// The reactor finds the cause by comparing them with the jobs that steps began.
	Jobs []string `json:"jobs,omitempty"`
	// Reserved marks an event whose source may not use its tag. It matches nothing.
	Reserved bool `json:"reserved,omitempty"`
	// Seq is the event's sequence number on the bus, from 1. It is set when reading.
	Seq uint64 `json:"seq,omitempty"`

	judged *judged      // set for a return that has been stored
	copies mask.Copies  // the masked values that a rule has put in it
	sender *audit.Actor // see SentBy
}

// A Cause names the run that led to an event.
type Cause struct {
	Run  string `json:"run"`
	Rule string `json:"rule"`
	// Depth counts the runs in the chain that led here, that one included.
	Depth int `json:"depth"`
}

// New checks tag and data against the limits, and returns an event with a
// random id. Empty data is an empty object.
func New(source Source, tag string, data []byte) (Event, error) {
	if err := checkLimits(tag, data); err != nil {
		return Event{}, err
	}
	if len(data) == 0 || string(data) == "null" {
		data = []byte("{}")
	}
	if err := value.CheckDepth(data); err != nil {
		return Event{}, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return Event{}, fmt.Errorf(`event data is not JSON, such as {"id": "web01"}: %w`, err)
	}
	if compact.Bytes()[0] != '{' {
		return Event{}, errors.New(`event data must be a JSON object, such as {"id": "web01"}`)
	}
	return withData(source, tag, compact.Bytes()), nil
}

// NewFromCompact is New for data that is known to be a compact JSON object within
// value.MaxDepth. It spares a large event the parsing.
func NewFromCompact(source Source, tag string, data []byte) (Event, error) {
	if err := checkLimits(tag, data); err != nil {
		return Event{}, err
	}
	return withData(source, tag, data), nil
}

func checkLimits(tag string, data []byte) error {
	switch {
	case tag == "":
		return errors.New("event has no tag")
	case len(tag) > MaxTagSize:
		return errors.New("tag is longer than the limit of 4 KiB")
	case len(data) > MaxSize:
		return ErrTooLarge
	case !utf8.ValidString(tag) || !utf8.Valid(data):
		return errors.New("event is not UTF-8 text")
	}
	return nil
}

func withData(source Source, tag string, data []byte) Event {
	e := Event{ID: NewID(), Tag: tag, Data: data, Source: source}
	if SpeaksForMinions(source) {
		e.Minion = value.Field(data, "id")
	}
	return e
}

// SpeaksForMinions reports whether a source is the master or an admin. Webhooks
// and NATS clients speak for no minion.
func SpeaksForMinions(source Source) bool { return source == SourceSalt || source == SourceAPI }

const idSize = 12 // bytes, before they are written as hex

// NewID returns a random event id.
func NewID() string {
	var id [idSize]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// DeriveID returns the event id that the same parts always give, for events
// that can arrive more than once.
func DeriveID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:idSize])
}
