package engine

import (
	"iter"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/sinks"
)

const segmentSize = 32 << 10

// A tagIndex remembers the tags of the latest events, one to two segments of
// them, so that a step which parks can look back without reading the bus.
type tagIndex struct{ old, young segment }

// A position counts the entries of a segment from 1. Zero is before the first.
type position int32

type segment struct {
	entries []entry
	// The last entry with each tag and each minion. Entries chain back from there.
	lastOfTag, lastOfMinion map[string]position
}

type entry struct {
	seq                 uint64
	tag, minion         string
	sameTag, sameMinion position
}

func (x *tagIndex) add(ev event.Event) {
	if len(x.young.entries) == segmentSize {
		x.old = x.young
		x.young = segment{}
	}
	s := &x.young
	if s.entries == nil {
		s.lastOfTag = map[string]position{}
		s.lastOfMinion = map[string]position{}
	}
	s.entries = append(s.entries, entry{
		seq:        ev.Seq,
		tag:        ev.Tag,
		minion:     ev.Minion,
		sameTag:    s.lastOfTag[ev.Tag],
		sameMinion: s.lastOfMinion[ev.Minion],
	})
	s.lastOfTag[ev.Tag] = position(len(s.entries))
	s.lastOfMinion[ev.Minion] = position(len(s.entries))
}

// oldest returns the sequence number from which the index knows every event.
func (x *tagIndex) oldest(cursor uint64) uint64 {
	for _, s := range []segment{x.old, x.young} {
		if len(s.entries) > 0 {
			return s.entries[0].seq
		}
	}
	return cursor + 1
}

// matching yields the sequence numbers past after of the events that meet await.
func (x *tagIndex) matching(await sinks.Await, after uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, s := range []*segment{&x.young, &x.old} {
			for e := range s.candidates(await) {
				if e.seq <= after {
					return
				}
				if Meets(await, e.tag, e.minion) && !yield(e.seq) {
					return
				}
			}
		}
	}
}

// candidates yields the entries that may meet await, newest first, along the
// shortest chain that has them all.
func (s *segment) candidates(await sinks.Await) iter.Seq[entry] {
	at := position(len(s.entries))
	previous := func(at position) position { return at - 1 }
	isLiteral := glob.Prefix(await.Tag) == await.Tag
	switch {
	case await.Minion != anyMinion:
		at = s.lastOfMinion[await.Minion]
		previous = func(at position) position { return s.entries[at-1].sameMinion }
	case isLiteral:
		at = s.lastOfTag[await.Tag]
		previous = func(at position) position { return s.entries[at-1].sameTag }
	}
	return func(yield func(entry) bool) {
		for at > 0 && yield(s.entries[at-1]) {
			at = previous(at)
		}
	}
}
