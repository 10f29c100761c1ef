package roster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
)

// A change that rules are to hear of becomes a Notice. It stays one until the roster
// meets its event on the bus, so it is sent once however often the fold is repeated:
//
//  1. The owner folds a failed highstate, sends "failing", and dies before its checkpoint.
//  2. The next owner folds that highstate again, and gets a notice with the same id.
//  3. It reads on to the end of the bus before it sends anything, and meets that id.

// A Kind is the last part of a notice's tag.
type Kind string

// The kinds of notice.
const (
	KindLost      Kind = "lost"
	KindBack      Kind = "back"
	KindFailing   Kind = "failing"
	KindRecovered Kind = "recovered"
	KindDrifted   Kind = "drifted"
)

// Tag returns the tag of a minion's notices of this kind.
func (k Kind) Tag(minion string) string {
	return event.OwnPrefix + "/minion/" + minion + "/" + string(k)
}

// A Watch is a spell in which changes are announced.
type Watch struct {
	// Since is when it began. No silence counts from before that.
	Since time.Time `json:"since"`
	// After is the sequence number of the last event that is old history.
	After uint64 `json:"after"`
}

// A Notice is an event that has yet to be sent.
type Notice struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Minion string `json:"minion"`
	// Seq is that of the event which it follows from, and Cause is that event's.
	Seq   uint64       `json:"seq"`
	Cause *event.Cause `json:"cause,omitempty"`
	Data  noticeData   `json:"data"`
}

type noticeData struct {
	ID        string    `json:"id"`
	LastHeard time.Time `json:"last_heard,omitzero"`
	// Since is when the trouble that has ended began.
	Since    time.Time `json:"since,omitzero"`
	JID      string    `json:"jid,omitempty"`
	States   []string  `json:"states,omitzero"`
	Count    int       `json:"count,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Event returns the notice as it is sent.
func (n Notice) Event() event.Event {
	n.Data.ID = n.Minion
	data, _ := json.Marshal(n.Data) // text, numbers and times always encode
	return event.Event{
		ID:     n.ID,
		Tag:    n.Kind.Tag(n.Minion),
		Data:   data,
		Source: event.SourceNatron,
		Cause:  n.Cause,
		Minion: n.Minion,
	}
}

// BeginWatch has changes announced, unless they are already.
func (r *Roster) BeginWatch(w Watch) {
	if r.watch == nil {
		r.watch = &w
		r.changes.isUrgent = true
	}
}

// EndWatch has no change announced, not even those that are due.
func (r *Roster) EndWatch() {
	if r.watch != nil {
		r.watch = nil
		clear(r.notices)
		r.changes.isUrgent = true
	}
}

// Notices returns those that are due, oldest first. They may be sent only once the
// roster has reached the end of the bus.
func (r *Roster) Notices() []Notice {
	// One return can bring a minion back and fail its highstate, and "back" sorts first.
	inOrder := func(a, b Notice) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Kind, b.Kind)) }
	return slices.SortedFunc(maps.Values(r.notices), inOrder)
}

func (r *Roster) announce(kind Kind, trigger event.Event, data noticeData) {
	if r.watch == nil || trigger.Seq <= r.watch.After {
		return
	}
	id := event.DeriveID(kind.Tag(trigger.Minion), trigger.ID, trigger.Time.UTC().Format(time.RFC3339Nano))
	r.notices[id] = Notice{ID: id, Kind: kind, Minion: trigger.Minion, Seq: trigger.Seq, Cause: trigger.Cause, Data: data}
}

// applyNotice takes in one of Natron's own events.
func (r *Roster) applyNotice(stored event.Stored) error {
	e := stored.Envelope
	if _, isDue := r.notices[e.ID]; isDue {
		delete(r.notices, e.ID)
		r.changes.isUrgent = true
	}
	if isID(e.Minion) && e.Tag == KindLost.Tag(e.Minion) {
		return r.applyLoss(stored)
	}
	return nil
}
