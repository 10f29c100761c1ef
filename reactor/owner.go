package reactor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
)

// On a cluster an idle owner commits every heartbeat. It starts nothing once its
// last commit is older than hold, which is before any standby's lease runs out.
const (
	heartbeat = 500 * time.Millisecond
	hold      = 2500 * time.Millisecond
	lease     = 3 * time.Second
)

// standBy waits until the journal has no living owner, and returns the place at
// which it was left. Alone, the lock on the data folder has seen to that.
func (r *Reactor) standBy(ctx context.Context, journal *store.Journal) (seen uint64, err error) {
	var since time.Time
	for r.store.Shared {
		asked := time.Now()
		newest, err := journal.Newest(ctx)
		if err != nil {
			return 0, err
		}
		if seen == 0 && !newest.Released() {
			r.log.Info("standing by", "owner", newest.Owner)
		}
		// While NATS was slow to answer us, the owner could not write either.
		if newest.Seq != seen || time.Since(asked) > time.Second {
			if seen != 0 && newest.Seq != seen {
				r.stand(nil)
			}
			seen, since = newest.Seq, time.Now()
		}
		if newest.Released() || time.Since(since) > lease {
			break
		}
		if !pause(ctx, heartbeat/4) {
			return 0, ctx.Err()
		}
	}
	return seen, nil
}

// own rebuilds the engine from the journal, and runs it for as long as it can.
func (r *Reactor) own(ctx context.Context, journal *store.Journal, leftAt uint64) error {
	t := newTerm(ctx, r, journal)
	defer t.close()
	defer context.AfterFunc(ctx, func() {
		if pause(t.ctx, 2*drainTime) { // NATS does not answer, and must not hold up the exit
			t.cancel()
		}
	})()

	t.rules = ruleset.Of(r.rules.Load())
	cursor := func() uint64 {
		if t.engine == nil { // still resuming
			return 0
		}
		return t.engine.Cursor()
	}
	recovery := engine.Recover(engine.Config{
		Rules: t.rules, Now: func() time.Time { return time.Now().UTC() }, Clean: r.clean,
		Event: func(seq uint64) (*ruleset.Event, error) { return t.events.readAhead(t.ctx, seq, cursor()) },
	})
	err := journal.Replay(ctx, func(entry []byte) error {
		var commit engine.Commit
		if err := json.Unmarshal(entry, &commit); err != nil {
			return fmt.Errorf("%w: %w", store.ErrUnreadable, err)
		}
		t.journalSize += len(entry)
		recovery.Apply(&commit)
		return nil
	})
	if err != nil {
		return err
	}
	if r.store.Shared && journal.Last() != leftAt {
		return store.ErrFenced // the owner woke, or another standby was quicker
	}
	first, last := recovery.Lookback()
	for event, err := range r.cfg.Bus.Range(ctx, first, last) {
		if err != nil {
			return err
		}
		recovery.Recall(event)
	}
	t.engine = recovery.Resume()
	return t.run(ctx)
}
