package auditlog

import (
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/store"
)

// A ChangeWriter stores the entries that the journal holds, each exactly once.
//
// It writes a page only on condition that it has read every page of changes before
// that. So it finds what has been stored already, whoever did it and whenever:
//
//  1. An owner stores an entry, and dies before the journal hears of that.
//  2. A write is stored, and its acknowledgement is lost.
//  3. An owner is paused before a write, and wakes when another has made it.
//
// It is for one goroutine, and one term.
type ChangeWriter struct {
	log *Log
	// read is how far the log has been read, and found has the ids of the changes met on the way.
	read  uint64
	found map[string]bool
	// newest is the last page of changes, or 0 if there is none. It holds only while isCurrent.
	newest    uint64
	isCurrent bool
}

// ChangeWriter returns a writer for entries of which none is in a page up to mark.
func (l *Log) ChangeWriter(mark uint64) *ChangeWriter {
	return &ChangeWriter{log: l, read: mark, found: map[string]bool{}}
}

// Mark returns how far the log has been read.
func (w *ChangeWriter) Mark() uint64 { return w.read }

// maxConflicts is how often Write tries again at once. A replica that lags takes longer.
const maxConflicts = 3

// Write stores those records that the log lacks. After an error it may be called with them again.
func (w *ChangeWriter) Write(ctx context.Context, records []audit.Record) error {
	for conflicts := 0; len(records) > 0; {
		if err := w.catchUp(ctx); err != nil {
			return err
		}
		records = slices.DeleteFunc(slices.Clone(records), func(r audit.Record) bool { return w.found[r.ID] })
		count, err := w.writePage(ctx, records)
		if err != nil {
			conflicts++
		}
		if err != nil && (!errors.Is(err, store.ErrMoved) || conflicts > maxConflicts) {
			return err
		}
		records = records[count:]
	}
	return nil
}

// Forget frees what is known of records that will not be passed to Write again.
func (w *ChangeWriter) Forget(records []audit.Record) {
	for _, r := range records {
		delete(w.found, r.ID)
	}
}

// KnowsOfMore reports whether it has met entries that have not been passed to Forget.
func (w *ChangeWriter) KnowsOfMore() bool { return len(w.found) > 0 }

// ForgetAll is for when no entry that it has met will be passed to Write.
func (w *ChangeWriter) ForgetAll() { w.found = map[string]bool{} }

func (w *ChangeWriter) writePage(ctx context.Context, records []audit.Record) (count int, err error) {
	if len(records) == 0 {
		return 0, nil
	}
	page, count, err := w.log.encodePage(records)
	if err != nil {
		return 0, err
	}
	msgs := []store.Message{{Topic: topicChanges, Follows: new(w.newest), Data: page}}
	if err := w.log.store.Audit.Append(ctx, msgs); err != nil {
		w.isCurrent = false
		return 0, err
	}
	w.newest = msgs[0].Seq
	w.read = w.newest
	w.note(records[:count])
	w.log.store.Audited.Add(records[:count])
	return count, nil
}

func (w *ChangeWriter) note(records []audit.Record) {
	for _, r := range records {
		w.found[r.ID] = true
	}
}

func (w *ChangeWriter) catchUp(ctx context.Context) error {
	if w.isCurrent {
		return nil
	}
	log := w.log.store.Audit
	newest, err := log.LastOf(ctx, topicChanges)
	if err != nil {
		return err
	}
	for m, err := range log.Range(ctx, w.read+1, newest) {
		if err != nil {
			return err
		}
		if m.Topic != topicChanges {
			continue
		}
		records, err := RecordsIn(m)
		if err != nil {
			return err
		}
		w.note(records)
	}
	w.newest = newest
	w.read = max(w.read, newest)
	w.isCurrent = true
	return nil
}
