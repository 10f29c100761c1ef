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

// anyMinion is the Minion of an Await that takes the events of all.
const anyMinion = ""

// waiters finds the parked runs that an event concerns, by pattern and then by minion.
type waiters struct {
	byTag glob.Index[map[string]watchSet]
}

func (ws *waiters) add(await sinks.Await, w watch) {
	byMinion := ws.byTag.Get(await.Tag)
	if byMinion == nil {
		byMinion = map[string]watchSet{}
		ws.byTag.Put(await.Tag, byMinion)
	}
	if byMinion[await.Minion] == nil {
		byMinion[await.Minion] = watchSet{}
	}
	byMinion[await.Minion][w] = struct{}{}
}

func (ws *waiters) remove(await sinks.Await, w watch) {
	byMinion := ws.byTag.Get(await.Tag)
	delete(byMinion[await.Minion], w)
	if len(byMinion[await.Minion]) == 0 {
		delete(byMinion, await.Minion)
	}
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
	if oldest := e.recent.oldest(e.cursor); a.Seen+1 < oldest {
		a.Unseen = Span{First: cmp.Or(a.Unseen.First, a.Seen+1), Last: oldest - 1}
	}
	matches := slices.Clone(a.Matches)
	for i, await := range a.Await {
		for seq := range e.recent.matching(await, a.Seen) {
			matches = append(matches, seq)
			a.Counts[i]++
		}
		e.waiters.add(await, watch{run: run, await: i})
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
	for i, await := range a.Await {
		e.waiters.remove(await, watch{run: run, await: i})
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
		e.recordWaitersProgress()
	}
	if ev.Reserved {
		return
	}
	e.recent.add(ev.Event)
	var concerned []*openRun
	for _, w := range e.waiters.matching(ev) {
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
			e.call(run)
		}
	}
}

// recordWaitersProgress puts on record how far the parked runs have seen, so that
// what they must see again after a restart always fits in the index.
func (e *Engine) recordWaitersProgress() {
	for _, run := range e.runs {
		if run.watching {
			e.markDirty(run)
		}
	}
}

// Meets reports whether an event with this tag and minion is one that await is for.
func Meets(await sinks.Await, tag, minion string) bool {
	fitsMinion := await.Minion == anyMinion || await.Minion == minion
	return fitsMinion && glob.Match(await.Tag, tag)
}
