package roster

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// An Unreturned is the last real highstate that was sent to a minion, for as long as no
// return has come. The minion may still be running it. All its minions share one.
type Unreturned struct {
	Time time.Time `json:"time"`
	JID  string    `json:"jid"`
	// Event is the sequence number of its announcement.
	Event uint64 `json:"event"`
}

// An Awaited is a highstate, with minions that have not returned it.
type Awaited struct {
	Unreturned
	Minions []string `json:"minions"`
}

// applyAnnouncement takes in an event that may be the master's word that it has sent a highstate.
func (r *Roster) applyAnnouncement(stored event.Stored) error {
	a, isAnnouncement, err := AnnouncementIn(stored)
	if !isAnnouncement || !wire.IsJID(a.JID) || !a.isOfRealHighstate() {
		return err
	}
	e := stored.Envelope
	sent := &Unreturned{Time: e.Time, JID: strings.Clone(a.JID), Event: e.Seq}
	for id := range a.Minions {
		m := r.records[id]
		if m == nil || m.hasReturned(sent.JID) { // one of several masters may be late to announce it
			continue
		}
		m.unreturned = sent
		r.changes.sent[m.ID] = true
		r.changes.isUrgent = true
	}
	return nil
}

func (m *record) hasReturned(jid string) bool { return m.Highstate != nil && m.Highstate.JID == jid }

// isOfRealHighstate judges the call as its return will be judged.
func (a Announcement) isOfRealHighstate() bool {
	fun := a.Fun()
	if !strings.HasPrefix(fun, "state.") {
		return false
	}
	call, _ := json.Marshal(map[string]any{"fun": fun, "fun_args": json.RawMessage(value.Member(a.data, "arg"))}) // stored data is JSON
	judgement, _ := verdict.Judge(call)
	return judgement.Highstate != nil && !judgement.Highstate.IsTest
}

// noteReturned ends the wait for a highstate with its own return, or with that of a later one which tells as much.
func (r *Roster) noteReturned(m *record, judged event.Judged) {
	if m.unreturned == nil {
		return
	}
	h := judged.Highstate
	isWhole := h != nil && !h.IsTest && !h.IsPartial && h.Status != verdict.Busy
	isEarlier := wire.IsJID(judged.JID) && judged.JID < m.unreturned.JID // a jid is a time
	if judged.JID == m.unreturned.JID || isWhole && !isEarlier {
		m.unreturned = nil
		r.changes.noteRecord(m.ID)
	}
}

// applyCachedReturn takes in a return that was missed, unless it has been overtaken
// meanwhile. It does not show that the minion is still there.
func (r *Roster) applyCachedReturn(stored event.Stored) error {
	m := r.records[stored.Envelope.Minion]
	judged, err := stored.Judged()
	if err != nil || m == nil || m.unreturned == nil || m.unreturned.JID != judged.JID {
		return err
	}
	return r.applyOutcome(m, stored.Envelope, judged)
}

// LastGap returns the sequence number of the event that told of the last gap, or 0.
func (r *Roster) LastGap() uint64 { return r.lastGap }

// Missed returns the highstates whose returns may have come during a gap, the newest first.
func (r *Roster) Missed() []Awaited {
	isAfterGap := func(a Awaited) bool { return a.Event >= r.lastGap }
	return slices.DeleteFunc(r.awaited(maps.Keys(r.records)), isAfterGap)
}

// awaited groups minions by the highstate that they have not returned, the newest first.
func (r *Roster) awaited(ids iter.Seq[string]) []Awaited {
	groups := map[Unreturned][]string{}
	for id := range ids {
		if m := r.records[id]; m != nil && m.unreturned != nil {
			groups[*m.unreturned] = append(groups[*m.unreturned], m.ID)
		}
	}
	var all []Awaited
	for sent, minions := range groups {
		slices.Sort(minions)
		all = append(all, Awaited{Unreturned: sent, Minions: minions})
	}
	slices.SortFunc(all, func(a, b Awaited) int { return cmp.Compare(b.Event, a.Event) })
	return all
}

func (r *Roster) restoreAwaited(a Awaited) {
	for _, id := range a.Minions {
		if m := r.records[id]; m != nil {
			m.unreturned = &a.Unreturned
		}
	}
}
