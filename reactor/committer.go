package reactor

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/commits"
)

// The journal is compacted once it is this large, and twice its last snapshot.
const minCompactSize = 8 << 20

// A committer writes the engine's commits to the journal. Only the loop writes;
// any goroutine may ask whether the last write still proves ownership.
type committer struct {
	journal *store.Journal
	shared  bool

	journalSize  int
	snapshotSize int
}

func newCommitter(journal *store.Journal, shared bool) *committer {
	return &committer{journal: journal, shared: shared}
}

// replay passes each stored commit to apply, oldest first.
func (c *committer) replay(ctx context.Context, apply func(*engine.Commit)) error {
	return commits.Replay(ctx, c.journal, func(commit *engine.Commit, entry []byte) {
		c.journalSize += len(entry)
		apply(commit)
	})
}

func (c *committer) write(ctx context.Context, commit *engine.Commit) error {
	entry, err := json.Marshal(commit)
	if err != nil {
		return err
	}
	if err := c.journal.Append(ctx, entry); err != nil {
		return err
	}
	c.journalSize += len(entry)
	return nil
}

// compactIfLarge replaces the journal with a snapshot. It must directly follow a commit.
func (c *committer) compactIfLarge(ctx context.Context, e *engine.Engine) error {
	if c.journalSize <= max(minCompactSize, 2*c.snapshotSize) {
		return nil
	}
	start := c.journal.Last() + 1
	c.journalSize = 0
	for part := range e.Snapshot() {
		if err := c.write(ctx, part); err != nil {
			return err
		}
	}
	c.snapshotSize = c.journalSize
	return c.journal.DropBefore(ctx, start)
}

func (c *committer) sinceLast() time.Duration { return c.journal.SinceProof() }

// awaitProof waits until the last commit is fresh enough to prove that nobody has
// taken over, and reports whether ctx outlasted that. It comes before each action:
//
//  1. The owner commits a task, and is paused before it starts it.
//  2. The lease runs out. A standby takes over, does the task, and goes on.
//  3. The old owner wakes. Its last commit is stale, so it waits here.
//  4. Its next commit is refused, which ends its term and so ctx.
func (c *committer) awaitProof(ctx context.Context) bool {
	for range (retry.Policy{Pause: heartbeat / 10}).Attempts(ctx) {
		if !c.shared || c.sinceLast() <= proofLasts {
			break
		}
	}
	return ctx.Err() == nil
}
