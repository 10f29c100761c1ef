package roster

import (
	"maps"
	"slices"
	"time"
)

// A Checkpoint is the whole of a roster, or what has changed since the last one. It is stored.
type Checkpoint struct {
	IsWhole bool     `json:"whole,omitempty"`
	Cursor  uint64   `json:"cursor"`
	Records []record `json:"records,omitempty"`
	// Heard has the minions of which nothing else has changed, which is most.
	Heard map[string]time.Time `json:"heard,omitempty"`
	// HeardBy has their masters, if there are several.
	HeardBy   map[string]string `json:"heard_by,omitempty"`
	Forgotten []string          `json:"forgotten,omitempty"`
	Days      []Day             `json:"days,omitempty"`
	// Awaited is apart from Records, so that sending a highstate costs only its minions' ids.
	// It covers the minions in Records, and those that have been sent one since the last checkpoint.
	Awaited []Awaited `json:"awaited,omitempty"`

	// These are always whole.
	Gaps     []gap     `json:"gaps,omitempty"`
	LastGap  uint64    `json:"last_gap,omitempty"`
	Watch    *Watch    `json:"watch,omitempty"`
	Notices  []Notice  `json:"notices,omitempty"`
	LongIDAt time.Time `json:"long_id_at,omitzero"`
}

// changes are what the next checkpoint must have.
type changes struct {
	records, heard, sent, days map[string]bool
	// isUrgent says that more has changed than when minions were heard.
	isUrgent bool
}

func newChanges() changes {
	return changes{records: map[string]bool{}, heard: map[string]bool{}, sent: map[string]bool{}, days: map[string]bool{}}
}

func (c *changes) noteRecord(id string) {
	c.records[id] = true
	c.isUrgent = true
}

// HasNews reports whether more has changed since the last checkpoint than when minions were heard.
func (r *Roster) HasNews() bool { return r.changes.isUrgent }

// DiscardChanges is TakeChanges for a roster that is not saved.
func (r *Roster) DiscardChanges() { r.changes = newChanges() }

// TakeChanges returns what has changed since the last checkpoint.
func (r *Roster) TakeChanges() Checkpoint {
	c := r.beginCheckpoint()
	for id := range r.changes.records {
		if m := r.records[id]; m != nil {
			c.Records = append(c.Records, *m)
		} else {
			c.Forgotten = append(c.Forgotten, id)
		}
	}
	for id := range r.changes.heard {
		if !r.changes.records[id] {
			c.noteHeard(r.records[id])
		}
	}
	sentOrChanged := maps.Clone(r.changes.sent)
	maps.Copy(sentOrChanged, r.changes.records)
	c.Awaited = r.awaited(maps.Keys(sentOrChanged))
	for date := range r.changes.days {
		if day, isKept := r.days[date]; isKept {
			c.Days = append(c.Days, day)
		}
	}
	r.DiscardChanges()
	return c
}

func (c *Checkpoint) noteHeard(m *record) {
	c.Heard[m.ID] = m.Heard
	if m.Master != "" {
		c.HeardBy[m.ID] = m.Master
	}
}

// TakeWhole returns a checkpoint that needs none before it.
func (r *Roster) TakeWhole() Checkpoint {
	c := r.beginCheckpoint()
	c.IsWhole = true
	for m := range r.all() {
		c.Records = append(c.Records, *m)
	}
	c.Awaited = r.awaited(maps.Keys(r.records))
	c.Days = slices.Collect(maps.Values(r.days))
	r.DiscardChanges()
	return c
}

func (r *Roster) beginCheckpoint() Checkpoint {
	return Checkpoint{
		Cursor:   r.cursor,
		Heard:    map[string]time.Time{},
		HeardBy:  map[string]string{},
		Gaps:     r.gaps,
		LastGap:  r.lastGap,
		Watch:    r.watch,
		Notices:  r.Notices(),
		LongIDAt: r.longIDAt,
	}
}

// Restore takes in the next of a series of checkpoints, the first of which is whole.
func (r *Roster) Restore(c Checkpoint) {
	if c.IsWhole {
		*r = *New()
	}
	r.cursor = c.Cursor
	r.gaps = c.Gaps
	r.lastGap = c.LastGap
	r.watch = c.Watch
	r.longIDAt = c.LongIDAt
	for _, m := range c.Records {
		r.put(&m)
	}
	for id, heard := range c.Heard {
		if m := r.records[id]; m != nil {
			m.Heard = heard
			m.Master = c.HeardBy[id]
		}
	}
	for _, a := range c.Awaited {
		r.restoreAwaited(a)
	}
	for _, id := range c.Forgotten {
		r.remove(id)
	}
	for _, day := range c.Days {
		r.days[day.Date] = day
	}
	clear(r.notices)
	for _, notice := range c.Notices {
		r.notices[notice.ID] = notice
	}
}
