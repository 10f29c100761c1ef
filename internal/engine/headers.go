package engine

import (
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/event"
)

// A header is what a run's record says of its last event.
type header struct {
	id, tag, minion string
	time            time.Time
	sender          *audit.Actor // nil unless it was sent by hand
	isManual        bool
}

// headers has those of the events seen since the last Flush. A queued run does
// not keep its own, since there may be millions; the driver reads it again.
type headers struct {
	bySeq   map[uint64]header
	blocked []blockedWork
	filed   map[RunID]*Run // the failed children that have been read from history
}

// blockedWork goes on once the run has its header.
type blockedWork struct {
	run  *openRun
	then func(*openRun)
}

func (h *headers) has(seq uint64) bool {
	_, known := h.bySeq[seq]
	return known
}

// Supply gives the engine an event that Dispatch asked for. For one that is no
// longer stored, it takes an event with nothing but its Seq.
func (e *Engine) Supply(ev event.Event) {
	if e.headers.bySeq == nil {
		e.headers.bySeq = map[uint64]header{}
	}
	h := header{
		id:       ev.ID,
		tag:      event.ShownTag(ev),
		minion:   ev.Minion,
		sender:   event.SenderOf(ev),
		isManual: ev.Source == event.SourceManual,
	}
	if !ev.Time.IsZero() {
		h.time = e.corrections.TimeOf(ev)
	}
	e.headers.bySeq[ev.Seq] = h
}

// Missing is what the engine cannot go on without, and its driver must read.
type Missing struct {
	Events []uint64 // for Supply
	Runs   []RunID  // for SupplyRun
}

// IsZero reports whether nothing is missing.
func (m Missing) IsZero() bool { return len(m.Events) == 0 && len(m.Runs) == 0 }

// Dispatch starts the runs that have room. Supply what is missing and call it
// again, until nothing is.
func (e *Engine) Dispatch() Missing {
	missing := Missing{Events: e.unblock()}
	if !missing.IsZero() {
		return missing
	}
	for _, q := range e.changes.queues {
		e.startQueued(q, &missing)
	}
	return missing
}

func (e *Engine) unblock() (missing []uint64) {
	for len(e.headers.blocked) > 0 {
		work := e.headers.blocked[0]
		if seq := work.run.LastEvent().Seq; !e.headers.has(seq) {
			return []uint64{seq}
		}
		e.headers.blocked = e.headers.blocked[1:]
		e.describe(work.run)
		work.then(work.run)
	}
	return nil
}

// open gives a queued run its full record, and calls then with it: at once, or
// from Dispatch if its event must be read first.
func (e *Engine) open(p pending, then func(*openRun)) {
	if retried := e.runs[p.id()]; retried != nil {
		e.markDirty(retried)
		then(retried)
		return
	}
	run := &openRun{Run: p.outline(), version: p.version}
	e.runs[run.ID] = run
	e.markDirty(run)
	e.changes.size += len(run.Events) * recordSize
	if !e.headers.has(p.lastSeq()) {
		e.headers.blocked = append(e.headers.blocked, blockedWork{run: run, then: then})
		return
	}
	e.describe(run)
	then(run)
}

func (e *Engine) describe(run *openRun) {
	last := run.LastEvent()
	h := e.headers.bySeq[last.Seq]
	run.Tag = h.tag
	run.Minion = h.minion
	run.Created = h.time
	if last.ID == "" {
		last.ID = h.id
	}
	if h.sender == nil {
		return
	}
	last.By = h.sender.Name
	if h.isManual {
		run.addDeed(Deed{Time: h.time, Action: audit.Start}, *h.sender)
	}
}
