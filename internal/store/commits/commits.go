// Package commits reads the engine's commits back from the journal, and decides
// whether they are all there.
package commits

import (
	"context"
	"encoding/json"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// Replay passes the journal's commits to apply, oldest first, each with the entry
// that it was read from. After a break it passes on only snapshots, until one is
// whole, which makes up for all before it. If none is, the error is
// store.ErrDamaged, and what was applied is the state from before the break.
func Replay(ctx context.Context, journal *store.Journal, apply func(commit *engine.Commit, entry []byte)) error {
	r := &replayer{apply: apply}
	if err := journal.Replay(ctx, r); err != nil {
		return err
	}
	return r.damage
}

type replayer struct {
	apply func(*engine.Commit, []byte)
	// damage is the first break since the last whole snapshot.
	damage error
	// snapshotParts counts the parts of a snapshot that have come in a row.
	snapshotParts int
}

func (r *replayer) Break(damage error) {
	if r.damage == nil {
		r.damage = damage
	}
	r.snapshotParts = 0
}

func (r *replayer) Entry(entry []byte) error {
	commit, err := decode(entry)
	if err != nil {
		return store.Damaged("a commit cannot be read (%v)", err)
	}
	isInSnapshot := commit.Snapshot == 1 || commit.Snapshot == r.snapshotParts+1
	r.snapshotParts = 0
	if isInSnapshot {
		r.snapshotParts = commit.Snapshot
	}
	if isInSnapshot || r.damage == nil {
		r.apply(commit, entry)
	}
	if isInSnapshot && !commit.More {
		r.damage = nil
	}
	return nil
}

func decode(entry []byte) (*engine.Commit, error) {
	commit := new(engine.Commit)
	return commit, json.Unmarshal(entry, commit)
}
