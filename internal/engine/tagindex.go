package engine

import (
	"iter"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/sinks"
)

const segmentSize = 32 << 10

// A tagIndex remembers the tags of the latest events, one to two segments of
// them, so that a step which parks can look back without reading the bus.
type tagIndex struct{ old, young segment }

type segment struct {
	entries []entry
	// The last entry, from 1, with each tag and each minion. Entries chain back from there.
	lastOfTag, lastOfMinion map[string]int32
}

type entry struct {
	seq                 uint64
	tag, minion         string
	sameTag, sameMinion int32
}

func (x *tagIndex) add(e bus.Event) {
	if len(x.young.entries) == segmentSize {
		x.old, x.young = x.young, segment{}
	}
	s := &x.young
	if s.entries == nil {
		s.lastOfTag, s.lastOfMinion = map[string]int32{}, map[string]int32{}
	}
	s.entries = append(s.entries, entry{e.Seq, e.Tag, e.Minion, s.lastOfTag[e.Tag], s.lastOfMinion[e.Minion]})
	s.lastOfTag[e.Tag], s.lastOfMinion[e.Minion] = int32(len(s.entries)), int32(len(s.entries))
}

// oldest returns the place from which the index knows every event.
func (x *tagIndex) oldest(cursor uint64) uint64 {
	for _, s := range []segment{x.old, x.young} {
		if len(s.entries) > 0 {
			return s.entries[0].seq
		}
	}
	return cursor + 1
}

// matching yields the places past after of the events that meet await.
func (x *tagIndex) matching(await sinks.Await, after uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, s := range []*segment{&x.young, &x.old} {
			at, back := int32(len(s.entries)), func(at int32, _ entry) int32 { return at - 1 }
			if await.Minion != "" {
				at, back = s.lastOfMinion[await.Minion], func(_ int32, e entry) int32 { return e.sameMinion }
			} else if glob.Prefix(await.Tag) == await.Tag {
				at, back = s.lastOfTag[await.Tag], func(_ int32, e entry) int32 { return e.sameTag }
			}
			for ; at > 0 && s.entries[at-1].seq > after; at = back(at, s.entries[at-1]) {
				if e := s.entries[at-1]; awaits(await, e.tag, e.minion) && !yield(e.seq) {
					return
				}
			}
		}
	}
}
