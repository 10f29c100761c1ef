package copies

import (
	"maps"
	"slices"
	"time"
)

const (
	// Window is how far apart two masters may hear the copies of an event. A minion
	// keeps trying a master that is down for three minutes, and delivers when that is back.
	Window = 5 * time.Minute
	// StartWindow is the same for a minion's start. One that comes later is for a link
	// that has come up again, as it would be beside a single master.
	StartWindow = 30 * time.Second
	// linkSlack is how much sooner than a link's start an event can seem to be that
	// went over it, as the masters' clocks and queues differ.
	linkSlack = 2 * time.Second
	// maxRemembered bounds a ledger's memory, to about 100 MB.
	maxRemembered = 200_000
)

// A Ledger holds the recent sightings of all masters. Its zero value is empty.
type Ledger struct {
	order      []Sighting // as they were recorded
	byFrame    map[string]Identity
	byLikeness map[string]*series
	linked     map[link]time.Time // when each came up
}

type link struct{ minion, receiver string }

// A series is the events of one likeness.
type series struct {
	originals []Sighting
	// awaited has, for each receiver that has had one, the originals that it has yet
	// to have a copy of. Other receivers await them all.
	awaited map[string][]Sighting
}

func (s *series) awaitedBy(receiver string) []Sighting {
	if s == nil {
		return nil
	}
	if awaited, isKnown := s.awaited[receiver]; isKnown {
		return awaited
	}
	return slices.Clone(s.originals)
}

func (s *series) clone() *series {
	clone := &series{originals: slices.Clip(s.originals), awaited: maps.Clone(s.awaited)}
	for receiver, awaited := range clone.awaited {
		clone.awaited[receiver] = slices.Clone(awaited)
	}
	return clone
}

// Identity returns what the event of a recorded sighting is stored as.
func (l *Ledger) Identity(s Sighting) Identity {
	if identity, isKnown := l.byFrame[s.Frame]; isKnown {
		return identity
	}
	return s.identity()
}

// Match returns those of sightings that are not recorded yet, with Of set for the
// copies. It records nothing, since another master's sightings may yet come first.
func (l *Ledger) Match(sightings []Sighting) []Sighting {
	draft := l.draftFor(sightings)
	var matched []Sighting
	for _, s := range sightings {
		_, isRecorded := l.byFrame[s.Frame]
		_, isDrafted := draft.byFrame[s.Frame]
		if isRecorded || isDrafted {
			continue
		}
		s.FollowsOutage = len(l.order) > 0 && l.order[0].Heard.Before(s.MasterStart)
		s.Of = draft.originalOf(s)
		draft.Record(s)
		matched = append(matched, s)
	}
	return matched
}

// draftFor copies what bears on sightings.
func (l *Ledger) draftFor(sightings []Sighting) *Ledger {
	draft := &Ledger{}
	draft.init()
	for _, s := range sightings {
		draft.linked[s.link()] = l.linked[s.link()]
		if known := l.byLikeness[s.Likeness]; known != nil && draft.byLikeness[s.Likeness] == nil {
			draft.byLikeness[s.Likeness] = known.clone()
		}
	}
	return draft
}

func (l *Ledger) init() {
	if l.byFrame == nil {
		l.byFrame = map[string]Identity{}
		l.byLikeness = map[string]*series{}
		l.linked = map[link]time.Time{}
	}
}

// originalOf returns the event that s is a copy of, or nil. Among equal events it takes
// the newest, so those that the receiver has missed grow old and are forgotten.
//
// An event from before the minion's link to the receiver came up is no original:
//
//  1. A failover minion sends A to the first master, which then dies.
//  2. It moves to the second master, and sends it an equal event.
//  3. That would be taken for the copy of A which the second master never got.
//
// That does not hold for a master that has just come back, to which a minion of Salt 3008
// sends a start event, and then all that it could not deliver.
func (l *Ledger) originalOf(s Sighting) *Identity {
	awaited := l.byLikeness[s.Likeness].awaitedBy(s.Receiver)
	if len(awaited) == 0 {
		return nil
	}
	newest := awaited[len(awaited)-1]
	age := s.Heard.Sub(newest.Heard)
	isBeforeLink := newest.Heard.Before(l.linked[s.link()].Add(-linkSlack))
	isTooOld := age > Window || isBeforeLink
	if s.isStart() {
		isTooOld = age > StartWindow
	}
	if isTooOld {
		return nil
	}
	return new(newest.identity())
}

// Record adds a sighting that Match has returned, to this ledger or another.
func (l *Ledger) Record(s Sighting) {
	l.init()
	if len(l.order) == maxRemembered {
		l.forgetOldest()
	}
	l.order = append(l.order, s)
	l.byFrame[s.Frame] = s.identity()
	if s.isStart() && !s.FollowsOutage {
		l.linked[s.link()] = s.Heard
	}
	if s.Of != nil {
		l.recordCopy(s)
	} else {
		l.recordOriginal(s)
	}
}

func (l *Ledger) recordOriginal(s Sighting) {
	known := l.byLikeness[s.Likeness]
	if known == nil {
		known = &series{awaited: map[string][]Sighting{}}
		l.byLikeness[s.Likeness] = known
	}
	known.awaited[s.Receiver] = nil // it has passed over any that were left
	for receiver, awaited := range known.awaited {
		if receiver != s.Receiver {
			known.awaited[receiver] = append(awaited, s)
		}
	}
	known.originals = append(known.originals, s)
}

func (l *Ledger) recordCopy(s Sighting) {
	known := l.byLikeness[s.Likeness]
	awaited := known.awaitedBy(s.Receiver)
	last := len(awaited) - 1
	if last < 0 || awaited[last].Frame != s.Of.ID { // the original has been forgotten
		return
	}
	known.awaited[s.Receiver] = awaited[:last]
	if original := awaited[last]; s.isStart() { // the minion's clock tells best, as no queue delays it
		l.linked[s.link()] = original.Heard.Add(s.Started.Sub(original.Started))
	}
}

// Forget drops the sightings that cannot bear on events that are heard from a time on.
func (l *Ledger) Forget(from time.Time) {
	for len(l.order) > 0 && l.order[0].Heard.Before(from.Add(-Window)) {
		l.forgetOldest()
	}
}

func (l *Ledger) forgetOldest() {
	s := l.order[0]
	l.order = l.order[1:]
	delete(l.byFrame, s.Frame)
	if !l.linked[s.link()].After(s.Heard.Add(linkSlack)) {
		delete(l.linked, s.link())
	}
	if s.Of != nil {
		return
	}
	known := l.byLikeness[s.Likeness]
	known.originals = known.originals[1:]
	for receiver, awaited := range known.awaited {
		if len(awaited) > 0 && awaited[0].Frame == s.Frame {
			known.awaited[receiver] = awaited[1:]
		}
	}
	if len(known.originals) == 0 {
		delete(l.byLikeness, s.Likeness)
	}
}
