package index

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
)

// segmentSize is the number of postings from which a segment takes no more. It then fits in the cache.
const segmentSize = 64 << 10

// A Batch is what is to be added, in one transaction. Each log's positions must
// be given in order, and follow those of earlier batches.
type Batch struct {
	postings [2][]posting // by Log
	// unpacked are the summaries that have yet to fill a row, and encoded is room for packing them.
	unpacked []Summary
	encoded  bytes.Buffer
	// These hold the values of one row after the other.
	summaries, jobs, runJobs, revised []any
}

type posting struct {
	term     Term
	position uint64
}

// Add notes that term leads to a position.
func (b *Batch) Add(log Log, term Term, position uint64) {
	b.postings[log] = append(b.postings[log], posting{term: term, position: position})
}

// AddJob notes that the event at seq announces a job.
func (b *Batch) AddJob(seq uint64, jid string) { b.jobs = append(b.jobs, int64(seq), jid) }

// AddRunJob notes that the run at a position began a job.
func (b *Batch) AddRunJob(position uint64, jid string) {
	b.runJobs = append(b.runJobs, jid, int64(position))
}

// AddRevision notes that the record at a position replaces a run's earlier ones.
func (b *Batch) AddRevision(position uint64, run string) {
	b.revised = append(b.revised, run, int64(position))
}

// Len returns how many rows the batch has.
func (b *Batch) Len() int {
	pairs := (len(b.jobs) + len(b.runJobs) + len(b.revised)) / 2
	return len(b.postings[Events]) + len(b.postings[History]) + pairs
}

// Write adds a batch, which reaches as far as progress says.
func (x *Index) Write(ctx context.Context, b *Batch, progress Progress) error {
	b.packSummaries()
	return x.transact(ctx, func(tx transaction) error {
		return errors.Join(
			tx.addPostings(Events, b.postings[Events]),
			tx.addPostings(History, b.postings[History]),
			tx.insert("summaries", 2, b.summaries),
			tx.insert("jobs", 2, b.jobs),
			tx.insert("run_jobs", 2, b.runJobs),
			tx.insert("revised", 2, b.revised),
			tx.exec(`UPDATE progress SET events = ?, history = ?`, progress.Events, progress.History),
		)
	})
}

func (t transaction) addPostings(log Log, postings []posting) error {
	if len(postings) == 0 {
		return nil
	}
	segment, err := t.openSegment(log, postings[0].position)
	if err != nil {
		return err
	}
	const extend = `UPDATE segments SET last = ?, postings = postings + ? WHERE id = ?`
	if err := t.exec(extend, postings[len(postings)-1].position, len(postings), segment); err != nil {
		return err
	}
	slices.SortFunc(postings, func(a, b posting) int {
		return cmp.Or(cmp.Compare(a.term, b.term), cmp.Compare(a.position, b.position))
	})
	values := make([]any, 0, 3*len(postings))
	for _, p := range postings {
		values = append(values, segment, int64(p.term), int64(p.position))
	}
	return t.insert("postings", 3, values)
}

// openSegment returns the log's last segment or, if that is full, a new one that begins at first.
func (t transaction) openSegment(log Log, first uint64) (id int64, err error) {
	var postings int
	err = t.row(`SELECT id, postings FROM segments WHERE log = ? ORDER BY id DESC LIMIT 1`, log).Scan(&id, &postings)
	isFull := err == nil && postings >= segmentSize
	if isFull || errors.Is(err, sql.ErrNoRows) {
		err = t.row(`INSERT INTO segments VALUES (NULL, ?1, ?2, ?2, 0) RETURNING id`, log, first).Scan(&id)
	}
	return id, err
}

// DropBefore removes what lies below a position, and gives the room back. It takes
// a transaction for each segment, so that queries get their turn.
func (x *Index) DropBefore(ctx context.Context, log Log, position uint64) error {
	for {
		var isDone bool
		err := x.transact(ctx, func(tx transaction) (err error) {
			isDone, err = tx.dropFromOldest(log, position)
			return err
		})
		if err != nil || isDone {
			return err
		}
	}
}

func (t transaction) dropFromOldest(log Log, position uint64) (isDone bool, err error) {
	var id int64
	var last uint64
	const oldest = `SELECT id, last FROM segments WHERE log = ? AND first < ? ORDER BY id LIMIT 1`
	err = t.row(oldest, log, position).Scan(&id, &last)
	if errors.Is(err, sql.ErrNoRows) {
		return true, t.dropRest(log, position)
	}
	if err != nil {
		return false, err
	}
	cut := min(position, last+1)
	err = errors.Join(
		t.exec(`DELETE FROM postings WHERE segment = ? AND position < ?`, id, cut),
		t.exec(`UPDATE segments SET first = ? WHERE id = ?`, cut, id),
		t.exec(`DELETE FROM segments WHERE id = ? AND first > last`, id),
	)
	if err == nil && log == Events {
		err = t.dropRest(log, cut)
	}
	return false, err
}

func (t transaction) dropRest(log Log, position uint64) error {
	if log == Events {
		return errors.Join(
			t.exec(`DELETE FROM jobs WHERE seq < ?`, position),
			t.exec(`DELETE FROM summaries WHERE last < ?`, position),
		)
	}
	return errors.Join(
		t.exec(`DELETE FROM run_jobs WHERE position < ?`, position),
		t.exec(`DELETE FROM revised WHERE position < ?`, position),
	)
}

// Compact moves SQLite's own log into the file, which shrinks only then.
func (x *Index) Compact(ctx context.Context) error {
	_, err := x.db.ExecContext(context.WithoutCancel(ctx), `PRAGMA wal_checkpoint(truncate)`)
	return err
}
