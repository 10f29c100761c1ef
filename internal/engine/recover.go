package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/bus"
)

// A Recovery rebuilds an Engine from its commits. Call Apply with each in
// order, then Recall with each event that Lookback names, then Resume.
type Recovery struct {
	cfg             Config
	whole, snapshot *replay // the second is a snapshot that may yet prove cut short
}

type replay struct {
	*Engine
	queued fifo[pending]
	// begun has, for a run that left the queue, how long queued was by then.
	begun map[RunID]int
}

// Recover starts a recovery.
func Recover(cfg Config) *Recovery { return &Recovery{cfg: cfg, whole: newReplay(cfg)} }

func newReplay(cfg Config) *replay { return &replay{Engine: New(cfg), begun: map[RunID]int{}} }

// Apply replays one commit.
func (r *Recovery) Apply(c *Commit) {
	if c.Snapshot == 1 {
		r.snapshot = newReplay(r.cfg)
	}
	switch {
	case c.Snapshot == 0:
		r.snapshot = nil
		r.whole.apply(c)
	case r.snapshot != nil:
		if r.snapshot.apply(c); !c.More {
			r.whole, r.snapshot = r.snapshot, nil
		}
	}
}

func (r *replay) apply(c *Commit) {
	r.cursor, r.clock = c.Cursor, c.Clock
	for _, v := range c.Rules {
		*r.versionOf(v.Hash) = version{name: v.Name, hash: v.Hash, saved: v.Saved}
	}
	for _, q := range c.Queued {
		p := pending{seq: q.ID.Seq, n: q.ID.N, item: q.Item, version: r.versionOf(q.Hash), key: q.Key, cause: q.Cause}
		if q.ID.Part > 0 || q.Group != nil {
			p.more = &pendingMore{q.ID.Part, q.Group}
		}
		r.queued.push(p)
	}
	for _, id := range c.Filed {
		delete(r.runs, id)
	}
	for _, run := range c.Runs {
		r.runs[run.ID] = &open{Run: run, version: r.versionOf(run.Hash)}
		if run.Status != Queued && r.queued.length > 0 {
			r.begun[run.ID] = r.queued.length
		}
		if delete(r.failed, run.ID); run.Status == Failed {
			r.failed[run.ID] = run.Needs()
		}
	}
	for _, f := range c.Failed {
		r.failed[f.ID] = f.Needs
	}
	for _, w := range c.Windows {
		key := windowKey{w.Rule, w.Key}
		if delete(r.windows, key); !w.empty() {
			r.windows[key] = &window{Window: *w, version: r.versionOf(w.Hash)}
		}
	}
	for _, s := range c.Silences {
		r.setSilence(s)
	}
	for _, s := range c.Schedules {
		if delete(r.schedules, s.Rule); !s.Due.IsZero() {
			r.schedules[s.Rule] = &schedule{Schedule: s}
		}
	}
	for _, job := range c.Jobs {
		r.jobs.add(job)
	}
	for _, event := range c.Outbox {
		r.outbox.add(event)
	}
	for _, id := range c.Sent {
		r.outbox.remove(id)
	}
	for _, entry := range c.Ledger {
		r.setEntry(entry)
	}
}

func (r *replay) versionOf(hash string) *version {
	if r.versions[hash] == nil {
		r.versions[hash] = &version{hash: hash}
	}
	return r.versions[hash]
}

// Lookback returns the events that open runs may yet want to look back on.
func (r *Recovery) Lookback() (first, last uint64) {
	e := r.whole
	first, last = e.cursor+1, e.cursor
	for _, run := range e.runs {
		if !run.Status.Final() {
			first = min(first, run.ID.Seq)
		}
	}
	if e.queued.length > 0 {
		first = min(first, e.queued.first().seq)
	}
	return max(first, last+1-min(last, 2*segmentSize)), last
}

// Recall puts one of those events back in the index of tags.
func (r *Recovery) Recall(event bus.Event) {
	r.whole.outbox.noteStored(event)
	if !event.Reserved {
		r.whole.recent.add(event)
	}
}

// Resume returns the engine, with every run ready to go on from where it was.
// The events in its Outbox are the driver's to publish, once it has caught up.
func (r *Recovery) Resume() *Engine {
	e := r.whole.Engine
	for _, v := range e.versions {
		if v.rule = e.currentRule(v.name); v.rule != nil && v.rule.Hash == v.hash {
			continue
		}
		v.rule, v.err = e.cfg.Rules.Restore(v.saved)
		if v.err != nil {
			v.rule = nil
		}
	}
	runs := slices.SortedFunc(maps.Values(e.runs), func(a, b *open) int { return a.ID.Compare(b.ID) })
	for _, run := range runs {
		if run.Status == Running || run.Status == Waiting {
			t := e.track(run.Rule)
			if t.active++; ordered(run.version, run.Key) {
				t.lanes[run.Key] = nil
			}
		}
	}
	for i := 0; r.whole.queued.length > 0; i++ {
		if p := r.whole.queued.pop(); i >= r.whole.begun[p.id()] {
			t := e.track(p.version.name)
			t.backlog.push(p)
			t.queued++
			e.stir(t)
		}
	}
	for _, run := range runs {
		e.resume(run)
	}
	for _, w := range slices.Collect(maps.Values(e.windows)) {
		e.settle(w)
	}
	e.reschedule()
	return e
}

func (e *Engine) resume(run *open) {
	switch {
	case run.Status == Queued:
	case run.Closing:
		e.issue(run)
	case run.Status.Final():
		e.fileIfSettled(run)
	case run.version.rule == nil:
		e.end(run, Failed, fmt.Sprintf("the rule that this run began with no longer loads: %v", run.version.err))
	case run.Status == Waiting:
		e.suspend(run)
	default:
		e.watch(run)
		e.call(run)
	}
}
