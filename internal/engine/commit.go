package engine

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/event"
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
	// Wall is the wall clock, by which a recovery tells that it has been set back.
	Wall time.Time `json:"wall,omitzero"`
	// Watched, if set, says that no parked step has a match up to this event beyond
	// those on record.
	Watched     uint64       `json:"watched,omitempty"`
	Corrections []Correction `json:"corrections,omitempty"`

	Rules     []Version      `json:"rules,omitempty"`
	Queued    []QueuedRun    `json:"queued,omitempty"`
	Runs      []*Run         `json:"runs,omitempty"` // whole records
	Changed   []RunChange    `json:"changed,omitempty"`
	Filed     []RunID        `json:"filed,omitempty"`
	Failed    []FailedRun    `json:"failed,omitempty"` // only in a snapshot; otherwise Runs tells
	Windows   []WindowChange `json:"windows,omitempty"`
	Silences  []Silence      `json:"silences,omitempty"`
	Schedules []Schedule     `json:"schedules,omitempty"`
	Jobs      []Job          `json:"jobs,omitempty"`
	Outbox    []event.Event  `json:"outbox,omitempty"`
	Sent      []string       `json:"sent,omitempty"`
	Ledger    []LedgerEntry  `json:"ledger,omitempty"`
	Audit     audit.Batch    `json:"audit,omitempty"`
	Audited   Audited        `json:"audited,omitzero"`
}

// A Version is a stored rule.
type Version struct {
	Name  string          `json:"name"`
	Hash  string          `json:"hash"`
	Saved json.RawMessage `json:"saved"`
}

// A QueuedRun is a stored run that has not begun.
type QueuedRun struct {
	ID    RunID        `json:"id"`
	Hash  string       `json:"hash"`
	Key   string       `json:"key,omitempty"`
	Item  uint32       `json:"item,omitempty"`
	Cause *event.Cause `json:"cause,omitempty"`
	Group []Ref        `json:"group,omitempty"`

	IgnoresWindow bool `json:"ignores_window,omitempty"`
}

// A FailedRun is a run that awaits a retry or a dismissal, and what it needs.
type FailedRun struct {
	ID RunID `json:"id"`
	Refs
}

// changes is what the next commit will hold.
type changes struct {
	queues      []*queue // those that may be able to start a run
	versions    []*version
	queued      []pending
	runs        []*openRun
	filed       []RunID
	windows     []*window
	silences    []Silence
	schedules   []Schedule
	jobs        []Job
	sent        []string
	entries     []LedgerEntry
	corrections []Correction
	watched     uint64
	audited     Audited

	size int // see size.go
}

func (e *Engine) markDirty(run *openRun) {
	if !run.dirty {
		run.dirty = true
		e.changes.size += runSize + stepSize
		e.changes.runs = append(e.changes.runs, run)
	}
}

// Urgent reports whether something waits for a Flush. If not, a commit would only
// save work after a crash, and the driver may put it off.
func (e *Engine) Urgent() bool {
	c := &e.changes
	hasWork := len(c.queues) > 0 || len(e.effects.Tasks) > 0 || len(e.effects.Events) > 0 || len(e.effects.File) > 0
	hasNewRuns := len(c.versions) > 0 || len(c.queued) > 0 || len(c.runs) > 0 || len(c.windows) > 0
	hasNewState := len(c.silences) > 0 || len(c.schedules) > 0 || len(c.entries) > 0
	hasNews := len(e.effects.Progress) > 0 || len(e.effects.Asking) > 0
	hasManyEntries := len(e.effects.Audit) > 0 && e.IsFull() // a crash only has those of events made again
	return hasWork || hasNewRuns || hasNewState || hasNews || hasManyEntries
}

// Flush returns what has changed, and what must be done once that is durable. It
// must directly follow a Dispatch that asked for nothing.
func (e *Engine) Flush() (*Commit, Effects) {
	e.noteProgress(e.changes.runs)
	changed := e.changes
	effects := e.effects
	e.changes = changes{}
	e.effects = Effects{}
	e.headers = headers{}

	for _, q := range changed.queues {
		q.dirty = false
		q.moves = 0
		if q.canMove() { // it stopped only to keep the commit small
			e.markQueueDirty(q)
		}
	}
	if e.isIdle() { // no run can look back past its own event
		e.recent = tagIndex{}
		e.outbox.storedAhead = nil
	}
	e.dropIdleKeyIndexes()
	effects.Tasks = slices.DeleteFunc(effects.Tasks, func(t *Task) bool { return e.runAwaiting(t) == nil })

	commit := e.commitOf(changed)
	commit.Outbox = effects.Events
	commit.Audit = effects.Audit
	return commit, effects
}

func (e *Engine) isIdle() bool {
	return len(e.runs) == 0 && len(e.windows) == 0 && e.Stats().Queued == 0
}

func (e *Engine) commitOf(changed changes) *Commit {
	commit := &Commit{
		Cursor:      e.cursor,
		Clock:       e.clock,
		Wall:        e.cfg.Now(),
		Watched:     changed.watched,
		Corrections: changed.corrections,
		Filed:       changed.filed,
		Silences:    changed.silences,
		Schedules:   changed.schedules,
		Jobs:        changed.jobs,
		Sent:        changed.sent,
		Ledger:      changed.entries,
		Audited:     changed.audited,
	}
	for _, v := range changed.versions {
		commit.Rules = append(commit.Rules, v.record())
	}
	for _, p := range changed.queued {
		run := e.runs[p.id()]
		if run == nil || run.Status == Queued {
			commit.Queued = append(commit.Queued, p.record())
		}
	}
	for _, run := range changed.runs {
		run.dirty = false
		switch {
		case e.runs[run.ID] != run: // it has been filed, or replaced by a newer record
		case run.saved == nil:
			commit.Runs = append(commit.Runs, e.record(run))
		default:
			e.noteSeen(run)
			commit.Changed = append(commit.Changed, run.change())
		}
		run.markSaved()
	}
	for _, w := range changed.windows {
		w.dirty = false
		commit.Windows = append(commit.Windows, w.change())
		w.saved = w.lengths()
	}
	return commit
}

func (v *version) record() Version { return Version{Name: v.name, Hash: v.hash, Saved: v.saved} }

func (p pending) record() QueuedRun {
	return QueuedRun{
		ID:            p.id(),
		Hash:          p.version.hash,
		Key:           p.key,
		Item:          p.item,
		Cause:         p.cause,
		Group:         p.group(),
		IgnoresWindow: p.ignoresWindow(),
	}
}

func (e *Engine) record(run *openRun) *Run {
	e.noteSeen(run)
	return run.Run
}

func (e *Engine) noteSeen(run *openRun) {
	if run.watching {
		run.current().Attempt.Seen = e.cursor
	}
}
