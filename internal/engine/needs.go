package engine

import (
	"cmp"
	"slices"
	"time"
)

// maxSetAside bounds how many events of queued runs are copied out of the way of
// retention. A longer queue is a backlog, and holds retention up.
const maxSetAside = 10_000

// lookbackHold is for how long a call under way keeps the events since it began.
const lookbackHold = time.Minute

// Needs is what retention must spare.
type Needs struct {
	// Floor is the first event that should stay, with all after it. To make room,
	// those below HardFloor may go all the same.
	Floor, HardFloor uint64

	Events map[uint64]bool
	Values map[uint64]bool
	Runs   map[RunID]bool // finished ones
}

func (n *Needs) addEvents(seqs ...uint64) {
	for _, seq := range seqs {
		n.Events[seq] = true
	}
}

func (n *Needs) add(refs Refs) {
	n.addEvents(refs.Events...)
	for _, seq := range refs.Values {
		n.Values[seq] = true
	}
	for _, id := range refs.Runs {
		n.Runs[id] = true
	}
}

// Needs returns what retention must spare.
func (e *Engine) Needs() Needs {
	needs := Needs{
		Floor:     e.cursor + 1,
		HardFloor: e.cursor + 1,
		Events:    map[uint64]bool{},
		Values:    map[uint64]bool{},
		Runs:      map[RunID]bool{},
	}
	for id, refs := range e.failed {
		needs.Runs[id] = true
		needs.add(refs)
	}
	for _, run := range e.runs {
		needs.add(run.Refs())
		if s := run.current(); s != nil && s.Attempt != nil {
			e.addFloors(&needs, s)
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
				needs.HardFloor = min(needs.HardFloor, p.seq)
				continue
			}
			for _, ref := range p.refs() {
				needs.addEvents(ref.Seq)
			}
		}
	}
	needs.Floor = min(needs.Floor, needs.HardFloor)
	return needs
}

// addFloors spares the events that a step may want, and that cannot be named yet.
func (e *Engine) addFloors(needs *Needs, s *Step) {
	a := s.Attempt
	// A call may yet park, and look back for a reply that was quicker than its report.
	// One that takes long is no such call, and must not stop all retention.
	isFresh := a.Calling && a.Misses == 0 && a.OwnTime(e.cfg.Now()).Sub(a.Called) < lookbackHold
	if isFresh {
		needs.Floor = min(needs.Floor, cmp.Or(a.Seen, s.Cursor)+1)
	}
	// A state from format 1 may point at any event since its step started.
	if !a.Tracked && len(a.Await) > 0 && s.callsASink() {
		needs.HardFloor = min(needs.HardFloor, s.Cursor+1)
	}
}
