package engine

import (
	"iter"
	"maps"
	"slices"
)

const maxPartRecords = 2000

// Snapshot yields the whole state, in parts of bounded size. It must directly
// follow a Flush. It also forgets the rules and silences that nothing uses any more.
func (e *Engine) Snapshot() iter.Seq[*Commit] {
	return func(yield func(*Commit) bool) {
		s := &snapshotWriter{yield: yield, part: &Commit{Snapshot: 1}, used: map[string]*version{}}
		e.snapshotRuns(s)
		e.snapshotTables(s)
		e.versions = s.used
		maps.DeleteFunc(e.keyIndexes, func(id waitID, _ *keyIndex) bool { return s.used[id.hash] == nil })

		maps.DeleteFunc(e.silences, func(_ string, silence Silence) bool { return !silence.Until.After(e.clock) })
		last := s.part
		last.Cursor = e.cursor
		last.Clock = e.clock
		last.Wall = e.cfg.Now()
		last.Corrections = e.corrections
		last.Silences = slices.Collect(maps.Values(e.silences))
		last.Outbox = e.Outbox()
		last.Audited.Mark = e.unaudited.mark
		for _, schedule := range e.schedules {
			last.Schedules = append(last.Schedules, schedule.Schedule)
		}
		s.emit()
	}
}

func (e *Engine) snapshotRuns(s *snapshotWriter) {
	for _, run := range e.runs {
		s.use(run.version)
		s.part.Runs = append(s.part.Runs, e.record(run))
		s.count(run.size())
	}
	for _, q := range e.queues {
		for p := range q.all() {
			s.use(p.version)
			s.part.Queued = append(s.part.Queued, p.record())
			s.count(p.size())
		}
	}
	for _, w := range e.windows {
		s.use(w.version)
		s.part.Windows = append(s.part.Windows, WindowChange{Window: w.Window})
		s.count(w.size())
	}
}

func (e *Engine) snapshotTables(s *snapshotWriter) {
	for id, refs := range e.failed {
		s.part.Failed = append(s.part.Failed, FailedRun{ID: id, Refs: refs})
		s.count(recordSize + refs.size())
	}
	for job := range e.jobs.byAge.all() {
		s.part.Jobs = append(s.part.Jobs, job)
		s.count(recordSize)
	}
	for _, record := range e.unaudited.records {
		s.part.Audit = append(s.part.Audit, record)
		s.count(auditRecordSize(record))
	}
	for kind, entries := range e.ledgers {
		for key, data := range entries {
			s.part.Ledger = append(s.part.Ledger, LedgerEntry{Kind: kind, Key: key, Data: data})
			s.count(recordSize + len(data))
		}
	}
}

// A snapshotWriter cuts a snapshot into parts.
type snapshotWriter struct {
	yield   func(*Commit) bool
	stopped bool
	part    *Commit
	records int // in part
	size    int // of part
	used    map[string]*version
}

// use adds a rule to the snapshot, once.
func (s *snapshotWriter) use(v *version) {
	if v.saved == nil || s.used[v.hash] != nil {
		return
	}
	s.used[v.hash] = v
	s.part.Rules = append(s.part.Rules, v.record())
}

// count notes one more record, and begins a new part if this one is full.
func (s *snapshotWriter) count(size int) {
	s.records++
	s.size += size
	if s.records < maxPartRecords && s.size < maxCommitSize {
		return
	}
	s.part.More = true
	s.emit()
	s.part = &Commit{Snapshot: s.part.Snapshot + 1}
	s.records = 0
	s.size = 0
}

func (s *snapshotWriter) emit() {
	if !s.stopped {
		s.stopped = !s.yield(s.part)
	}
}
