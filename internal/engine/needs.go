package engine

import (
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
)

// maxSetAside bounds how many events of queued runs are copied out of the way of
// retention. A longer queue is a backlog, and holds retention up.
const maxSetAside = 10_000

// Needs is what retention must spare.
type Needs struct {
	Floor  uint64          // every event from here on
	Events map[uint64]bool // and these
	Runs   map[RunID]bool  // these finished runs
}

func (n *Needs) addEvents(seqs ...uint64) {
	for _, seq := range seqs {
		n.Events[seq] = true
	}
}

// Needs returns what retention must spare.
func (e *Engine) Needs() Needs {
	needs := Needs{Floor: e.cursor + 1, Events: map[uint64]bool{}, Runs: map[RunID]bool{}}
	for id, seqs := range e.failed {
		needs.Runs[id] = true
		needs.addEvents(seqs...)
	}
	for _, run := range e.runs {
		needs.addEvents(run.Needs()...)
		if s := run.current(); s != nil && s.mayReadAnyEvent() {
			needs.Floor = min(needs.Floor, s.Cursor+1)
		}
	}
	for _, w := range e.windows {
		for _, held := range slices.Concat(w.Counted, w.Gathered) {
			needs.addEvents(held.Seq)
		}
	}
	isBacklog := e.Stats().Queued > maxSetAside
	for _, q := range e.queues {
		for p := range q.all() {
			if isBacklog {
				needs.Floor = min(needs.Floor, p.seq)
				continue
			}
			for _, ref := range p.refs() {
				needs.addEvents(ref.Seq)
			}
		}
	}
	return needs
}

// mayReadAnyEvent reports whether the step may want any event since it started. A
// sink's state may point at any that it has been handed, and a call under way may
// yet park and look back to where it began.
func (s *Step) mayReadAnyEvent() bool {
	a := s.Attempt
	if a == nil {
		return false
	}
	sinkAwaits := len(a.Await) > 0 && s.Kind != ruleset.KindWait
	isFirstCall := a.Calling && a.Misses == 0
	return sinkAwaits || isFirstCall
}
