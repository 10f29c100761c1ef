package engine

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A Filter picks runs. Its zero fields pick all.
type Filter struct {
	ID     RunID  `json:"id,omitzero"`
	Before RunID  `json:"before,omitzero"` // only older ids
	Rule   string `json:"rule,omitempty"`
	Status Status `json:"status,omitempty"`
	Cause  string `json:"cause,omitempty"` // the id of the run that led to it
	// Events is a span of places, in which one of the run's events must lie.
	Events [2]uint64 `json:"events,omitzero"`
}

// Picks reports whether run passes the filter.
func (f Filter) Picks(run *Run) bool {
	return (f.ID == RunID{} || f.ID == run.ID) && (f.Before == RunID{} || run.ID.Compare(f.Before) < 0) &&
		(f.Rule == "" || f.Rule == run.Rule) && (f.Status == "" || f.Status == run.Status) &&
		(f.Cause == "" || run.Cause != nil && run.Cause.Run == f.Cause) &&
		(f.Events[1] == 0 || slices.ContainsFunc(run.Events, func(ref Ref) bool { return f.Events[0] <= ref.Seq && ref.Seq <= f.Events[1] }))
}

// Runs returns copies of the newest runs that the engine holds, newest first.
// Queued ones come without the details of their events.
func (e *Engine) Runs(f Filter, limit int) []*Run {
	// Ids come first, so that a million queued runs are not each copied.
	var ids []RunID
	keepNewest := func() {
		slices.SortFunc(ids, RunID.Compare)
		ids = slices.Delete(ids, 0, max(len(ids)-limit, 0))
	}
	for run := range e.all(f) {
		if f.Picks(run) {
			if ids = append(ids, run.ID); len(ids)/2 > limit {
				keepNewest()
			}
		}
	}
	if keepNewest(); len(ids) == 0 {
		return nil
	}
	var found []*Run
	for run := range e.all(f) {
		if run.ID.Compare(ids[0]) >= 0 && f.Picks(run) {
			copied := run.Clone()
			copied.Events = slices.Clone(run.Events)
			found = append(found, copied)
		}
	}
	slices.SortFunc(found, func(a, b *Run) int { return b.ID.Compare(a.ID) })
	return found
}

// all yields every run, in one value that is reused for those that are queued.
func (e *Engine) all(f Filter) iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		if run := e.runs[f.ID]; run != nil {
			yield(run.Run)
			return
		}
		for _, run := range e.runs {
			if !yield(run.Run) {
				return
			}
		}
		if f.Status != "" && f.Status != Queued {
			return
		}
		var scratch Run
		queued := func(p pending, reason string) bool {
			events := append(scratch.Events[:0], p.refs()...)
			scratch = Run{ID: p.id(), Rule: p.version.name, Key: p.key, Status: Queued, Reason: reason, Events: events, Cause: p.cause}
			return e.runs[scratch.ID] != nil || yield(&scratch)
		}
		for _, t := range e.tracks {
			for p := range t.all() {
				if !queued(p, "") {
					return
				}
			}
		}
		for _, w := range e.windows {
			rule := w.version.rule
			if len(w.Counted) > 0 && !queued(w.group(w.Counted), fmt.Sprintf("threshold: %d of %d events so far", len(w.Counted), rule.Threshold.Count)) ||
				len(w.Gathered) > 0 && !queued(w.group(w.Gathered), fmt.Sprintf("debounce: waiting for %s of quiet", duration.Format(rule.Quiet))) {
				return
			}
		}
	}
}

// Failed returns the ids of the newest runs below before that await a retry or
// a dismissal, newest first. A zero before means from the newest.
func (e *Engine) Failed(before RunID, limit int) []RunID {
	ids := slices.Collect(maps.Keys(e.failed))
	ids = slices.DeleteFunc(ids, func(id RunID) bool { return before != RunID{} && id.Compare(before) >= 0 })
	slices.SortFunc(ids, func(a, b RunID) int { return b.Compare(a) })
	return ids[:min(len(ids), limit)]
}

// Stats count what the engine holds.
type Stats struct {
	Cursor uint64 `json:"cursor"`
	Queued int    `json:"queued"`
	Active int    `json:"active"` // running or waiting
	Failed int    `json:"failed"`
}

// Stats returns the counts.
func (e *Engine) Stats() Stats {
	s := Stats{Cursor: e.cursor, Failed: len(e.failed)}
	for _, t := range e.tracks {
		s.Queued, s.Active = s.Queued+t.queued, s.Active+t.active
	}
	return s
}

// maxSetAside bounds how many events of queued runs are copied out of the way of
// retention. A longer queue is a backlog, and holds retention up.
const maxSetAside = 10_000

// Needs is what retention must spare.
type Needs struct {
	Floor  uint64          // every event from here on
	Events map[uint64]bool // and these
	Runs   map[RunID]bool  // these finished runs
}

// Needs returns what retention must spare.
func (e *Engine) Needs() Needs {
	floor, seqs, runs := e.cursor+1, map[uint64]bool{}, map[RunID]bool{}
	need := func(list []uint64) {
		for _, seq := range list {
			seqs[seq] = true
		}
	}
	for id, needs := range e.failed {
		runs[id] = true
		need(needs)
	}
	for _, run := range e.runs {
		need(run.Needs())
		// A sink's state may point at any event that it has been handed, and a call
		// under way may yet park and look back to where it began.
		if s := run.current(); s != nil && s.Attempt != nil &&
			(len(s.Attempt.Await) > 0 && s.Kind != ruleset.KindWait || s.Attempt.Calling && s.Attempt.Misses == 0) {
			floor = min(floor, s.Place+1)
		}
	}
	for _, w := range e.windows {
		for _, h := range slices.Concat(w.Counted, w.Gathered) {
			seqs[h.Seq] = true
		}
	}
	backlog := e.Stats().Queued > maxSetAside
	for _, t := range e.tracks {
		for p := range t.all() {
			if backlog {
				floor = min(floor, p.seq)
				continue
			}
			for _, ref := range p.refs() {
				seqs[ref.Seq] = true
			}
		}
	}
	return Needs{floor, seqs, runs}
}
