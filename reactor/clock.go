package reactor

import (
	"context"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
)

// A busClock fires the engine's timers, but only once every event stored before
// now has been read. Otherwise:
//
//  1. A step waits for a reply until 12:00. The reply is stored at 11:59.
//  2. The engine is behind, and has not read it by 12:00.
//  3. The timer fires, and the step fails though its reply came in time.
type busClock struct {
	bus *bus.Bus
	// horizon is set while timers are due and events before them are still unread.
	horizon *horizon
}

// A horizon is a time, and the last event that had been stored by then.
type horizon struct {
	time time.Time
	seq  uint64
}

func (c *busClock) fireTimers(ctx context.Context, e *engine.Engine) error {
	if c.horizon == nil && c.idleTime(e) <= 0 {
		at := now()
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
func (c *busClock) idleTime(e *engine.Engine) time.Duration {
	due, isSet := e.NextTimer()
	if !isSet || c.horizon != nil {
		return maxIdle
	}
	return time.Until(due)
}
