package roster

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
)

// maxGaps is how many gaps are kept. Past it, the two oldest become one.
const maxGaps = 32

// A gap is a time in which Salt's events may have been missed.
type gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (r *Roster) applyGap(stored event.Stored) error {
	var found gap
	if err := decodeOwn(stored, &found); err != nil {
		return err
	}
	var gaps []gap
	for _, other := range r.gaps { // each instance reports the same outage
		if other.To.Before(found.From) || other.From.After(found.To) {
			gaps = append(gaps, other)
			continue
		}
		found = gap{From: duration.Earlier(found.From, other.From), To: duration.Later(found.To, other.To)}
	}
	gaps = append(gaps, found)
	slices.SortFunc(gaps, func(a, b gap) int { return a.From.Compare(b.From) })
	if len(gaps) > maxGaps {
		gaps[1].From = gaps[0].From
		gaps = gaps[1:]
	}
	r.gaps = gaps
	r.lastGap = stored.Envelope.Seq
	r.changes.isUrgent = true
	return nil
}

func decodeOwn[T any](stored event.Stored, data *T) error {
	e, err := stored.Open()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(e.Data, data); err != nil {
		return &event.DamagedError{Seq: e.Seq, Cause: err}
	}
	return nil
}

// silence returns how long Natron has listened for a minion in vain.
func (r *Roster) silence(m *record, now time.Time) time.Duration {
	since := duration.Later(m.Heard, m.KeySince)
	if r.watch != nil {
		since = duration.Later(since, r.watch.Since)
	}
	silence := now.Sub(since)
	for _, g := range slices.Backward(r.gaps) {
		if g.To.Before(since) {
			break
		}
		silence -= max(duration.Earlier(g.To, now).Sub(duration.Later(g.From, since)), 0)
	}
	return silence
}

// Silent returns the minions that should be there and have not been heard for so
// long, lost ones too, in no order. Time without the master does not count.
func (r *Roster) Silent(limit time.Duration, now time.Time) []string {
	var ids []string
	for m := range r.all() {
		if m.Key.mayConnect() && r.silence(m, now) >= limit {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// Expected returns the minions that should be there and are not lost, the last to be heard first.
func (r *Roster) Expected() []string {
	var expected []*record
	for m := range r.all() {
		if m.isExpected() {
			expected = append(expected, m)
		}
	}
	slices.SortFunc(expected, func(a, b *record) int { return cmp.Or(b.Heard.Compare(a.Heard), cmp.Compare(a.ID, b.ID)) })
	ids := make([]string, len(expected))
	for i, m := range expected {
		ids[i] = m.ID
	}
	return ids
}

func (m *record) isExpected() bool { return m.Key.mayConnect() && !m.isLost() }

// HasHeardAnySince reports whether any minion has been heard since t.
func (r *Roster) HasHeardAnySince(t time.Time) bool {
	for m := range r.all() {
		if !m.Heard.Before(t) {
			return true
		}
	}
	return false
}

// MasterOf returns the one of several masters that last heard a minion, or "".
func (r *Roster) MasterOf(id string) string {
	if m := r.records[id]; m != nil {
		return m.Master
	}
	return ""
}

// LossOf returns the notice that a minion is lost, unless it is known to be so, should
// not be there, or has been heard since t. The minion is lost once that is on the bus.
func (r *Roster) LossOf(id string, t time.Time) (notice Notice, isLost bool) {
	m := r.records[id]
	if m == nil || !m.isExpected() || !m.Heard.Before(t) {
		return Notice{}, false
	}
	return Notice{
		ID:     event.DeriveID(KindLost.Tag(id), m.Heard.UTC().Format(time.RFC3339Nano)),
		Kind:   KindLost,
		Minion: id,
		Data:   noticeData{LastHeard: m.Heard},
	}, true
}

func (r *Roster) applyLoss(stored event.Stored) error {
	var data noticeData
	if err := decodeOwn(stored, &data); err != nil {
		return err
	}
	e := stored.Envelope
	m := r.admit(e.Minion, KeyUnknown, e.Time)
	if m == nil || m.isLost() {
		return nil
	}
	m.LostAt = e.Time
	r.changes.noteRecord(m.ID)
	r.count(e.Time, func(d *Day) { d.Lost++ })
	if m.Heard.After(data.LastHeard) { // it spoke while the notice was on its way
		r.bringBack(m, e)
	}
	return nil
}

func (r *Roster) bringBack(m *record, e event.Event) {
	r.announce(KindBack, e, noticeData{Since: m.LostAt})
	m.LostAt = time.Time{}
	r.changes.noteRecord(m.ID)
}
