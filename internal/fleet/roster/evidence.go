package roster

import (
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// isReturnTag reports whether e has the tag that the master gives a return of e's own minion.
func isReturnTag(e event.Event) bool {
	minion, isReturn := wire.ParseJobTag(e.Tag).Returner()
	return isReturn && minion == e.Minion
}

// ReturnIn returns the judgement of an event that is a return of its minion, and
// no look-alike. It reads no data, unless the event was stored unjudged.
func ReturnIn(stored event.Stored) (judged event.Judged, isReturn bool, err error) {
	e := stored.Envelope
	isFromMaster := event.SpeaksForMinions(e.Source) && isReturnTag(e)
	if !isFromMaster && !event.IsCachedReturn(e) {
		return event.Judged{}, false, nil
	}
	judged, err = stored.Judged()
	return judged, err == nil && !judged.SentByMinion, err
}

// DataFromMaster returns the data of an event, or nil if a minion or a stranger has sent it.
func DataFromMaster(stored event.Stored) ([]byte, error) {
	if !event.SpeaksForMinions(stored.Envelope.Source) {
		return nil, nil
	}
	e, err := stored.Open()
	if err != nil || isSentByMinion(e) {
		return nil, err
	}
	return e.Data, nil
}

func isSentByMinion(e event.Event) bool { return verdict.SentByMinion(value.Field(e.Data, "cmd")) }

func (r *Roster) applyReturn(stored event.Stored) error {
	judged, isReturn, err := ReturnIn(stored)
	if err != nil {
		return err
	}
	if !isReturn {
		return r.applySignOfLife(stored)
	}
	e := stored.Envelope
	m := r.admit(e.Minion, KeyUnknown, e.Time)
	if m == nil {
		return nil
	}
	r.hear(m, e)
	return r.applyOutcome(m, e, judged)
}

func (r *Roster) applyOutcome(m *record, e event.Event, judged event.Judged) error {
	r.noteReturned(m, judged)
	if judged.Highstate == nil {
		return nil
	}
	return r.applyHighstate(m, e, judged)
}

// applySignOfLife takes a beacon, or an event that a minion has sent, to show that
// the minion is there. It adds none to the roster. Other events with an id are
// only about a minion, as those of salt-cloud are.
func (r *Roster) applySignOfLife(stored event.Stored) error {
	m := r.records[stored.Envelope.Minion]
	if m == nil {
		return nil
	}
	// A beacon's data can name any id, but the minion puts its own in the tag.
	if strings.HasPrefix(stored.Envelope.Tag, "salt/beacon/"+m.ID+"/") {
		r.hear(m, stored.Envelope)
		return nil
	}
	e, err := stored.Open()
	if err == nil && isSentByMinion(e) {
		r.hear(m, e)
	}
	return err
}

func (r *Roster) hear(m *record, e event.Event) {
	m.Heard = duration.Later(m.Heard, e.Time)
	m.Master = e.Master
	r.changes.heard[m.ID] = true
	if m.isLost() {
		r.bringBack(m, e)
	}
}
