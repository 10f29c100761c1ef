package engine

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/natron/natron/internal/event"
)

// A line is queued runs in order. There may be millions, so all but those at its
// ends are packed: they then take a third of the memory, and the collector passes over them.
type line struct {
	head   []pending
	middle []packedRuns
	tail   []pending
	length int
}

func (l *line) push(p pending) {
	l.tail = append(l.tail, p)
	l.length++
	if len(l.tail) == chunkSize {
		l.middle = append(l.middle, packRuns(l.tail))
		l.tail = nil
	}
}

func (l *line) first() pending {
	for len(l.head) == 0 && len(l.middle) > 0 {
		l.head = slices.Collect(l.middle[0].all)
		l.middle[0] = packedRuns{}
		l.middle = l.middle[1:]
	}
	if len(l.head) == 0 {
		l.head = l.tail
		l.tail = nil
	}
	return l.head[0]
}

func (l *line) pop() pending {
	p := l.first()
	l.head[0] = pending{}
	l.head = l.head[1:]
	l.length--
	return p
}

func (l *line) all() iter.Seq[pending] {
	return func(yield func(pending) bool) {
		parts := []iter.Seq[pending]{slices.Values(l.head)}
		for _, packed := range l.middle {
			parts = append(parts, packed.all)
		}
		for _, part := range append(parts, slices.Values(l.tail)) {
			for p := range part {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// takeRun removes the run with this id.
func (l *line) takeRun(id RunID) (pending, bool) {
	isIt := func(p pending) bool { return p.id() == id }
	return l.take(isIt, binary.AppendUvarint(nil, id.Seq))
}

// takeHolder removes the run that holds key, from a line of those that are ready or held.
func (l *line) takeHolder(key string) (pending, bool) {
	holdsIt := func(p pending) bool { return p.key == key && isOrdered(p.version, key) }
	return l.take(holdsIt, []byte(key))
}

// take removes the first run that wanted picks. Packed, that run has the bytes
// of trace, so most of the middle need not be unpacked.
func (l *line) take(wanted func(pending) bool, trace []byte) (taken pending, found bool) {
	takeFrom := func(runs []pending) []pending {
		i := slices.IndexFunc(runs, wanted)
		if i < 0 {
			return runs
		}
		taken = runs[i]
		found = true
		l.length--
		return slices.Delete(runs, i, i+1)
	}
	l.head = takeFrom(l.head)
	for i := 0; !found && i < len(l.middle); i++ {
		if !bytes.Contains(l.middle[i].fields, trace) {
			continue
		}
		rest := takeFrom(slices.Collect(l.middle[i].all))
		if found {
			l.middle[i] = packRuns(rest)
		}
	}
	if !found {
		l.tail = takeFrom(l.tail)
	}
	return taken, found
}

// packedRuns are a stretch of a line.
type packedRuns struct {
	// fields has, for each run, its seq, n, item, place in links and length of key
	// as varints, and then the key.
	fields []byte
	links  []pendingLinks
}

// pendingLinks are what a pending points to. Neighbours mostly have the same.
type pendingLinks struct {
	version *version
	cause   *event.Cause
	extra   *pendingExtra
}

func packRuns(runs []pending) packedRuns {
	var packed packedRuns
	for _, p := range runs {
		links := pendingLinks{version: p.version, cause: p.cause, extra: p.extra}
		if len(packed.links) == 0 || packed.links[len(packed.links)-1] != links {
			packed.links = append(packed.links, links)
		}
		for _, number := range []uint64{p.seq, uint64(p.n), uint64(p.item), uint64(len(packed.links) - 1), uint64(len(p.key))} {
			packed.fields = binary.AppendUvarint(packed.fields, number)
		}
		packed.fields = append(packed.fields, p.key...)
	}
	packed.fields = bytes.Clone(packed.fields) // without the room that append has left
	return packed
}

func (packed packedRuns) all(yield func(pending) bool) {
	rest := packed.fields
	next := func() uint64 {
		number, size := binary.Uvarint(rest)
		rest = rest[size:]
		return number
	}
	for len(rest) > 0 {
		var p pending
		p.seq = next()
		p.n = uint32(next())
		p.item = uint32(next())

		links := packed.links[next()]
		p.version = links.version
		p.cause = links.cause
		p.extra = links.extra

		keyLength := next()
		p.key = string(rest[:keyLength])
		rest = rest[keyLength:]
		if !yield(p) {
			return
		}
	}
}
