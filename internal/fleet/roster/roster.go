// Package roster works out what is known of each minion. It is a fold over the
// events of the bus, and does no I/O.
//
// A minion may send any tag and any data, so nothing goes by a name in a tag, and
// most events change nothing. evidence.go has the few that count. A minion's batch
// can imitate those, which docs/security.md explains.
package roster

import (
	"iter"
	"maps"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
)

// Bounds on the roster.
const (
	// MaxUnvouched bounds the minions that are known only from their returns, as
	// those behind a syndic are.
	MaxUnvouched = 50_000
	// MaxUnaccepted bounds the keys that are pending or rejected. Anyone who can
	// reach the master can offer one.
	MaxUnaccepted = 2_000
	// MaxID is the bytes of the longest id.
	MaxID = wire.MaxMinionID
	// Remembered is how long the roster keeps a minion that has no key and is not heard.
	Remembered = 30 * 24 * time.Hour
)

// A Roster is what is known of all minions, as of one event. It is for one goroutine.
type Roster struct {
	cursor  uint64
	records map[string]*record
	days    map[string]Day // by date
	gaps    []gap          // oldest first
	lastGap uint64         // the sequence number of its event
	watch   *Watch
	notices map[string]Notice // by the id of the event that is to be sent
	// longIDAt is when a minion last returned whose id is longer than MaxID.
	longIDAt time.Time

	// The rest is not stored.
	byKey    map[Key]int // counts the records
	listed   map[string]Key
	keysAged bool
	changes  changes
}

// New returns a roster that knows nothing.
func New() *Roster {
	return &Roster{
		records: map[string]*record{},
		days:    map[string]Day{},
		notices: map[string]Notice{},
		byKey:   map[Key]int{},
		changes: newChanges(),
	}
}

// Cursor returns the sequence number of the last event that has been taken in.
func (r *Roster) Cursor() uint64 { return r.cursor }

// MoveTo says that the next event is the one after seq.
func (r *Roster) MoveTo(seq uint64) { r.cursor = seq }

// IsFull reports whether a bound keeps further minions out.
func (r *Roster) IsFull() bool { return !r.hasRoomFor(KeyPending) || !r.hasRoomFor(KeyUnknown) }

// HasMetLongID reports whether a minion has been left out of late, for an id longer than MaxID.
func (r *Roster) HasMetLongID() bool { return !r.longIDAt.IsZero() }

// Apply takes in the next event. It fails only if that is damaged, and has then passed over it.
func (r *Roster) Apply(stored event.Stored) error {
	e := stored.Envelope
	r.cursor = e.Seq
	switch {
	case e.Reserved:
		return nil
	case e.Source == event.SourceNatron && e.Tag == wire.GapTag:
		return r.applyGap(stored)
	case event.IsCachedReturn(e):
		return r.applyCachedReturn(stored)
	case e.Source == event.SourceNatron:
		return r.applyNotice(stored)
	case e.Minion == "":
		return r.applyAnnouncement(stored)
	case len(e.Minion) > MaxID:
		return r.applyLongID(stored)
	case !event.SpeaksForMinions(e.Source):
		return nil
	case isReturnTag(e):
		return r.applyReturn(stored)
	case e.Tag == keyTag || e.Tag == authTag:
		return r.applyKeyEvent(stored)
	default:
		return r.applySignOfLife(stored)
	}
}

func (r *Roster) applyLongID(stored event.Stored) error {
	_, isReturn, err := ReturnIn(stored)
	if isReturn {
		r.longIDAt = stored.Envelope.Time
		r.changes.isUrgent = true
	}
	return err
}

func isID(id string) bool { return id != "" && len(id) <= MaxID }

// admit returns a minion's record, which it makes if there is room. Otherwise it returns nil.
func (r *Roster) admit(id string, key Key, now time.Time) *record {
	if m := r.records[id]; m != nil {
		return m
	}
	if !r.hasRoomFor(key) {
		return nil
	}
	m := &record{ID: id, Key: key, KeySince: now}
	r.put(m)
	r.changes.noteRecord(id)
	return m
}

func (r *Roster) hasRoomFor(key Key) bool {
	switch key {
	case KeyAccepted: // which an admin has done
		return true
	case KeyPending, KeyRejected:
		return r.byKey[KeyPending]+r.byKey[KeyRejected] < MaxUnaccepted
	default:
		return r.byKey[KeyUnknown]+r.byKey[KeyDeleted] < MaxUnvouched
	}
}

func (r *Roster) put(m *record) {
	r.remove(m.ID)
	r.records[m.ID] = m
	r.byKey[m.Key]++
}

func (r *Roster) remove(id string) {
	if m := r.records[id]; m != nil {
		r.byKey[m.Key]--
		delete(r.records, id)
	}
}

func (r *Roster) forget(id string) {
	r.remove(id)
	r.changes.noteRecord(id)
}

// Expire forgets the days, and the minions without a key, that are older than Remembered.
func (r *Roster) Expire(now time.Time) {
	for m := range r.all() {
		hasNoKey := m.Key == KeyUnknown || m.Key == KeyDeleted
		if hasNoKey && now.Sub(duration.Later(m.Heard, m.KeySince)) > Remembered {
			r.forget(m.ID)
		}
	}
	if now.Sub(r.longIDAt) > Remembered {
		r.longIDAt = time.Time{}
	}
	oldest := dateOf(now.Add(-Remembered))
	maps.DeleteFunc(r.days, func(date string, _ Day) bool { return date < oldest })
}

func (r *Roster) all() iter.Seq[*record] { return maps.Values(r.records) }
