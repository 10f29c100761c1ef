package reactor

import (
	"context"
	"log/slog"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

const (
	// A smaller step of the wall clock is taken as it comes.
	minJump = 2 * time.Second
	// warnEvery bounds the warnings about events from a wrong clock.
	warnEvery = time.Minute
)

// The clock keeps the engine's time. Its methods are the loop's.
type clock struct {
	bus  *bus.Bus
	wall *store.Clock
	log  *slog.Logger

	// reading follows the wall clock only when the engine is told, so that the
	// engine never meets a jump that it has not allowed for.
	reading store.Reading
	// horizon is set while timers are due and events before them are still unread.
	horizon  *horizon
	warnedAt time.Time
}

func newClock(r *Reactor) *clock {
	return &clock{bus: r.cfg.Bus, wall: &r.store.Clock, log: r.log, reading: r.store.Clock.Read()}
}

func (c *clock) now() time.Time { return c.reading.Now() }

// follow takes up the wall clock, and tells the engine if that has jumped.
func (c *clock) follow(ctx context.Context, e *engine.Engine) {
	reading := c.wall.Read()
	jump := reading.JumpSince(c.reading)
	c.reading = reading
	if jump.Abs() < minJump {
		return
	}
	c.warnOfJump(jump)
	if err := store.Of(c.bus).ClockJumped(); err != nil {
		c.log.Warn("cannot note the clock's jump beside the store", "error", err)
	}
	c.horizon = nil
	last, _ := c.bus.Last(ctx) // without it, unread events are judged one by one
	e.ClockJumped(jump, last)
}

func (c *clock) warnOfJump(d time.Duration) {
	c.log.Warn("the clock has jumped; sleeps, timeouts and silences keep their length", "by", d.Round(time.Second))
}

func (c *clock) warnOfStamps(corrections []engine.Correction) {
	if len(corrections) == 0 || time.Since(c.warnedAt) < warnEvery {
		return
	}
	c.warnedAt = time.Now()
	first := corrections[0]
	c.log.Warn("an event was stamped by a wrong clock, and goes by when it came; check the clock of each instance",
		"seq", first.Events.First, "off_by", -first.By.Round(time.Second))
}

// A horizon is a time, and the last event that had been stored by then.
type horizon struct {
	time time.Time
	seq  uint64
}

// fireTimers fires the timers that are due, but only once every event stored
// before now has been read. Otherwise:
//
//  1. A step waits for a reply until 12:00. The reply is stored at 11:59.
//  2. The engine is behind, and has not read it by 12:00.
//  3. The timer fires, and the step fails though its reply came in time.
func (c *clock) fireTimers(ctx context.Context, e *engine.Engine) error {
	if c.horizon == nil && c.idleTime(e) <= 0 {
		at := c.now()
		last, err := c.bus.Last(ctx)
		if err != nil {
			return err
		}
		c.horizon = &horizon{time: at, seq: last}
	}
	if c.horizon != nil && e.Cursor() >= c.horizon.seq {
		e.Advance(c.horizon.time)
		c.horizon = nil
	}
	return nil
}

// idleTime returns how long fireTimers has nothing to do, unless events come.
func (c *clock) idleTime(e *engine.Engine) time.Duration {
	due, isSet := e.NextTimer()
	if !isSet || c.horizon != nil {
		return maxIdle
	}
	return due.Sub(c.now())
}
