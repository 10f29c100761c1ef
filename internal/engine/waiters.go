package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A watch is one Await of one parked run.
type watch struct {
	run   *openRun
	await int // its index
}

type watchSet map[watch]struct{}

// watchSets are watches by a minion or by a key.
type watchSets map[string]watchSet

func (sets watchSets) add(name string, w watch) {
	if sets[name] == nil {
		sets[name] = watchSet{}
	}
	sets[name][w] = struct{}{}
}

func (sets watchSets) remove(name string, w watch) {
	delete(sets[name], w)
	if len(sets[name]) == 0 {
		delete(sets, name)
	}
}

// anyMinion is the Minion of an Await that takes the events of all.
const anyMinion = ""

// waiters finds the parked runs that an event concerns, by pattern and then by minion.
type waiters struct {
	byTag glob.Index[watchSets]
}

func (ws *waiters) add(await sinks.Await, w watch) {
	byMinion := ws.byTag.Get(await.Tag)
	if byMinion == nil {
		byMinion = watchSets{}
		ws.byTag.Put(await.Tag, byMinion)
	}
	byMinion.add(await.Minion, w)
}

func (ws *waiters) remove(await sinks.Await, w watch) {
	byMinion := ws.byTag.Get(await.Tag)
	byMinion.remove(await.Minion, w)
	if len(byMinion) == 0 {
		ws.byTag.Delete(await.Tag)
	}
}

// matching returns the watches that an event meets.
func (ws *waiters) matching(ev *ruleset.Event) []watch {
	var found []watch
	for byMinion := range ws.byTag.Matching(ev.Tag) {
		found = slices.AppendSeq(found, maps.Keys(byMinion[anyMinion]))
		if ev.Minion != anyMinion {
			found = slices.AppendSeq(found, maps.Keys(byMinion[ev.Minion]))
		}
	}
	return found
}

// watch catches a parked step up with the events that it has not seen, and has
// it offered those to come. Looking back is what makes a fast reply safe:
//
//  1. A step's call publishes a job.
//  2. The job's return is stored, and taken in. Nobody awaits it yet.
//  3. The call's report arrives, and parks the step to await that return.
func (e *Engine) watch(run *openRun) {
	a := run.current().Attempt
	if a == nil || len(a.Await) == 0 {
		return
	}
	keys := e.keyIndexOf(run)
	keysReachBack := keys != nil && keys.since <= a.Seen+1
	if oldest := e.recent.oldest(e.cursor); a.Seen+1 < oldest && !keysReachBack {
		a.Unseen = Span{First: cmp.Or(a.Unseen.First, a.Seen+1), Last: oldest - 1}
	}
	matches := slices.Clone(a.Matches)
	for i, await := range a.Await {
		missed := e.recent.matching(await, a.Seen)
		if keysReachBack {
			missed = keys.matching(a.Key, await, a.Seen)
		}
		for seq := range missed {
			matches = append(matches, seq)
			a.Counts[i]++
		}
		if keys != nil {
			keys.waiting.add(a.Key, watch{run: run, await: i})
		} else {
			e.waiters.add(await, watch{run: run, await: i})
		}
	}
	slices.Sort(matches)
	a.Matches = slices.Compact(matches)
	run.watching = true
}

func (e *Engine) unwatch(run *openRun) {
	if !run.watching {
		return
	}
	a := run.current().Attempt
	keys := e.keyIndexOf(run)
	for i, await := range a.Await {
		if keys != nil {
			keys.waiting.remove(a.Key, watch{run: run, await: i})
		} else {
			e.waiters.remove(await, watch{run: run, await: i})
		}
	}
	a.Seen = e.cursor
	run.watching = false
}

// isMet reports whether a parked step should resume.
func (a *Attempt) isMet() bool {
	if a.Misses > 0 { // more events will not make the sink answer
		return false
	}
	for i, await := range a.Await {
		if a.Counts[i] >= max(await.Count, 1) {
			return true
		}
	}
	return !a.Unseen.IsZero()
}

// wakeWaiters shows an event to the runs that await it, and keeps its tag for those that soon may.
func (e *Engine) wakeWaiters(ev *ruleset.Event) {
	if ev.Seq%segmentSize == 0 {
		e.recordWaitersProgress(ev.Seq - 1)
	}
	if ev.Reserved {
		return
	}
	var concerned []*openRun
	for _, w := range e.index(ev) {
		a := w.run.current().Attempt
		a.Counts[w.await]++
		isNoted := len(a.Matches) > 0 && a.Matches[len(a.Matches)-1] == ev.Seq
		if !isNoted {
			a.Matches = append(a.Matches, ev.Seq)
			concerned = append(concerned, w.run)
		}
	}
	slices.SortFunc(concerned, compareRuns)
	for _, run := range concerned {
		if run.current().Attempt.isMet() {
			e.resumeOnEvents(run)
		}
	}
}

// index remembers an event for the steps that look back, and returns the watches that it meets.
func (e *Engine) index(ev *ruleset.Event) []watch {
	e.recent.add(ev.Event)
	met := e.waiters.matching(ev)
	for _, keys := range e.keyIndexes {
		met = append(met, keys.add(ev)...)
	}
	return met
}

// recordWaitersProgress puts on record how far the parked runs have seen, so that
// what they must see again after a restart always fits in the index. One number
// serves for all that have nothing to show for it.
func (e *Engine) recordWaitersProgress(seq uint64) {
	e.changes.watched = seq
	for _, run := range e.runs {
		if run.Status != Waiting {
			continue
		}
		a := run.current().Attempt
		if a != nil && (len(a.Matches) > 0 || !a.Unseen.IsZero()) {
			e.markDirty(run)
		}
	}
}

// Meets reports whether an event with this tag and minion is one that await is for.
func Meets(await sinks.Await, tag, minion string) bool {
	fitsMinion := await.Minion == anyMinion || await.Minion == minion
	return fitsMinion && glob.Match(await.Tag, tag)
}
