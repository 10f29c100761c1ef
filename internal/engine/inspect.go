package engine

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
)

// A Filter picks runs. Its zero fields pick all.
type Filter struct {
	ID     RunID  `json:"id,omitzero"`
	Before RunID  `json:"before,omitzero"` // only older ids
	Rule   string `json:"rule,omitempty"`
	Status Status `json:"status,omitempty"`
	Cause  string `json:"cause,omitempty"` // the id of the run that led to it, or of one above that
	Events Span   `json:"events,omitzero"` // in which one of the run's events must lie
	// Children are picked only by their ID, by their Parent, or by their Minion.
	Parent RunID `json:"parent,omitzero"`
	// Minion also picks the runs that have yet to learn theirs from their event.
	Minion string `json:"minion,omitempty"`
	// Jobs, which are sorted, widen Minion to the runs that began one of them.
	Jobs []string `json:"jobs,omitempty"`

	// WithoutParts has the run with ID come as those of a list do.
	WithoutParts bool `json:"without_parts,omitempty"`

	withChildren bool
}

// Picks reports whether run passes the filter.
func (f Filter) Picks(run *Run) bool {
	switch {
	case !f.ID.IsZero() && f.ID != run.ID:
		return false
	case !f.Parent.IsZero() && (!run.ID.IsChild() || run.ID.Parent() != f.Parent):
		return false
	case f.Minion != "" && f.Minion != run.Minion && !run.Created.IsZero() && !run.beganAny(f.Jobs):
		return false
	case run.ID.IsChild() && f.ID.IsZero() && f.Parent.IsZero() && f.Minion == "" && !f.withChildren:
		return false
	case !f.Before.IsZero() && run.ID.Compare(f.Before) >= 0:
		return false
	case f.Rule != "" && f.Rule != run.Rule:
		return false
	case f.Status != "" && f.Status != run.Status:
		return false
	case f.Cause != "" && !IsCausedWithin(run.Cause, f.Cause):
		return false
	case f.Events.IsZero():
		return true
	}
	return slices.ContainsFunc(run.Events, func(ref Ref) bool { return f.Events.Contains(ref.Seq) })
}

func (r *Run) beganAny(sortedJobs []string) bool {
	isAmong := func(job string) bool {
		_, found := slices.BinarySearch(sortedJobs, job)
		return found
	}
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return slices.ContainsFunc(s.Jobs, isAmong) })
}

// IsCausedWithin reports whether cause names the run with this id, or a child at any depth below it.
func IsCausedWithin(cause *event.Cause, id string) bool {
	return cause != nil && (cause.Run == id || strings.HasPrefix(cause.Run, id+"-"))
}

// Runs returns copies of the newest runs that the engine holds, newest first.
// Queued ones come without the details of their events, and nests come with their
// parts only if the filter has an ID.
func (e *Engine) Runs(f Filter, limit int) []*Run {
	ids := e.newestIDs(f, limit)
	if len(ids) == 0 {
		return nil
	}
	oldest := ids[0]
	var found []*Run
	for run := range e.picked(f) {
		if run.ID.Compare(oldest) >= 0 {
			found = append(found, e.copyOf(run, f))
		}
	}
	slices.SortFunc(found, func(a, b *Run) int { return b.ID.Compare(a.ID) })
	return found
}

// Records returns whole copies of all the runs that the engine holds, children too, newest first.
// Unlike those of Runs, they are fit to be stored.
func (e *Engine) Records() []*Run {
	var records []*Run
	for run := range e.picked(Filter{withChildren: true}) {
		record := run.Clone()
		record.Events = slices.Clone(run.Events)
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b *Run) int { return b.ID.Compare(a.ID) })
	return records
}

func (e *Engine) copyOf(run *Run, f Filter) *Run {
	copied := run.Clone()
	copied.Events = slices.Clone(run.Events)
	e.enliven(copied)
	if f.ID.IsZero() || f.WithoutParts {
		copied.Earlier = nil
		for i, s := range copied.Steps {
			if s.Nest != nil {
				copied.Steps[i].Nest = s.Nest.header()
			}
		}
	}
	return copied
}

func (e *Engine) holdOfRecord(run *Run) hold {
	return e.holdOfQueued(pending{
		version: cmp.Or(e.versions[run.Hash], &version{name: run.Rule}),
		key:     run.Key,
		extra:   &pendingExtra{part: run.ID.Part, ignoresWindow: run.IgnoresWindow},
	})
}

// newestIDs comes first, so that a million queued runs are not each copied. It
// returns them oldest first.
func (e *Engine) newestIDs(f Filter, limit int) []RunID {
	var ids []RunID
	keepNewest := func() {
		slices.SortFunc(ids, RunID.Compare)
		ids = slices.Delete(ids, 0, max(len(ids)-limit, 0))
	}
	for run := range e.picked(f) {
		ids = append(ids, run.ID)
		if len(ids)/2 > limit {
			keepNewest()
		}
	}
	keepNewest()
	return ids
}

// picked yields the runs that f picks, in one value that is reused for those that are queued.
func (e *Engine) picked(f Filter) iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		offer := func(run *Run) bool { return run.ID.isDetached() || !f.Picks(run) || yield(run) }
		if run := e.runs[f.ID]; run != nil {
			offer(run.Run)
			return
		}
		if f.ID.IsChild() {
			return // it never queues
		}
		for _, run := range e.runs {
			if !offer(run.Run) {
				return
			}
		}
		if f.Status != "" && f.Status != Queued || !f.Parent.IsZero() {
			return
		}
		var scratch Run
		for p, reason := range e.allPending() {
			if e.runs[p.id()] != nil {
				continue // a retry, which has been offered above
			}
			scratch = Run{
				ID:     p.id(),
				Rule:   p.version.name,
				Key:    p.key,
				Status: Queued,
				Reason: reason,
				Events: append(scratch.Events[:0], p.refs()...),
				Cause:  p.cause,

				IgnoresWindow: p.ignoresWindow(),
			}
			if !offer(&scratch) {
				return
			}
		}
	}
}

// allPending yields the runs in queues and in windows, the latter with what they wait for.
func (e *Engine) allPending() iter.Seq2[pending, string] {
	return func(yield func(pending, string) bool) {
		for _, q := range e.queues {
			for p := range q.all() {
				if !yield(p, "") {
					return
				}
			}
		}
		for _, w := range e.windows {
			if len(w.Counted) > 0 && !yield(w.group(w.Counted), w.whyCounted()) {
				return
			}
			if len(w.Gathered) > 0 && !yield(w.group(w.Gathered), w.whyGathered()) {
				return
			}
		}
	}
}

func (w *window) whyCounted() string {
	return fmt.Sprintf("threshold: %d of %d events so far", len(w.Counted), w.version.limits().Threshold.Count)
}

func (w *window) whyGathered() string {
	return fmt.Sprintf("debounce: waiting for %s of quiet", duration.Format(w.version.limits().Quiet))
}

// Failed returns the ids of the newest runs below before that await a retry or
// a dismissal, newest first. A zero before means from the newest.
func (e *Engine) Failed(before RunID, limit int) []RunID {
	var ids []RunID
	for id := range e.failed {
		if before.IsZero() || id.Compare(before) < 0 {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b RunID) int { return b.Compare(a) })
	return ids[:min(len(ids), limit)]
}

// FailedRefs returns what each run that awaits a retry or a dismissal refers to.
func (e *Engine) FailedRefs() map[RunID]Refs { return maps.Clone(e.failed) }

// IsOpen reports whether the engine holds the run's record, which history may not have yet.
func (e *Engine) IsOpen(id RunID) bool { return e.runs[id] != nil }

// Stats count what the engine holds.
type Stats struct {
	Cursor uint64 `json:"cursor"`
	Queued int    `json:"queued"`
	Active int    `json:"active"` // running or waiting
	Failed int    `json:"failed"`
	// Unaudited counts the changes that the audit log may lack.
	Unaudited int `json:"unaudited,omitempty"`
}

// Stats returns the counts.
func (e *Engine) Stats() Stats {
	s := Stats{Cursor: e.cursor, Failed: len(e.failed), Unaudited: len(e.unaudited.records)}
	for _, q := range e.queues {
		s.Queued += q.queued
		s.Active += q.active
	}
	return s
}
