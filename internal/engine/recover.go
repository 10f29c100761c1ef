package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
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
	queued line
	// begun has, for a run that left the queue, how long queued was by then. An
	// entry for it past that is a retry.
	begun  map[RunID]int
	wall   time.Time // of the last commit
	damage error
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
	r.wall = c.Wall
	if c.Watched > 0 {
		r.applyWatched(c.Watched)
	}
	for _, correction := range c.Corrections {
		r.corrections = r.corrections.with(correction)
	}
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
	for _, change := range c.Changed {
		r.applyChange(change)
	}
	for _, failed := range c.Failed {
		r.failed[failed.ID] = failed.Refs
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
	r.unaudited.records = append(r.unaudited.records, c.Audit...)
	r.unaudited.advance(c.Audited)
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
	if queued.ID.IsRedelivery() || queued.Group != nil || queued.IgnoresWindow {
		p.extra = &pendingExtra{
			part:          queued.ID.Part,
			path:          queued.ID.Path,
			group:         queued.Group,
			ignoresWindow: queued.IgnoresWindow,
		}
	}
	r.queued.push(p)
}

func (r *replay) applyRun(run *Run) {
	r.runs[run.ID] = &openRun{Run: run, version: r.versionOf(run.Hash)}
	if run.Status != Queued && r.queued.length > 0 && !run.ID.IsChild() {
		r.begun[run.ID] = r.queued.length
	}
	delete(r.failed, run.ID)
	r.noteIfFailed(run)
}

func (r *replay) noteIfFailed(run *Run) {
	if run.Status == Failed && !run.ID.IsChild() {
		r.failed[run.ID] = run.Refs()
	}
}

func (r *replay) applyChange(change RunChange) {
	run := r.runs[change.ID]
	if run == nil || !change.applyTo(run.Run) {
		delete(r.runs, change.ID)
		r.damage = fmt.Errorf("a change to run %s follows no record of it", change.ID)
		return
	}
	r.noteIfFailed(run.Run)
}

// applyWatched spares the parked steps from looking at events again after a restart.
func (r *replay) applyWatched(seq uint64) {
	for _, run := range r.runs {
		if run.Status != Waiting {
			continue
		}
		if a := run.current().Attempt; a != nil {
			a.Seen = max(a.Seen, seq)
		}
	}
}

func (r *replay) applyWindow(change WindowChange) {
	var was Window
	if w := r.windows[change.key()]; w != nil {
		was = w.Window
	}
	w, fits := change.appliedTo(was)
	if !fits {
		r.damage = fmt.Errorf("a change to a window of rule %s follows no record of it", w.Rule)
	}
	if w.isEmpty() {
		delete(r.windows, w.key())
		return
	}
	r.windows[w.key()] = &window{Window: w, version: r.versionOf(w.Hash), saved: w.lengths()}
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

// Err reports commits that do not fit together, which means that some are missing.
// Apply has passed over what did not fit.
func (r *Recovery) Err() error { return r.whole.damage }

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
	lookback := Span{First: max(first, state.cursor+1-indexed), Last: state.cursor}
	for _, v := range state.versions {
		state.load(v)
		state.indexKeys(v, lookback.First)
	}
	return lookback
}

// NeedsData reports whether Recall looks at the data of an event with this tag.
func (r *Recovery) NeedsData(tag string) bool {
	for _, x := range r.whole.keyIndexes {
		if x.def.MayAwait(tag) {
			return true
		}
	}
	return false
}

// SetBack returns how far the wall clock is behind that of the last commit, if
// that is more than clocks may differ. Resume allows for it.
func (r *Recovery) SetBack() time.Duration {
	behind := duration.Later(r.whole.wall, r.whole.clock).Sub(r.cfg.Now())
	if behind <= maxSkew {
		return 0
	}
	return behind
}

// Recall puts one of those events back in the index of tags.
func (r *Recovery) Recall(ev event.Event) {
	if ev.Source == event.SourceNatron {
		r.whole.outbox.noteStored(ev.ID)
	}
	if !ev.Reserved {
		r.whole.index(ruleset.NewEvent(ev))
	}
}

// Resume returns the engine, with every run ready to go on from where it was.
// The events in its Outbox are the driver's to publish, once it has caught up.
func (r *Recovery) Resume() *Engine {
	e := r.whole.Engine
	runs := slices.SortedFunc(maps.Values(e.runs), compareRuns)
	for _, run := range runs {
		run.markSaved()
		e.reactivate(run)
		e.adoptQuestion(run)
	}
	r.allowForSetBack()
	r.whole.refillQueues()
	for _, run := range runs {
		e.resume(run)
	}
	for _, w := range slices.Collect(maps.Values(e.windows)) {
		e.review(w)
	}
	e.reschedule()
	e.noteProgress(runs)
	return e
}

func (r *Recovery) allowForSetBack() {
	behind := r.SetBack()
	switch {
	case behind == 0:
	case r.whole.wall.IsZero():
		// Format 1 has no Wall, and let one wrong stamp move its clock. Deadlines
		// went by the wall clock, and are right as they are.
		r.whole.clock = r.cfg.Now()
	default:
		r.whole.ClockJumped(-behind, r.whole.cursor)
	}
}

func (e *Engine) load(v *version) {
	current := e.cfg.Rules.Named(v.name)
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

func (r *replay) refillQueues() {
	for i := 0; r.queued.length > 0; i++ {
		p := r.queued.pop()
		hasBegun := i < r.begun[p.id()]
		if !hasBegun {
			r.requeue(p)
		}
	}
}
