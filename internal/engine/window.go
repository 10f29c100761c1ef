package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

type windowKey struct{ rule, key string }

// A Window is what threshold, debounce and throttle remember of one rule and
// key. It is stored.
type Window struct {
	Rule string `json:"rule"`
	Key  string `json:"key,omitempty"`
	Hash string `json:"hash"` // of the rule, as of the latest event
	// Counted events have yet to reach the threshold. Gathered ones wait for quiet.
	Counted  []Held    `json:"counted,omitempty"`
	Gathered []Held    `json:"gathered,omitempty"`
	Opened   time.Time `json:"opened,omitzero"` // when gathering began
	// Passed has the times of the runs that throttle let through.
	Passed []time.Time `json:"passed,omitempty"`
	// Announced is when throttle last sent its event.
	Announced time.Time `json:"told,omitzero"`
}

// A Held is an event in a window.
type Held struct {
	Ref
	N     uint32       `json:"n"`
	Time  time.Time    `json:"time"`
	Cause *event.Cause `json:"cause,omitempty"`
	// Distinct is that of the event's match.
	Distinct string `json:"distinct,omitempty"`
}

func (w *Window) isEmpty() bool {
	return len(w.Counted) == 0 && len(w.Gathered) == 0 && len(w.Passed) == 0 && w.Announced.IsZero()
}

func (w *Window) key() windowKey { return windowKey{rule: w.Rule, key: w.Key} }

type window struct {
	Window
	version *version
	timer   timer
	dirty   bool
	// saved says how many items at the front of each list the journal has.
	saved listLengths
}

func (e *Engine) window(p pending) *window {
	key := windowKey{rule: p.version.name, key: p.key}
	w := e.windows[key]
	if w == nil {
		w = &window{Window: Window{Rule: key.rule, Key: key.key}}
		e.windows[key] = w
	}
	w.version = p.version
	w.Hash = p.version.hash
	return w
}

// holdInWindow keeps an event back for threshold and then debounce, if its rule has either.
func (e *Engine) holdInWindow(c *candidate) bool {
	rule := c.version.rule
	if rule.Threshold.Count == 0 && rule.Quiet == 0 {
		return false
	}
	w := e.window(c.pending)
	ref := Ref{Seq: c.seq, Item: int(c.item), ID: c.event.ID}
	if sender := event.SenderOf(c.event); sender != nil {
		ref.By = sender.Name
	}
	e.dropRepeated(w, c.distinct)
	w.Counted = append(w.Counted, Held{Ref: ref, N: c.n, Time: e.clock, Cause: c.cause, Distinct: c.distinct})
	if len(w.Counted) >= rule.Threshold.Count {
		if len(w.Gathered) == 0 {
			w.Opened = e.clock
		}
		w.Gathered = append(w.Gathered, w.Counted...)
		w.Counted = nil
		w.saved.Counted = 0
	}
	e.review(w)
	return true
}

// dropRepeated makes room for a newer event with the same value of threshold.distinct.
func (e *Engine) dropRepeated(w *window, distinct string) {
	if distinct == "" {
		return
	}
	i := slices.IndexFunc(w.Counted, func(held Held) bool { return held.Distinct == distinct })
	if i < 0 {
		return
	}
	e.skip(w.group(w.Counted[i:i+1]), "threshold: a later event had the same distinct value, and counts in its place")
	w.Counted = slices.Concat(w.Counted[:i], w.Counted[i+1:])
	w.saved.Counted = 0
}

// stopThrottled counts a run against its rule's share, or skips it.
func (e *Engine) stopThrottled(c *candidate) bool {
	limit := c.version.limits().Throttle
	if limit.Count == 0 {
		return false
	}
	w := e.window(c.pending)
	defer e.review(w)
	if len(w.Passed) < limit.Count {
		w.Passed = append(w.Passed, e.clock)
		return false
	}
	isFirst := w.Announced.IsZero()
	if isFirst {
		w.Announced = e.clock
	}
	per := duration.Format(limit.Span)
	e.open(c.pending, func(run *openRun) {
		e.end(run, Skipped, fmt.Sprintf("throttle: the limit of %d per %s was reached", limit.Count, per))
		if isFirst {
			e.announce(run, ruleTag(run.Rule, "throttled"), run.AsCause(), map[string]any{"limit": limit.Count, "per": per})
		}
	})
	return true
}

// group makes one run of events. It is as deep as the deepest of them.
func (w *window) group(events []Held) pending {
	p := pending{seq: events[0].Seq, n: events[0].N, version: w.version, key: w.Key, extra: &pendingExtra{}}
	for _, held := range events {
		p.extra.group = append(p.extra.group, held.Ref)
		if depthAfter(held.Cause) > depthAfter(p.cause) {
			p.cause = held.Cause
		}
	}
	return p
}

// take removes the events that would make the run with this id.
func (w *window) take(id RunID) (pending, bool) {
	for _, events := range []*[]Held{&w.Counted, &w.Gathered} {
		if len(*events) == 0 {
			continue
		}
		first := (*events)[0]
		if id == (RunID{Seq: first.Seq, N: first.N}) {
			p := w.group(*events)
			*events = nil
			w.saved = listLengths{}
			return p, true
		}
	}
	return pending{}, false
}

// review lets go of what is due in w, and sets its timer for the rest.
func (e *Engine) review(w *window) {
	e.expireCounted(w)
	released := w.releaseGathered(e.clock)
	w.expireThrottle(e.clock)

	e.markWindowDirty(w)
	if w.isEmpty() {
		e.timers.stop(&w.timer)
		delete(e.windows, w.key())
	} else {
		e.timers.set(&w.timer, w.nextDue(), func() { e.review(w) })
	}
	if released != nil { // last, as throttle comes back to this window
		e.admit(&candidate{pending: w.group(released), isGroup: true})
	}
}

func (e *Engine) markWindowDirty(w *window) {
	e.changes.size += recordSize
	if !w.dirty {
		w.dirty = true
		e.changes.windows = append(e.changes.windows, w)
	}
}

func (e *Engine) expireCounted(w *window) {
	threshold := w.version.limits().Threshold
	for len(w.Counted) > 0 && !w.countedDue().After(e.clock) {
		const format = "threshold: only %d of %d events came within %s"
		e.skip(w.group(w.Counted[:1]), fmt.Sprintf(format, len(w.Counted), threshold.Count, duration.Format(threshold.Span)))
		w.Counted = w.Counted[1:]
		w.saved.Counted = max(w.saved.Counted-1, 0)
	}
}

func (w *window) releaseGathered(now time.Time) []Held {
	if len(w.Gathered) == 0 {
		return nil
	}
	if len(w.Gathered) < ruleset.MaxGroup && w.gatheredDue().After(now) {
		return nil
	}
	released := w.Gathered
	w.Gathered = nil
	w.saved.Gathered = 0
	w.Opened = time.Time{}
	return released
}

func (w *window) expireThrottle(now time.Time) {
	span := w.version.limits().Throttle.Span
	for len(w.Passed) > 0 && !w.Passed[0].Add(span).After(now) {
		w.Passed = w.Passed[1:]
		w.saved.Passed = max(w.saved.Passed-1, 0)
	}
	if !w.Announced.Add(span).After(now) {
		w.Announced = time.Time{}
	}
}

// countedDue is when the oldest counted event stops counting.
func (w *window) countedDue() time.Time {
	return w.Counted[0].Time.Add(w.version.limits().Threshold.Span)
}

// gatheredDue is when the gathered events become a run.
func (w *window) gatheredDue() time.Time {
	rule := w.version.limits()
	quietAt := w.Gathered[len(w.Gathered)-1].Time.Add(rule.Quiet)
	if rule.MaxWait == 0 {
		return quietAt
	}
	return duration.Earlier(quietAt, w.Opened.Add(rule.MaxWait))
}

// nextDue is when a window that is not empty must next be reviewed.
func (w *window) nextDue() time.Time {
	span := w.version.limits().Throttle.Span
	var times []time.Time
	if len(w.Counted) > 0 {
		times = append(times, w.countedDue())
	}
	if len(w.Gathered) > 0 {
		times = append(times, w.gatheredDue())
	}
	if len(w.Passed) > 0 {
		times = append(times, w.Passed[0].Add(span))
	}
	if !w.Announced.IsZero() {
		times = append(times, w.Announced.Add(span))
	}
	return slices.MinFunc(times, time.Time.Compare)
}
