package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/store"
)

const (
	// News is saved within saveNewsAfter, and when minions were heard within saveRestAfter. What
	// a crash cuts off is folded again, so these need only be well within retention.
	saveNewsAfter = 2 * time.Second
	saveRestAfter = time.Minute
	// minCompacted is the bytes of changes below which no whole checkpoint replaces them.
	minCompacted = 256 << 10
)

// checkpoints keep a roster in the fleet's log, where it outlasts retention, and where
// standbys and backups find it. The log is a journal, so a deposed owner cannot write.
type checkpoints struct {
	journal *store.Journal
	log     *slog.Logger
	// restAfter is saveRestAfter, unless retention is short.
	restAfter time.Duration

	// roster is nil, while the log is replayed, until a whole checkpoint has come.
	roster *roster.Roster
	broken error // why that is, unless the log is empty

	wholeSize   int // of the last whole checkpoint; 0 if one is needed
	changesSize int // of those after it
	savedCursor uint64
	savedAt     time.Time
}

func newCheckpoints(f *Fleet) *checkpoints {
	return &checkpoints{
		journal:   store.NewJournal(f.store.Fleet, "fleet"),
		log:       f.log,
		restAfter: min(saveRestAfter, f.store.Retain/10),
	}
}

// load returns the saved roster, or an empty one if none can be read.
func (c *checkpoints) load(ctx context.Context) (*roster.Roster, error) {
	if err := c.journal.Replay(ctx, c); err != nil {
		return nil, fmt.Errorf("read what is known of the minions: %w", err)
	}
	if c.roster != nil {
		c.savedCursor = c.roster.Cursor()
		return c.roster, nil
	}
	if damage := store.DamageIn(c.broken); damage != nil {
		c.log.Warn("what was known of the minions is lost, and is worked out again from the stored events", "cause", damage.What)
	}
	return roster.New(), nil
}

// Entry implements store.Replayer.
func (c *checkpoints) Entry(entry []byte) error {
	var checkpoint roster.Checkpoint
	if err := json.Unmarshal(entry, &checkpoint); err != nil {
		return store.Damaged("a checkpoint of the fleet cannot be read (%v)", err)
	}
	if checkpoint.IsWhole {
		c.roster = roster.New()
	}
	if c.roster != nil {
		c.roster.Restore(checkpoint)
		c.count(checkpoint, len(entry))
	}
	return nil
}

// Break implements store.Replayer.
func (c *checkpoints) Break(damage error) {
	c.roster = nil
	c.broken = damage
	c.wholeSize = 0
}

func (c *checkpoints) count(checkpoint roster.Checkpoint, size int) {
	if checkpoint.IsWhole {
		c.wholeSize = size
		c.changesSize = 0
	} else {
		c.changesSize += size
	}
}

func (c *checkpoints) saveIfDue(ctx context.Context, r *roster.Roster) error {
	age := time.Since(c.savedAt)
	hasMoved := r.Cursor() != c.savedCursor
	if r.HasNews() && age >= min(saveNewsAfter, c.restAfter) || hasMoved && age >= c.restAfter {
		return c.save(ctx, r)
	}
	return nil
}

// save writes what has changed or, once the changes outweigh the whole, the whole in their place.
func (c *checkpoints) save(ctx context.Context, r *roster.Roster) error {
	take := r.TakeChanges
	if c.wholeSize == 0 || c.changesSize > max(c.wholeSize, minCompacted) {
		take = r.TakeWhole
	}
	checkpoint := take()
	entry, err := json.Marshal(checkpoint)
	if err != nil {
		return err
	}
	first := c.journal.Last() + 1
	if err := c.journal.Append(ctx, entry); err != nil {
		return fmt.Errorf("save what is known of the minions: %w", err)
	}
	c.count(checkpoint, len(entry))
	c.savedCursor = checkpoint.Cursor
	c.savedAt = time.Now()
	if !checkpoint.IsWhole {
		return nil
	}
	return c.journal.DropBefore(ctx, first)
}
