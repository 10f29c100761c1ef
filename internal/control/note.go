package control

import (
	"fmt"
	"sync"
	"time"
)

// A Note is something for the audit record that is no change: a refusal, a
// sign-in or sign-out, an unmasked read, or a reload.
type Note struct {
	By      Person
	Via     Door
	Action  string
	Target  string
	Reason  string
	Allowed bool
}

// ActionReload is that of the note for a reload.
const ActionReload = "reload"

// actionRefusals is that of the note for refusals that are only counted.
const actionRefusals = "refusals"

// Record passes a note to the audit record. All notes go through here. Whoever is
// refused chooses how often and about what, so both are bounded.
func (c *Control) Record(note Note) {
	if c.cfg.Record == nil {
		return
	}
	note.Target = fmt.Sprintf("%.200s", note.Target)
	note.Reason = fmt.Sprintf("%.1000s", note.Reason)
	if note.Allowed || c.refusals.admit(note, c.cfg.Record) {
		c.cfg.Record(note)
	}
}

// record is Record in the caller's name.
func (c *Caller) record(note Note) {
	note.By = c.person
	note.Via = c.via
	c.control.Record(note)
}

// So many refusals of one source are recorded in a period. The rest are counted.
const (
	maxRefusals   = 100
	refusalPeriod = time.Hour
)

// A refusalSource is a person at a door. All strangers at one door are one source.
type refusalSource struct {
	name string
	via  Door
}

// refusals counts those of each source's current period. Its zero value is ready.
type refusals struct {
	mu     sync.Mutex
	counts map[refusalSource]int
}

// admit reports whether a refusal is to be recorded. It has record say so when it
// begins to leave some out, and again, with their number, when the period ends.
func (r *refusals) admit(note Note, record func(Note)) bool {
	source := refusalSource{via: note.Via}
	summary := Note{Via: note.Via, Action: actionRefusals}
	if note.By.Verified {
		source.name = note.By.Name
		summary.By = note.By
	}

	count := r.add(source)
	switch count {
	case 1:
		time.AfterFunc(refusalPeriod, func() {
			if leftOut := r.reset(source) - maxRefusals; leftOut > 0 {
				summary.Reason = fmt.Sprintf("refusals that were left out in the last hour: %d", leftOut)
				record(summary)
			}
		})
	case maxRefusals + 1:
		summary.Reason = fmt.Sprintf("after %d refusals within an hour, the rest of that hour's are only counted", maxRefusals)
		record(summary)
	}
	return count <= maxRefusals
}

func (r *refusals) add(source refusalSource) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[refusalSource]int{}
	}
	r.counts[source]++
	return r.counts[source]
}

func (r *refusals) reset(source refusalSource) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count = r.counts[source]
	delete(r.counts, source)
	return count
}
