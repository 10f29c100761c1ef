package engine

import (
	"maps"
	"slices"

	"github.com/natron/natron/internal/event"
)

// A Recovery rebuilds an Engine from its commits. Call Apply with each in
// order, then Recall with each event that Lookback names, then Resume.
type Recovery struct {
	cfg      Config
	whole    *replay
	snapshot *replay // one that may yet prove cut short
}

type replay struct {
	*Engine
	queued fifo[pending]
	// begun has, for a run that left the queue, how long queued was by then. An
	// entry for it past that is a retry.
	begun map[RunID]int
}

// Recover starts a recovery.
func Recover(cfg Config) *Recovery { return &Recovery{cfg: cfg, whole: newReplay(cfg)} }

func newReplay(cfg Config) *replay { return &replay{Engine: New(cfg), begun: map[RunID]int{}} }

// Apply replays one commit.
func (r *Recovery) Apply(c *Commit) {
	if c.Snapshot == 0 {
		r.snapshot = nil
		r.whole.apply(c)
		return
	}
	if c.Snapshot == 1 {
		r.snapshot = newReplay(r.cfg)
	}
	if r.snapshot == nil {
		return
	}
	r.snapshot.apply(c)
	if !c.More {
		r.whole = r.snapshot
		r.snapshot = nil
	}
}

func (r *replay) apply(c *Commit) {
	r.cursor = c.Cursor
	r.clock = c.Clock
	for _, v := range c.Rules {
		*r.versionOf(v.Hash) = version{name: v.Name, hash: v.Hash, saved: v.Saved}
	}
	for _, queued := range c.Queued {
		r.applyQueued(queued)
	}
	for _, id := range c.Filed {
		delete(r.runs, id)
	}
	for _, run := range c.Runs {
		r.applyRun(run)
	}
	for _, failed := range c.Failed {
		r.failed[failed.ID] = failed.Needs
	}
	for _, w := range c.Windows {
		r.applyWindow(w)
	}
	for _, s := range c.Silences {
		r.setSilence(s)
	}
	for _, s := range c.Schedules {
		r.applySchedule(s)
	}
	for _, job := range c.Jobs {
		r.jobs.add(job)
	}
	for _, ev := range c.Outbox {
		r.outbox.add(ev)
	}
	for _, id := range c.Sent {
		delete(r.outbox.events, id)
	}
	for _, entry := range c.Ledger {
		r.setEntry(entry)
	}
}

func (r *replay) applyQueued(queued QueuedRun) {
	p := pending{
		seq:     queued.ID.Seq,
		n:       queued.ID.N,
		item:    queued.Item,
		version: r.versionOf(queued.Hash),
		key:     queued.Key,
		cause:   queued.Cause,
	}
	if queued.ID.IsRedelivery() || queued.Group != nil {
		p.extra = &pendingExtra{part: queued.ID.Part, group: queued.Group}
	}
	r.queued.push(p)
}

func (r *replay) applyRun(run *Run) {
	r.runs[run.ID] = &openRun{Run: run, version: r.versionOf(run.Hash)}
	if run.Status != Queued && r.queued.length > 0 {
		r.begun[run.ID] = r.queued.length
	}
	delete(r.failed, run.ID)
	if run.Status == Failed {
		r.failed[run.ID] = run.Needs()
	}
}

func (r *replay) applyWindow(w *Window) {
	if w.isEmpty() {
		delete(r.windows, w.key())
		return
	}
	r.windows[w.key()] = &window{Window: *w, version: r.versionOf(w.Hash)}
}

func (r *replay) applySchedule(s Schedule) {
	if s.Due.IsZero() {
		delete(r.schedules, s.Rule)
		return
	}
	r.schedules[s.Rule] = &schedule{Schedule: s}
}

func (r *replay) versionOf(hash string) *version {
	if r.versions[hash] == nil {
		r.versions[hash] = &version{hash: hash}
	}
	return r.versions[hash]
}

// Lookback returns the events that open runs may yet want to look back on.
func (r *Recovery) Lookback() Span {
	state := r.whole
	first := state.cursor + 1
	for _, run := range state.runs {
		if !run.Status.Final() {
			first = min(first, run.ID.Seq)
		}
	}
	if state.queued.length > 0 {
		first = min(first, state.queued.first().seq)
	}
	indexed := min(state.cursor, 2*segmentSize)
	return Span{First: max(first, state.cursor+1-indexed), Last: state.cursor}
}

// Recall puts one of those events back in the index of tags.
func (r *Recovery) Recall(ev event.Event) {
	if ev.Source == event.SourceNatron {
		r.whole.outbox.noteStored(ev.ID)
	}
	if !ev.Reserved {
		r.whole.recent.add(ev)
	}
}

// Resume returns the engine, with every run ready to go on from where it was.
// The events in its Outbox are the driver's to publish, once it has caught up.
func (r *Recovery) Resume() *Engine {
	e := r.whole.Engine
	for _, v := range e.versions {
		e.load(v)
	}
	runs := slices.SortedFunc(maps.Values(e.runs), compareRuns)
	for _, run := range runs {
		e.reactivate(run)
	}
	r.whole.refillQueues()
	for _, run := range runs {
		e.resume(run)
	}
	for _, w := range slices.Collect(maps.Values(e.windows)) {
		e.review(w)
	}
	e.reschedule()
	return e
}

func (e *Engine) load(v *version) {
	current := e.currentRule(v.name)
	if current != nil && current.Hash == v.hash {
		v.rule = current
		return
	}
	restored, err := e.cfg.Rules.Restore(v.saved)
	if err != nil {
		v.loadError = err
		return
	}
	v.rule = restored
}

// reactivate gives a run that was under way its key back.
func (e *Engine) reactivate(run *openRun) {
	if !run.Status.isActive() {
		return
	}
	q := e.queue(run.Rule)
	q.active++
	if isOrdered(run.version, run.Key) {
		q.lanes[run.Key] = nil
	}
}

func (r *replay) refillQueues() {
	for i := 0; r.queued.length > 0; i++ {
		p := r.queued.pop()
		hasBegun := i < r.begun[p.id()]
		if !hasBegun {
			r.requeue(p)
		}
	}
}

func (e *Engine) resume(run *openRun) {
	switch {
	case run.Status == Queued:
	case run.Closing:
		e.issue(run)
	case run.Status.Final():
		e.fileIfDone(run)
	case run.version.rule == nil:
		e.end(run, Failed, run.version.whyUnusable())
	case run.Status == Waiting:
		e.suspend(run)
	default: // a call was in flight
		e.watch(run)
		e.call(run)
	}
}
