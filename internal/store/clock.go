package store

import (
	"sync/atomic"
	"time"
)

// A Clock is the wall clock by which all that is stored is stamped. Tests make it
// jump, as a machine's does when it is corrected. Its zero value is ready to use.
type Clock struct{ offset atomic.Int64 }

// Now returns the time in UTC, with no monotonic reading.
func (c *Clock) Now() time.Time { return c.Read().wall }

// Jump moves the clock by d.
func (c *Clock) Jump(d time.Duration) { c.offset.Add(int64(d)) }

// Read returns the time now, as a Reading that goes on evenly from here.
func (c *Clock) Read() Reading {
	now := time.Now()
	return Reading{wall: now.UTC().Add(time.Duration(c.offset.Load())), taken: now}
}

// A Reading is a clock that was set once by the wall clock, and does not follow its jumps.
type Reading struct {
	wall  time.Time
	taken time.Time // for its monotonic part
}

// Now returns what the wall clock would say if it had not jumped since.
func (r Reading) Now() time.Time { return r.wall.Add(time.Since(r.taken)) }

// JumpSince returns how far the wall clock has jumped since an earlier reading.
func (r Reading) JumpSince(earlier Reading) time.Duration {
	return r.wall.Sub(earlier.wall) - r.taken.Sub(earlier.taken)
}
