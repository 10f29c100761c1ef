package roster

import (
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

// The tags under which the master tells of keys.
const (
	keyTag  = "salt/key"
	authTag = "salt/auth"
)

// keysByAct leaves out "denied", which is about a second key under a known id.
var keysByAct = map[string]Key{
	"accept": KeyAccepted,
	"pend":   KeyPending,
	"reject": KeyRejected,
	"delete": KeyDeleted,
}

// KeysHaveAged reports whether an event has contradicted the last call of SetKeys.
func (r *Roster) KeysHaveAged() bool { return r.keysAged }

// SetKeys takes in all the keys that the master has. From then on they outweigh
// what events say, and an event only prompts another listing.
func (r *Roster) SetKeys(listed map[string]Key, now time.Time) {
	r.listed = listed
	r.keysAged = false
	for m := range r.all() {
		if _, isListed := listed[m.ID]; !isListed && m.Key != KeyUnknown {
			r.setKey(m.ID, KeyDeleted, now)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		if isID(id) {
			r.setKey(id, listed[id], now)
		}
	}
}

func (r *Roster) applyKeyEvent(stored event.Stored) error {
	data, err := DataFromMaster(stored)
	if err != nil {
		return err
	}
	if data == nil {
		return r.applySignOfLife(stored)
	}
	e := stored.Envelope
	key, isKnown := keysByAct[value.Field(data, "act")]
	listed, isListed := r.listed[e.Minion]
	switch {
	case !isKnown || key == listed:
	case r.listed == nil, key == KeyDeleted && !isListed:
		r.setKey(e.Minion, key, e.Time)
		r.keysAged = true
	default:
		r.keysAged = true
	}
	return nil
}

func (r *Roster) setKey(id string, key Key, now time.Time) {
	m := r.records[id]
	switch {
	case m == nil && key != KeyDeleted:
		r.admit(id, key, now)
	case m == nil || m.Key == key:
	case key == KeyDeleted && m.Heard.IsZero() && m.Key != KeyAccepted: // it never was a minion
		r.forget(id)
	default:
		r.byKey[m.Key]--
		r.byKey[key]++
		m.Key = key
		m.KeySince = now
		r.changes.noteRecord(id)
	}
}
