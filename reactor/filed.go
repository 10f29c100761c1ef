package reactor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store/history"
)

// This file has the part of a listing that comes from history.

// useIndex has the listing go by the index where that helps, and if it is whole.
func (l *listing) useIndex(ctx context.Context) (err error) {
	if !l.hasTerm() && l.from.isZero() {
		return nil
	}
	l.index = l.reactor.hooks.Index(ctx)
	if l.index != nil && l.filter.Minion != "" {
		l.filter.Jobs, err = l.index.JobsSentTo(ctx, l.filter.Minion)
	}
	return err
}

// hasTerm reports whether the query names something that the index can look up.
func (l *listing) hasTerm() bool { return l.filter.Minion != "" || l.query.Key != "" }

func (l *listing) listFiled(ctx context.Context) error {
	if l.from.stage > stageFiled {
		return nil
	}
	hints := l.hints()
	for filed, err := range l.candidates(ctx) {
		if err != nil {
			return err
		}
		if filed.Time.Before(l.since) {
			break
		}
		isLacking := func(hint []byte) bool { return !bytes.Contains(filed.Record, hint) }
		isTooNew := l.firstTooNew > 0 && filed.ID().Seq >= l.firstTooNew
		if isTooNew || slices.ContainsFunc(hints, isLacking) {
			continue
		}
		if err := l.offerRecord(ctx, filed); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) candidates(ctx context.Context) iter.Seq2[history.Filed, error] {
	before := cmp.Or(l.from.position, history.End)
	if l.index != nil && l.hasTerm() {
		search := history.Search{Minion: l.filter.Minion, Jobs: l.filter.Jobs, Key: l.query.Key, Before: before}
		return l.reactor.history.At(ctx, l.index.Find(ctx, search))
	}
	return l.reactor.history.Scan(ctx, history.Scan{Before: before, Since: l.since, WithChildren: l.filter.Minion != ""})
}

func (l *listing) offerRecord(ctx context.Context, filed history.Filed) error {
	run, err := filed.Decode()
	if err != nil || l.seen[run.ID] || !l.filter.Picks(run) {
		return err
	}
	isStale, err := l.isStale(ctx, run, filed.Position)
	if err != nil || isStale {
		return err
	}
	l.at = cursor{stage: stageFiled, position: filed.Position}
	return l.offer(ctx, run)
}

// isStale reports whether a run has been retried or dismissed since this record of it.
// A listing that reads all from the start has met the later record, and need not ask.
func (l *listing) isStale(ctx context.Context, run *engine.Run, at history.Position) (bool, error) {
	hasReadAll := l.index == nil && l.from.isZero()
	canBeRevised := run.Status == engine.Failed || run.ID.IsChild()
	if hasReadAll || !canBeRevised {
		return false, nil
	}
	open, err := l.reactor.findOpen(ctx, engine.Filter{ID: run.ID, WithoutParts: true})
	if err != nil || open != nil && open.Revision > run.Revision {
		return true, err
	}
	if l.index == nil {
		return false, nil
	}
	return l.index.IsReplaced(ctx, run.ID, at)
}

// hints returns bytes that the record of each wanted run holds. Looking for them
// first spares decoding most of what the filter would reject.
func (l *listing) hints() [][]byte {
	var hints [][]byte
	hint := func(field, text string) {
		if text != "" {
			quoted, _ := json.Marshal(text) // a string always encodes
			hints = append(hints, fmt.Appendf(nil, `%q:%s`, field, quoted))
		}
	}
	hint("status", string(l.filter.Status))
	hint("rule", l.filter.Rule)
	if l.query.Key != "" {
		quoted, _ := json.Marshal(l.query.Key)                                      // a string always encodes
		hints = append(hints, fmt.Appendf(nil, `"key":%s`, quoted[:len(quoted)-1])) // a masked key goes on after what is shown
	}
	if l.filter.Jobs == nil {
		hint("minion", l.filter.Minion)
	}
	if span := l.filter.Events; !span.IsZero() && span.First == span.Last {
		hints = append(hints, fmt.Appendf(nil, `"seq":%d`, span.First))
	}
	return hints
}
