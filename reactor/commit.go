package reactor

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/engine"
)

const (
	// lazyCommit is how long a commit that nothing waits for is put off.
	lazyCommit = time.Second
	// The journal is compacted once it is this large, and twice its last snapshot.
	minCompact = 8 << 20
)

// commitDue returns how long a commit can be put off when nothing waits for one.
func (t *term) commitDue() time.Duration {
	since := time.Since(*t.committed.Load())
	switch {
	case t.store.Shared:
		return heartbeat - since
	case t.unsaved:
		return lazyCommit - since
	}
	return time.Minute // also bounds the harm of a clock that jumps
}

// commit stores what has changed, and only then acts on it.
func (t *term) commit() error {
	compact := false
	if t.engine.Urgent() || t.mustSave || t.commitDue() <= 0 {
		effects, err := t.save()
		if err != nil {
			return err
		}
		t.act(effects)
		compact = t.journalSize > max(minCompact, 2*t.snapshotSize)
	}
	for _, done := range t.answered {
		close(done)
	}
	t.answered = nil
	if compact {
		return t.compact()
	}
	return nil
}

func (t *term) save() (engine.Effects, error) {
	commit, effects, err := t.engine.Flush()
	if err == nil {
		err = t.append(commit)
	}
	t.unsaved, t.mustSave = false, false
	return effects, err
}

func (t *term) append(commit *engine.Commit) error {
	began := time.Now()
	entry, err := json.Marshal(commit)
	if err != nil {
		return err
	}
	if err := t.journal.Append(t.ctx, entry); err != nil {
		return err
	}
	t.journalSize += len(entry)
	t.committed.Store(&began)
	return nil
}

func (t *term) compact() error {
	start := t.journal.Last() + 1
	t.journalSize = 0
	for part := range t.engine.Snapshot() {
		if err := t.append(part); err != nil {
			return err
		}
	}
	t.snapshotSize = t.journalSize
	return t.journal.DropBefore(t.ctx, start)
}

func (t *term) handOver() error {
	if _, err := t.save(); err != nil || !t.store.Shared {
		return err
	}
	t.cancel()
	t.work.Wait() // nothing of ours may act once another owner does
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), lease)
	defer cancel()
	return t.journal.Release(ctx)
}
