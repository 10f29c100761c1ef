package auditlog

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
)

// Entries yields those that q picks, the last stored first. It reads no further than its caller does.
func (l *Log) Entries(ctx context.Context, q audit.Query) iter.Seq2[audit.Listed, error] {
	return func(yield func(audit.Listed, error) bool) {
		first, err := l.firstFor(ctx, q.Since)
		if err != nil {
			yield(audit.Listed{}, err)
			return
		}
		var before uint64
		if q.Before > 0 {
			before = q.Before/maxPageEntries + 1
		}
		for m, err := range l.store.Audit.Backward(ctx, before) {
			if err == nil && m.Seq < first {
				return
			}
			var records []audit.Record
			if err == nil {
				records, err = RecordsIn(m)
			}
			if err != nil {
				yield(audit.Listed{}, err)
				return
			}
			for i, record := range slices.Backward(records) {
				listed := audit.Listed{Entry: record.Entry, Cursor: m.Seq*maxPageEntries + uint64(i)}
				if q.Picks(listed) && !yield(listed, nil) {
					return
				}
			}
		}
	}
}

// maxSkew allows for the clocks of a cluster's instances.
const maxSkew = time.Minute

// firstFor returns the first page that may have an entry from since on.
func (l *Log) firstFor(ctx context.Context, since time.Time) (uint64, error) {
	if since.IsZero() {
		return 0, nil
	}
	return l.firstStoredSince(ctx, since.Add(-maxSkew))
}
