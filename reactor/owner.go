package reactor

import (
	"context"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

// On a cluster an idle owner commits every heartbeat. It starts nothing once its
// last commit is older than proofLasts, which is before any standby's lease runs out.
const (
	heartbeat  = 500 * time.Millisecond
	proofLasts = 2500 * time.Millisecond
	lease      = 3 * time.Second
	// slowAnswer is how long NATS must take over a read to count as stalled.
	slowAnswer = time.Second
)

// standBy waits until the journal has no living owner, and returns the sequence
// number at which it was left. Alone, the lock on the data folder has seen to that.
func (r *Reactor) standBy(ctx context.Context, journal *store.Journal) (uint64, error) {
	if !r.store.Shared {
		return 0, nil
	}
	var seen uint64
	var leaseBegan time.Time
	for n := range (retry.Policy{Pause: heartbeat / 4}).Attempts(ctx) {
		asked := time.Now()
		newest, err := journal.Newest(ctx)
		if err != nil {
			return 0, err
		}
		if newest.Released() {
			return newest.Seq, nil
		}
		switch {
		case n == 1:
			r.log.Info("standing by", "owner", newest.Owner)
			leaseBegan = time.Now()
		case newest.Seq != seen: // the owner lives, so rules are being run
			r.setNotReady(nil)
			leaseBegan = time.Now()
		case time.Since(asked) > slowAnswer: // the owner could not write meanwhile either
			leaseBegan = time.Now()
		case time.Since(leaseBegan) > lease:
			return seen, nil
		}
		seen = newest.Seq
	}
	return 0, ctx.Err()
}
