// Package retry paces work that is tried again.
package retry

import (
	"context"
	"iter"
	"time"
)

// A Policy says how long to pause between attempts, and when to give up.
type Policy struct {
	// Pause follows the first attempt. It doubles up to MaxPause, if that is longer.
	Pause, MaxPause time.Duration
	// Patience is how long new attempts are made after the first has failed.
	// Zero means for as long as the context lasts.
	Patience time.Duration
}

// After returns the pause that follows the given attempt, counted from 1.
func (p Policy) After(attempt int) time.Duration {
	pause := p.Pause
	for ; attempt > 1 && pause < p.MaxPause; attempt-- {
		pause = min(2*pause, p.MaxPause)
	}
	return pause
}

// Attempts yields the number of each attempt, from 1. The first comes at once,
// even if ctx has ended. The loop's body leaves it when an attempt has done the
// job; a loop that runs out means that ctx has ended or patience is used up.
func (p Policy) Attempts(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		var firstFailure time.Time
		for attempt := 1; yield(attempt); attempt++ {
			if attempt == 1 {
				firstFailure = time.Now()
			}
			if p.Patience > 0 && time.Since(firstFailure) > p.Patience {
				return
			}
			if !Sleep(ctx, p.After(attempt)) {
				return
			}
		}
	}
}

// Do calls attempt until it succeeds, fails in a way that is not transient, or
// the policy gives up. It returns the error of the last attempt.
func (p Policy) Do(ctx context.Context, transient func(error) bool, attempt func() error) error {
	var err error
	for range p.Attempts(ctx) {
		err = attempt()
		if err == nil || !transient(err) {
			break
		}
	}
	return err
}

// Sleep waits for d, and reports whether ctx outlasted it.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
