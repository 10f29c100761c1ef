package engine

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/bus"
)

// A Commit is one entry of the journal: what changed since the last, or a part
// of a snapshot. It is stored. Encode it before the engine is used again.
type Commit struct {
	// Snapshot numbers the parts of a snapshot from 1. It replaces all that came
	// before it once the part without More is read.
	Snapshot int  `json:"snapshot,omitempty"`
	More     bool `json:"more,omitempty"`

	Cursor uint64    `json:"cursor"`
	Clock  time.Time `json:"clock,omitzero"`

	Rules     []Version     `json:"rules,omitempty"`
	Queued    []QueuedRun   `json:"queued,omitempty"`
	Runs      []*Run        `json:"runs,omitempty"`
	Filed     []RunID       `json:"filed,omitempty"`
	Failed    []FailedRun   `json:"failed,omitempty"` // only in a snapshot; otherwise Runs tells
	Windows   []*Window     `json:"windows,omitempty"`
	Silences  []Silence     `json:"silences,omitempty"`
	Schedules []Schedule    `json:"schedules,omitempty"`
	Jobs      []Job         `json:"jobs,omitempty"`
	Outbox    []bus.Event   `json:"outbox,omitempty"`
	Sent      []string      `json:"sent,omitempty"`
	Ledger    []LedgerEntry `json:"ledger,omitempty"`
}

// A Version is a stored rule.
type Version struct {
	Name  string          `json:"name"`
	Hash  string          `json:"hash"`
	Saved json.RawMessage `json:"saved"`
}

// A QueuedRun is a stored run that has not begun.
type QueuedRun struct {
	ID    RunID      `json:"id"`
	Hash  string     `json:"hash"`
	Key   string     `json:"key,omitempty"`
	Item  uint32     `json:"item,omitempty"`
	Cause *bus.Cause `json:"cause,omitempty"`
	Group []Ref      `json:"group,omitempty"`
}

// A FailedRun is a run that awaits a retry or a dismissal, and the events that it needs.
type FailedRun struct {
	ID    RunID    `json:"id"`
	Needs []uint64 `json:"needs"`
}

// A LedgerEntry is one entry of a courier's state. Without Data it is a deletion.
type LedgerEntry struct {
	Kind string          `json:"kind"`
	Key  string          `json:"key"`
	Data json.RawMessage `json:"data,omitempty"`
}

// changes is what the next commit will hold.
type changes struct {
	stirred   []*track
	versions  []*version
	queued    []pending
	runs      []*open
	filed     []RunID
	windows   []*window
	silences  []Silence
	schedules []Schedule
	jobs      []Job
	sent      []string
	entries   []LedgerEntry
}

func (e *Engine) touch(run *open) {
	if !run.dirty {
		run.dirty, e.changes.runs = true, append(e.changes.runs, run)
	}
}

// Urgent reports whether something waits for a Flush. If not, a commit would only
// save work after a crash, and the driver may put it off.
func (e *Engine) Urgent() bool {
	c := &e.changes
	return len(c.stirred)+len(c.versions)+len(c.queued)+len(c.runs)+len(c.windows)+len(c.silences)+len(c.schedules)+len(c.entries)+
		len(e.effects.Events)+len(e.effects.File) > 0
}

// Flush starts the runs that have room, and returns what has changed and what
// must be done once that is durable. After an error the engine is of no more use.
func (e *Engine) Flush() (*Commit, Effects, error) {
	stirred := e.changes.stirred
	e.changes.stirred = nil
	for _, t := range stirred {
		t.stirred = false
		e.pump(t)
	}
	was, effects := e.changes, e.effects
	e.changes, e.effects = changes{stirred: was.stirred}, Effects{}
	effects.Tasks = slices.DeleteFunc(effects.Tasks, func(t *Task) bool { return e.awaiting(t) == nil })
	c := &Commit{
		Cursor: e.cursor, Clock: e.clock, Filed: was.filed, Silences: was.silences, Schedules: was.schedules,
		Jobs: was.jobs, Outbox: effects.Events, Sent: was.sent, Ledger: was.entries,
	}
	for _, v := range was.versions {
		c.Rules = append(c.Rules, v.record())
	}
	for _, p := range was.queued {
		if run := e.runs[p.id()]; run == nil || run.Status == Queued {
			c.Queued = append(c.Queued, p.record())
		}
	}
	for _, run := range was.runs {
		run.dirty, c.Runs = false, append(c.Runs, e.record(run))
	}
	for _, w := range was.windows {
		w.dirty, c.Windows = false, append(c.Windows, &w.Window)
	}
	if len(e.runs) == 0 && len(e.windows) == 0 && e.Stats().Queued == 0 {
		e.recent, e.outbox.stored = tagIndex{}, nil // no run can look back past its own event
	}
	return c, effects, e.broken
}

func (v *version) record() Version { return Version{v.name, v.hash, v.saved} }

func (p pending) record() QueuedRun {
	q := QueuedRun{ID: p.id(), Hash: p.version.hash, Key: p.key, Item: p.item, Cause: p.cause}
	if p.more != nil {
		q.Group = p.more.group
	}
	return q
}

func (e *Engine) record(run *open) *Run {
	if run.watching {
		run.current().Attempt.Seen = e.cursor
	}
	return run.Run
}

const snapshotPart = 2000 // records

// Snapshot yields the whole state, in parts of bounded size. It must directly
// follow a Flush. It also forgets the rules that nothing uses any more.
func (e *Engine) Snapshot() iter.Seq[*Commit] {
	return func(yield func(*Commit) bool) {
		c, records, going := &Commit{Snapshot: 1}, 0, true
		used := map[string]*version{}
		added := func(v *version) {
			if v != nil && v.saved != nil && used[v.hash] == nil {
				used[v.hash], c.Rules = v, append(c.Rules, v.record())
			}
			if records++; records%snapshotPart == 0 {
				c.More = true
				going = going && yield(c)
				c = &Commit{Snapshot: c.Snapshot + 1}
			}
		}
		for _, run := range e.runs {
			c.Runs = append(c.Runs, e.record(run))
			added(run.version)
		}
		for _, t := range e.tracks {
			for p := range t.all() {
				c.Queued = append(c.Queued, p.record())
				added(p.version)
			}
		}
		for _, w := range e.windows {
			c.Windows = append(c.Windows, &w.Window)
			added(w.version)
		}
		for id, needs := range e.failed {
			c.Failed = append(c.Failed, FailedRun{id, needs})
			added(nil)
		}
		for job := range e.jobs.byAge.all() {
			c.Jobs = append(c.Jobs, job)
			added(nil)
		}
		for kind, entries := range e.ledgers {
			for key, data := range entries {
				c.Ledger = append(c.Ledger, LedgerEntry{kind, key, data})
				added(nil)
			}
		}
		for _, s := range e.schedules {
			c.Schedules = append(c.Schedules, s.Schedule)
		}
		maps.DeleteFunc(e.silences, func(_ string, s Silence) bool { return !s.Until.After(e.clock) })
		c.Silences, c.Outbox = slices.Collect(maps.Values(e.silences)), e.Outbox()
		c.Cursor, c.Clock, e.versions = e.cursor, e.clock, used
		if going {
			yield(c)
		}
	}
}
