package engine

import (
	"fmt"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
)

// Ingest takes in the next stored event. Timers that were due before it fire
// first, so the outcome does not depend on how late the event is read.
func (e *Engine) Ingest(event *ruleset.Event) {
	e.Advance(event.Time)
	e.cursor = event.Seq
	if event.Source == bus.SourceNatron && e.outbox.remove(event.ID) {
		e.changes.sent = append(e.changes.sent, event.ID)
	} else {
		e.outbox.noteStored(event.Event)
	}
	if event.Cause == nil {
		event.Cause = e.jobs.causeOf(event.Event)
	}
	e.offer(event)

	n := uint32(0)
	for _, rule := range e.cfg.Rules.On(event.Tag) {
		for _, match := range rule.Match(event) {
			if match.Reason == "" {
				n++
				e.consider(event, match, pending{
					seq: event.Seq, n: n, item: uint32(match.Item), version: e.version(rule), key: match.Key, cause: event.Cause,
				})
			}
		}
	}
}

// consider makes a run of a match, or records why not.
func (e *Engine) consider(event *ruleset.Event, match ruleset.Match, p pending) {
	rule, depth := p.version.rule, depthAfter(p.cause)
	// The news of a loop comes from the end of its chain, and must still get through.
	isNews := event.Source == bus.SourceNatron && glob.Match("natron/rule/*/loop", event.Tag)
	switch silence, silenced := e.silenced(p, e.clock); {
	case depth > MaxDepth && (!isNews || depth > MaxDepth+1):
		e.refuseLoop(p)
	case silenced:
		e.skip(p, silence.reason())
	case match.Err != nil:
		run := e.materialize(p)
		run.Failure = e.cfg.Clean(match.Err.Error())
		e.end(run, Failed, run.Failure)
	case rule.Threshold.Count > 0 || rule.Quiet > 0:
		e.hold(p, event)
	default:
		e.admit(p)
	}
}

func (e *Engine) refuseLoop(p pending) {
	run := e.skip(p, fmt.Sprintf("loop: a chain of %d runs, each caused by the one before, led here; the last was %s of rule %s",
		MaxDepth, p.cause.Run, p.cause.Rule))
	if p.cause.Depth == MaxDepth { // a deeper one came of this very news
		e.announce(run, "natron/rule/"+run.Rule+"/loop", p.cause, map[string]any{"depth": MaxDepth})
	}
}

// admit queues a run, unless its key is busy or its rule has had its share.
func (e *Engine) admit(p pending) {
	rule, t := p.version.rule, e.track(p.version.name)
	if rule != nil && rule.Overlap != ruleset.OverlapQueue {
		t.claimAll()
		if _, busy := t.lanes[p.key]; busy && rule.Overlap == ruleset.OverlapSkip {
			e.skip(p, "overlap: another run with this key had not ended")
			return
		}
	}
	if rule != nil && rule.Throttle.Count > 0 && e.throttled(p) {
		return
	}
	if rule != nil && rule.Overlap == ruleset.OverlapLatest {
		for _, older := range t.takeQueued(p.key) {
			e.skip(older, fmt.Sprintf("overlap: run %s came later and took its place", p.id()))
		}
	}
	e.enqueue(p)
}

// Advance fires the timers due by t. Every event stored before t must have been taken in.
func (e *Engine) Advance(t time.Time) {
	for {
		due, ok := e.timers.next()
		if !ok || due.After(t) {
			break
		}
		if due.After(e.clock) {
			e.clock = due
		}
		e.timers.pop().fire()
	}
	if t.After(e.clock) {
		e.clock = t
	}
}

// NextTimer returns when Advance next has something to do.
func (e *Engine) NextTimer() (time.Time, bool) { return e.timers.next() }
