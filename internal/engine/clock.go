package engine

import (
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
)

const (
	// maxSkew is how far an event's stamp may be from what its position on the bus
	// allows, before it is taken to come from a wrong clock.
	maxSkew = time.Minute
	// A longer jump is a correction, and schedules start afresh from the new time.
	// After a shorter one, none is missed or repeated. Cron draws the same line.
	maxScheduleJump = 3 * time.Hour

	maxCorrections = 256
)

// A Correction says by how much the stamps of some events are off. It is stored.
type Correction struct {
	Events Span          `json:"events"`
	By     time.Duration `json:"by"` // to add to a stamp
	// Before, if set, leaves out the events with a later stamp.
	Before time.Time `json:"before,omitzero"`
}

// Corrections are the latest ones. A list is never changed, so tasks can share it.
type Corrections []Correction

// TimeOf returns when an event was stored, by the clock as it is now.
func (cs Corrections) TimeOf(ev event.Event) time.Time {
	t := ev.Time
	for _, c := range cs {
		isEarlyEnough := c.Before.IsZero() || t.Before(c.Before)
		if c.Events.Contains(ev.Seq) && isEarlyEnough {
			t = t.Add(c.By)
		}
	}
	return t
}

func (cs Corrections) with(c Correction) Corrections {
	list := slices.Clone(cs[max(len(cs)-maxCorrections+1, 0):])
	if len(list) > 0 {
		last := &list[len(list)-1]
		isAlike := (last.By-c.By).Abs() < time.Second && last.Before.Equal(c.Before)
		if isAlike && last.Events.Last+1 == c.Events.First {
			last.Events.Last = c.Events.Last
			return list
		}
	}
	return append(list, c)
}

func (e *Engine) correct(c Correction) {
	e.corrections = e.corrections.with(c)
	e.changes.corrections = append(e.changes.corrections, c)
}

// arrivalTime returns how far an event that is being taken in moves the clock. The
// event was stored after all that the engine has seen and before now, so a stamp
// far outside that span is wrong. Believing one from the future would do this:
//
//  1. An instance whose clock is a day ahead stores an event.
//  2. The engine takes it to be tomorrow, and fires every timer until then.
//  3. Each new step is past its deadline as soon as it parks.
func (e *Engine) arrivalTime(ev event.Event) time.Time {
	now := e.cfg.Now()
	stamp := e.corrections.TimeOf(ev)
	isPlausible := !stamp.Before(e.clock.Add(-maxSkew)) && !stamp.After(now.Add(maxSkew))
	if isPlausible {
		return duration.Earlier(stamp, now)
	}
	// It counts as stored now. Any earlier, and a wait might take it for older than its question.
	c := Correction{Events: Span{First: ev.Seq, Last: ev.Seq}, By: now.Sub(stamp)}
	e.correct(c)
	e.effects.Corrected = append(e.effects.Corrected, c)
	// Events behind this one may be older than now, and no timer may overtake them.
	return e.clock
}

// ClockJumped says that the wall clock has been moved by d. Sleeps, timeouts,
// windows and silences keep the length that they were meant to have. lastStored
// is the newest event on the bus.
func (e *Engine) ClockJumped(d time.Duration, lastStored uint64) {
	shift(&e.clock, d)
	e.timers.shift(d)
	e.jobs.shift(d)
	if e.cursor > 0 {
		e.correct(Correction{Events: Span{First: 1, Last: e.cursor}, By: d})
	}
	// An unread event is from before a jump forward if its stamp is nearer to that time.
	// One from before a jump back will be in the future, which arrivalTime sees.
	if d > 0 && lastStored > e.cursor {
		e.correct(Correction{Events: Span{First: e.cursor + 1, Last: lastStored}, By: d, Before: e.cfg.Now().Add(-d / 2)})
	}
	for seq, h := range e.headers.bySeq {
		shift(&h.time, d)
		e.headers.bySeq[seq] = h
	}
	for _, run := range e.runs {
		if !run.Status.Final() {
			run.shift(d)
			e.markDirty(run)
		}
	}
	for _, w := range e.windows {
		w.shift(d)
		e.markWindowDirty(w)
	}
	for _, s := range e.silences {
		shift(&s.From, d)
		shift(&s.Until, d)
		e.AddSilence(s)
	}
	if d.Abs() > maxScheduleJump {
		for _, s := range e.schedules {
			s.Due = time.Time{}
		}
	}
	e.reschedule()
	e.reviewHolds()
}

func shift(t *time.Time, d time.Duration) {
	if !t.IsZero() {
		*t = t.Add(d)
	}
}

func (run *openRun) shift(d time.Duration) {
	shift(&run.Created, d)
	shift(&run.Started, d)
	shift(&run.Since.Time, d)
	for i := range run.Steps {
		s := &run.Steps[i]
		shift(&s.Started, d)
		shift(&s.Ended, d)
		shift(&s.Wake, d)
		shift(&s.Held, d)
		if s.Nest != nil && !s.Status.Final() {
			shift(&s.Nest.Since.Time, d)
		}
		if s.Attempt != nil {
			s.Attempt.Jumped += d
		}
	}
	run.saved = nil
}

func (w *window) shift(d time.Duration) {
	for i := range w.Counted {
		shift(&w.Counted[i].Time, d)
	}
	for i := range w.Gathered {
		shift(&w.Gathered[i].Time, d)
	}
	for i := range w.Passed {
		shift(&w.Passed[i], d)
	}
	shift(&w.Opened, d)
	shift(&w.Announced, d)
	w.saved = listLengths{}
}

// OwnTime turns a time by the wall clock into one by the attempt's own.
func (a *Attempt) OwnTime(wall time.Time) time.Time { return wall.Add(-a.Jumped) }

func (a *Attempt) wallTime(own time.Time) time.Time { return own.Add(a.Jumped) }

// rejoinWallClock puts an attempt back on the wall clock. That is safe for as long
// as its sink has no state, in which it could have written down a time.
func (a *Attempt) rejoinWallClock() {
	shift(&a.Began, a.Jumped)
	shift(&a.Called, a.Jumped)
	shift(&a.Deadline, a.Jumped)
	a.Jumped = 0
}
