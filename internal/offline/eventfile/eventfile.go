// Package eventfile reads the files of events that commands take: JSON objects
// of {"tag", "data"}, one to a line, spread over lines or in an array, and the
// output of `salt-run state.event`, plain or pretty. One file may mix them.
package eventfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/natron/natron/internal/event"
)

// Read yields each event as soon as its last byte is read, so r may be a pipe
// that stays open. Errors read "name:line: cause". A dump from a terminal
// holds prompts and log lines too, so Read goes on after every error but a failed read.
func Read(r io.Reader, name string) iter.Seq2[event.Event, error] {
	return read(r, name, record.event)
}

func read(r io.Reader, name string, decode func(record) (event.Event, error)) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		s := newScanner(r, name)
		for {
			rec, err := s.next()
			if errors.Is(err, io.EOF) {
				return
			}
			var e event.Event
			if err == nil {
				e, err = s.decode(rec, decode)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

func (s *scanner) decode(rec record, decode func(record) (event.Event, error)) (event.Event, error) {
	e, err := decode(rec)
	if err != nil {
		return e, s.errorAt(rec.line, "%w", err)
	}
	return e, nil
}

// A record is one event's text.
type record struct {
	line int
	// tag is set for a line of Salt's, whose object is the data. Otherwise the
	// object holds both.
	tag    string
	object []byte
}

var (
	sources = []event.Source{event.SourceSalt, event.SourceWebhook, event.SourceAPI, event.SourceNATS, event.SourceNatron}
	// envelope holds the keys that `natron events --json` prints.
	envelope = []string{"id", "tag", "time", "source", "cause", "minion", "master", "jobs", "reserved", "seq"}
)

func (r record) event() (event.Event, error) {
	if r.tag != "" {
		return event.New(event.SourceAPI, r.tag, r.object)
	}
	var row map[string]json.RawMessage
	if err := json.Unmarshal(r.object, &row); err != nil {
		return event.Event{}, err
	}
	text := func(key string) (s string) {
		_ = json.Unmarshal(row[key], &s) // anything but a string is none
		return s
	}
	if text("tag") == "" {
		return event.Event{}, errors.New(`event needs a "tag" that is text, as in {"tag": "a/b", "data": {}}`)
	}
	if row["data"] == nil {
		// Sending the event without what was meant as its data would be a silent loss.
		for _, key := range slices.Sorted(maps.Keys(row)) {
			if !slices.Contains(envelope, key) {
				return event.Event{}, fmt.Errorf(`event has %.40q but no "data"; put its values under "data"`, key)
			}
		}
	}
	source := event.Source(text("source"))
	if !slices.Contains(sources, source) {
		source = event.SourceAPI
	}
	e, err := event.New(source, text("tag"), row["data"])
	e.Master = text("master")
	if err == nil && source == event.SourceNatron {
		// An emit step sets these two, and neither follows from the tag or the data.
		e.Minion = text("minion")
		e.Reserved = string(row["reserved"]) == "true"
	}
	return e, err
}
