package engine

import (
	"cmp"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A watch is one Await of one parked run.
type watch struct {
	run   *open
	await int
}

// waiters finds the parked runs that an event concerns, by pattern and then by
// minion, where "" stands for any.
type waiters struct {
	byTag glob.Index[map[string]map[watch]struct{}]
}

// watch catches a parked step up with the events that it has not seen, and has
// it offered those to come. It reports whether the step should resume at once.
func (e *Engine) watch(run *open) bool {
	a := run.current().Attempt
	if a == nil || len(a.Await) == 0 {
		return false
	}
	if oldest := e.recent.oldest(e.cursor); a.Seen+1 < oldest {
		a.Unseen = [2]uint64{cmp.Or(a.Unseen[0], a.Seen+1), oldest - 1}
	}
	a.Matches = slices.Clone(a.Matches)
	for i, await := range a.Await {
		for seq := range e.recent.matching(await, a.Seen) {
			a.Matches = append(a.Matches, seq)
			a.Counts[i]++
		}
		byMinion := e.waiters.byTag.Get(await.Tag)
		if byMinion == nil {
			byMinion = map[string]map[watch]struct{}{}
			e.waiters.byTag.Put(await.Tag, byMinion)
		}
		if byMinion[await.Minion] == nil {
			byMinion[await.Minion] = map[watch]struct{}{}
		}
		byMinion[await.Minion][watch{run, i}] = struct{}{}
	}
	slices.Sort(a.Matches)
	a.Matches, run.watching = slices.Compact(a.Matches), true
	return a.met()
}

func (e *Engine) unwatch(run *open) {
	if !run.watching {
		return
	}
	a := run.current().Attempt
	for i, await := range a.Await {
		byMinion := e.waiters.byTag.Get(await.Tag)
		if delete(byMinion[await.Minion], watch{run, i}); len(byMinion[await.Minion]) == 0 {
			delete(byMinion, await.Minion)
		}
		if len(byMinion) == 0 {
			e.waiters.byTag.Delete(await.Tag)
		}
	}
	a.Seen, run.watching = e.cursor, false
}

func (a *Attempt) met() bool {
	if a.Misses > 0 { // more events will not make the sink answer
		return false
	}
	for i, await := range a.Await {
		if a.Counts[i] >= max(await.Count, 1) {
			return true
		}
	}
	return a.Unseen[1] > 0
}

// offer shows an event to the runs that await it, and keeps its tag for those that soon may.
func (e *Engine) offer(event *ruleset.Event) {
	if event.Seq%segmentSize == 0 {
		e.noteProgress()
	}
	if event.Reserved {
		return
	}
	e.recent.add(event.Event)
	var woken []*open
	for byMinion := range e.waiters.byTag.Matching(event.Tag) {
		for _, minion := range slices.Compact([]string{"", event.Minion}) {
			for w := range byMinion[minion] {
				a := w.run.current().Attempt
				if n := len(a.Matches); n == 0 || a.Matches[n-1] != event.Seq {
					a.Matches, woken = append(a.Matches, event.Seq), append(woken, w.run)
				}
				a.Counts[w.await]++
			}
		}
	}
	slices.SortFunc(woken, func(a, b *open) int { return a.ID.Compare(b.ID) })
	for _, run := range woken {
		if run.current().Attempt.met() {
			e.call(run)
		}
	}
}

// noteProgress puts on record how far the parked runs have seen, so that what
// they must see again after a restart always fits in the index.
func (e *Engine) noteProgress() {
	for _, run := range e.runs {
		if run.watching {
			e.touch(run)
		}
	}
}

func awaits(await sinks.Await, tag, minion string) bool {
	return (await.Minion == "" || await.Minion == minion) && glob.Match(await.Tag, tag)
}
