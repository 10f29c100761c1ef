package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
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
	// Passed has the times of the runs that throttle let through, and Told that of its last event.
	Passed []time.Time `json:"passed,omitempty"`
	Told   time.Time   `json:"told,omitzero"`
}

// A Held is an event in a window.
type Held struct {
	Ref
	N     uint32     `json:"n"`
	Time  time.Time  `json:"time"`
	Cause *bus.Cause `json:"cause,omitempty"`
}

func (w *Window) empty() bool {
	return len(w.Counted)+len(w.Gathered)+len(w.Passed) == 0 && w.Told.IsZero()
}

type window struct {
	Window
	version *version
	timer   timer
	dirty   bool
}

func (e *Engine) window(p pending) *window {
	key := windowKey{p.version.name, p.key}
	w := e.windows[key]
	if w == nil {
		w = &window{Window: Window{Rule: key.rule, Key: key.key}}
		e.windows[key] = w
	}
	w.version, w.Hash = p.version, p.version.hash
	return w
}

// hold keeps an event back for threshold and then debounce.
func (e *Engine) hold(p pending, event *ruleset.Event) {
	w := e.window(p)
	w.Counted = append(w.Counted, Held{Ref{p.seq, int(p.item), event.ID}, p.n, e.clock, p.cause})
	if len(w.Counted) >= p.version.rule.Threshold.Count {
		if len(w.Gathered) == 0 {
			w.Opened = e.clock
		}
		w.Gathered, w.Counted = append(w.Gathered, w.Counted...), nil
	}
	e.settle(w)
}

// group makes one run of events. It is as deep as the deepest of them.
func (w *window) group(events []Held) pending {
	p := pending{seq: events[0].Seq, n: events[0].N, version: w.version, key: w.Key, more: &pendingMore{}}
	for _, h := range events {
		if p.more.group = append(p.more.group, h.Ref); depthAfter(h.Cause) > depthAfter(p.cause) {
			p.cause = h.Cause
		}
	}
	return p
}

// settle lets go of what is due in w, and sets its timer for the rest.
func (e *Engine) settle(w *window) {
	rule := w.version.rule
	if rule == nil {
		rule = &ruleset.Rule{} // with no windows, all is due
	}
	var next time.Time
	due := func(t time.Time) bool {
		if t.After(e.clock) && (next.IsZero() || t.Before(next)) {
			next = t
		}
		return !t.After(e.clock)
	}
	for len(w.Counted) > 0 && due(w.Counted[0].Time.Add(rule.Threshold.Span)) {
		e.skip(w.group(w.Counted[:1]), fmt.Sprintf("threshold: only %d of %d events came within %s",
			len(w.Counted), rule.Threshold.Count, duration.Format(rule.Threshold.Span)))
		w.Counted = w.Counted[1:]
	}
	var released []Held
	if n := len(w.Gathered); n > 0 && (n >= ruleset.MaxGroup || due(w.Gathered[n-1].Time.Add(rule.Quiet)) ||
		rule.MaxWait > 0 && due(w.Opened.Add(rule.MaxWait))) {
		released, w.Gathered, w.Opened = w.Gathered, nil, time.Time{}
	}
	for len(w.Passed) > 0 && due(w.Passed[0].Add(rule.Throttle.Span)) {
		w.Passed = w.Passed[1:]
	}
	if !w.Told.IsZero() && due(w.Told.Add(rule.Throttle.Span)) {
		w.Told = time.Time{}
	}

	if !w.dirty {
		w.dirty, e.changes.windows = true, append(e.changes.windows, w)
	}
	if w.empty() {
		e.timers.stop(&w.timer)
		delete(e.windows, windowKey{w.Rule, w.Key})
	} else {
		e.timers.set(&w.timer, next, func() { e.settle(w) })
	}
	if released != nil {
		e.admit(w.group(released)) // last, as throttle comes back to this window
	}
}

// throttled counts a run against its rule's share, or skips it.
func (e *Engine) throttled(p pending) bool {
	w, limit := e.window(p), p.version.rule.Throttle
	defer e.settle(w)
	if len(w.Passed) < limit.Count {
		w.Passed = append(slices.Clip(w.Passed), e.clock)
		return false
	}
	per := duration.Format(limit.Span)
	run := e.skip(p, fmt.Sprintf("throttle: the limit of %d per %s was reached", limit.Count, per))
	if w.Told.IsZero() {
		w.Told = e.clock
		e.announce(run, "natron/rule/"+run.Rule+"/throttled", run.asCause(), map[string]any{"limit": limit.Count, "per": per})
	}
	return true
}
