package sim

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
)

// write journals a commit as JSON, so that a recovery gets only what is really stored.
func (s *Sim) write(commit *engine.Commit) {
	if s.cfg.Ephemeral {
		return
	}
	entry, err := json.Marshal(commit)
	if err != nil {
		panic("the engine made a commit that does not encode: " + err.Error())
	}
	s.journal = append(s.journal, entry)
	s.written.Bytes += len(entry)
	s.written.Largest = max(s.written.Largest, len(entry))
}

// Written is what the journal has been given.
type Written struct {
	Bytes   int
	Largest int // the bytes of one commit
}

// Written returns what the journal has been given so far.
func (s *Sim) Written() Written { return s.written }

func (s *Sim) file(runs []*engine.Run) {
	for _, run := range runs {
		was := s.history[run.ID]
		isLatest := was == nil || was.Revision <= run.Revision
		if isLatest && !s.cfg.Ephemeral {
			s.history[run.ID] = run
		}
	}
	s.Engine.Filed(runs)
}

// Filed returns a copy of a run's record in history, or nil.
func (s *Sim) Filed(id engine.RunID) *engine.Run {
	if run := s.history[id]; run != nil {
		return run.Clone()
	}
	return nil
}

// Run returns a run in full, ended or not, or nil.
func (s *Sim) Run(id engine.RunID) *engine.Run {
	for _, open := range s.Engine.Runs(engine.Filter{ID: id}, 1) {
		return open
	}
	return s.Filed(id)
}

// Runs returns all runs but children, ended or not, oldest first. They must not be changed.
func (s *Sim) Runs() []*engine.Run { return s.Picked(engine.Filter{}) }

// Picked is Runs for those that f picks.
func (s *Sim) Picked(f engine.Filter) []*engine.Run {
	runs := maps.Clone(s.history)
	maps.DeleteFunc(runs, func(id engine.RunID, run *engine.Run) bool { return s.Engine.IsOpen(id) || !f.Picks(run) })
	for _, run := range s.Engine.Runs(f, math.MaxInt32) {
		runs[run.ID] = run
	}
	return slices.SortedFunc(maps.Values(runs), func(a, b *engine.Run) int { return a.ID.Compare(b.ID) })
}

// Compact commits, and replaces the journal with a snapshot.
func (s *Sim) Compact() {
	start := s.snapshot()
	s.journal = s.journal[start:]
}

// CrashCompacting is a Compact that a Crash cuts short of its last part.
func (s *Sim) CrashCompacting() {
	s.snapshot()
	s.journal = s.journal[:len(s.journal)-1]
	s.Crash()
}

func (s *Sim) snapshot() (start int) {
	s.commit()
	start = len(s.journal)
	for part := range s.Engine.Snapshot() {
		s.write(part)
	}
	return start
}

// Crash loses all but the bus, the journal and history, and recovers from those.
func (s *Sim) Crash() {
	recovery := engine.Recover(s.engineConfig())
	for _, entry := range s.journal {
		var commit engine.Commit
		if err := json.Unmarshal(entry, &commit); err != nil {
			panic("the engine made a commit that does not decode: " + err.Error())
		}
		recovery.Apply(&commit)
	}
	if err := recovery.Err(); err != nil {
		panic("the engine made commits that do not fit together: " + err.Error())
	}
	clear(s.events.decoded[:])
	lookback := recovery.Lookback()
	for seq := max(lookback.First, s.events.forgotten+1); seq <= lookback.Last; seq++ {
		recovery.Recall(s.events.events[seq-s.events.forgotten-1])
	}
	s.Engine = recovery.Resume()
	s.committedAudit, _ = s.Engine.Unaudited()
	s.todo = nil
	s.catchingUp = true
	s.commit()
}

// writeAudit stores the entries that the log lacks, and strikes them off. A crash
// before the next commit undoes only the latter.
func (s *Sim) writeAudit() {
	_, mark := s.Engine.Unaudited()
	isStored := map[string]bool{}
	for _, record := range s.audited[mark:] {
		isStored[record.ID] = true
	}
	for _, record := range s.committedAudit {
		if !isStored[record.ID] && !s.cfg.Ephemeral {
			s.audited = append(s.audited, record)
		}
	}
	s.Engine.StrikeAudited(engine.Audited{Count: len(s.committedAudit), Mark: uint64(len(s.audited))})
	s.committedAudit = nil
}

// Audited returns the audit log, oldest first. It must not be changed.
func (s *Sim) Audited() []audit.Record { return s.audited }
