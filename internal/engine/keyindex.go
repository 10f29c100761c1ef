package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A keyIndex serves one wait step whose condition holds an equality between the
// awaited event and the run. It works out each event's side of that once, and
// looks the waiting runs up by it, so that no event is tried against them all.
//
// It lasts while its rule has runs.
type keyIndex struct {
	rule    string
	def     *ruleset.Step
	waiting watchSets // by key

	// The index knows every event from since on: those in old and young, by key.
	since      uint64
	youngSince uint64
	old, young map[string][]keyedEvent
	youngCount int
}

type keyedEvent struct {
	seq         uint64
	tag, minion string
}

// A waitID names a step in one version of a rule.
type waitID struct{ hash, step string }

// anyKey is the key of an event on which the condition cannot be evaluated. Each
// run is shown it, and so fails with the reason.
const anyKey = ""

// indexKeys makes sure that the waits of a rule have their indexes, which then
// know the events from since on.
func (e *Engine) indexKeys(v *version, since uint64) {
	if v.rule == nil {
		return
	}
	for _, def := range v.rule.KeyedWaits() {
		id := waitID{hash: v.hash, step: def.Address}
		if e.keyIndexes[id] == nil {
			e.keyIndexes[id] = &keyIndex{
				rule:       v.name,
				def:        def,
				waiting:    watchSets{},
				since:      since,
				youngSince: since,
				young:      map[string][]keyedEvent{},
			}
		}
	}
}

// keyIndexOf returns the index that serves a run's parked step, or nil.
func (e *Engine) keyIndexOf(run *openRun) *keyIndex {
	s := run.current()
	if s.Attempt.Key == "" {
		return nil
	}
	return e.keyIndexes[waitID{hash: run.version.hash, step: run.definition(s).Address}]
}

func (e *Engine) dropIdleKeyIndexes() {
	maps.DeleteFunc(e.keyIndexes, func(_ waitID, x *keyIndex) bool {
		q := e.queue(x.rule)
		return q.active == 0 && q.queued == 0
	})
}

// add indexes an event, and returns the watches that it meets.
func (x *keyIndex) add(ev *ruleset.Event) []watch {
	if !x.def.MayAwait(ev.Tag) {
		return nil
	}
	key, err := x.def.EventKey(ev)
	if err != nil {
		key = anyKey
	}
	if x.youngCount == segmentSize {
		x.old = x.young
		x.since = x.youngSince
		x.young = map[string][]keyedEvent{}
		x.youngSince = ev.Seq
		x.youngCount = 0
	}
	x.young[key] = append(x.young[key], keyedEvent{seq: ev.Seq, tag: ev.Tag, minion: ev.Minion})
	x.youngCount++

	sets := []watchSet{x.waiting[key]}
	if key == anyKey {
		sets = slices.Collect(maps.Values(x.waiting))
	}
	var met []watch
	for _, set := range sets {
		for w := range set {
			if Meets(w.run.current().Attempt.Await[w.await], ev.Tag, ev.Minion) {
				met = append(met, w)
			}
		}
	}
	return met
}

// matching yields the sequence numbers past after of the events with key that meet await.
func (x *keyIndex) matching(key string, await sinks.Await, after uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, events := range [][]keyedEvent{x.young[key], x.young[anyKey], x.old[key], x.old[anyKey]} {
			for _, ev := range slices.Backward(events) {
				if ev.seq <= after {
					break
				}
				if Meets(await, ev.tag, ev.minion) && !yield(ev.seq) {
					return
				}
			}
		}
	}
}
