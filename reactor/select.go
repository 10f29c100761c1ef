package reactor

import (
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/internal/engine"
)

// This file finds the runs for a change to many. batch.go makes the change.

func (d driver) Select(ctx context.Context, s engine.Selection, limit int) ([]engine.Candidate, error) {
	var found []engine.Candidate
	v := d.reactor.viewer()
	l := d.reactor.newListing(func(run *engine.Run) (err error) {
		if s.Open && run.Status.Final() {
			return nil // it has yet to be filed
		}
		candidate := run.Candidate()
		if !s.Open {
			candidate.IsDenied, err = v.isDenied(ctx, run)
		}
		found = append(found, candidate)
		if err == nil && len(found) == limit {
			return errEnough
		}
		return err
	})
	err := l.listSelection(ctx, s)
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return found, nil
}

// listSelection takes the open runs in one pass. A list for each status would miss
// a run that goes from one to another meanwhile.
func (l *listing) listSelection(ctx context.Context, s engine.Selection) error {
	q := Query{Rule: s.Rule, Minion: s.Minion, Key: s.Key, Since: s.Since, Until: s.Until}
	if !s.Open {
		q.Status = string(engine.Failed)
		return l.list(ctx, q)
	}
	if err := l.setFilter(ctx, q); err != nil {
		return err
	}
	if err := l.useIndex(ctx); err != nil {
		return err
	}
	return l.listOpen(ctx)
}

// isDenied reports whether a run has failed for a denial, its own or that of a run below it.
func (v *viewer) isDenied(ctx context.Context, run *engine.Run) (_ bool, err error) {
	s := run.FailedAt()
	if s != nil && s.Nest != nil && len(s.Nest.Parts) == 0 { // the engine lists runs without their parts
		run, err = v.find(ctx, engine.Filter{ID: run.ID})
		if err != nil {
			return false, err
		}
		s = run.FailedAt()
	}
	if s == nil || s.Nest == nil {
		return s != nil && s.IsDenied(), nil
	}
	for _, part := range s.Nest.Parts {
		if !part.HasFailed() {
			continue
		}
		isDenied, err := v.isChildDenied(ctx, run.ID.Child(s.ID, part.Name))
		if isDenied || err != nil {
			return isDenied, err
		}
	}
	return false, nil
}

func (v *viewer) isChildDenied(ctx context.Context, id engine.RunID) (bool, error) {
	child, err := v.find(ctx, engine.Filter{ID: id})
	if errors.Is(err, ErrNoRun) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return v.isDenied(ctx, child)
}

// maxDescribedAtOnce bounds the size of one question, each of which costs the owner a pass over its queues.
const maxDescribedAtOnce = 4096

func (d driver) Describe(ctx context.Context, ids []engine.RunID) (map[engine.RunID]engine.Candidate, error) {
	found := map[engine.RunID]engine.Candidate{}
	sorted := slices.SortedFunc(slices.Values(ids), engine.RunID.Compare) // a Finder is quick on neighbours
	for chunk := range slices.Chunk(sorted, maxDescribedAtOnce) {
		if err := d.describe(ctx, chunk, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (d driver) describe(ctx context.Context, ids []engine.RunID, found map[engine.RunID]engine.Candidate) error {
	a, err := d.reactor.ask(ctx, question{Op: opCandidates, Runs: ids})
	if err != nil {
		return err
	}
	if a.Refusal != "" {
		return a.refusal()
	}
	for _, open := range a.Candidates {
		found[open.ID] = open
	}
	filed := d.reactor.history.Finder()
	for _, id := range ids {
		if _, isOpen := found[id]; isOpen {
			continue
		}
		run, err := filed.Find(ctx, id)
		switch {
		case err == nil:
			found[id] = run.Candidate()
		case !errors.Is(err, ErrNoRun):
			return err
		}
	}
	return nil
}
