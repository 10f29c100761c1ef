package index

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/wire"
)

// positionsAtOnce is how many positions one transaction reads.
const positionsAtOnce = 256

// A Search asks for the positions from First to Last to which any of some terms leads.
type Search struct {
	Log         Log
	Terms       []Term
	First, Last uint64
	// IsForward asks for the oldest first, and not the newest.
	IsForward bool
}

// Positions yields what a search finds, each once. It holds up no writer while its caller works.
func (x *Index) Positions(ctx context.Context, s Search) iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		for rest := s; rest.First <= rest.Last; {
			var found []uint64
			err := x.transact(ctx, func(tx transaction) (err error) {
				found, err = tx.positions(rest)
				return err
			})
			if err != nil {
				yield(0, err)
				return
			}
			for _, position := range found {
				if !yield(position, nil) {
					return
				}
			}
			if len(found) < positionsAtOnce {
				return
			}
			rest = rest.past(found[len(found)-1])
		}
	}
}

func (s Search) past(position uint64) Search {
	if s.IsForward {
		s.First = position + 1
	} else {
		s.Last = position - 1
	}
	return s
}

func (t transaction) positions(s Search) ([]uint64, error) {
	order := " DESC"
	if s.IsForward {
		order = " ASC"
	}
	segments, err := column[int64](t, `SELECT id FROM segments WHERE log = ? AND last >= ? AND first <= ? ORDER BY id`+order,
		s.Log, s.First, s.Last)
	if err != nil {
		return nil, err
	}
	// SQLite merges the arms of a union in order, and so reads no more than the limit.
	const arm = `SELECT position FROM postings WHERE segment = ?1 AND position BETWEEN ?2 AND ?3 AND term = ?`
	query := strings.Join(slices.Repeat([]string{arm}, len(s.Terms)), " UNION ") + " ORDER BY 1" + order + " LIMIT ?"

	var found []uint64
	for _, segment := range segments {
		args := []any{segment, s.First, s.Last}
		for _, term := range s.Terms {
			args = append(args, int64(term))
		}
		more, err := column[uint64](t, query, append(args, positionsAtOnce-len(found))...)
		found = append(found, more...)
		if err != nil || len(found) == positionsAtOnce {
			return found, err
		}
	}
	return found, nil
}

// JobsSentTo returns, sorted, the names that runs have for the jobs that were sent to a
// minion: those that a filed run began, and the newest so many. A run names a job by its
// jid or, if that may be shared with other runs, by the minion's share of it.
func (x *Index) JobsSentTo(ctx context.Context, minion string, newest int) (names []string, err error) {
	const query = `
		WITH sent AS (
			SELECT seq, jid FROM segments
			CROSS JOIN postings ON segment = id AND term = ?1
			CROSS JOIN jobs ON seq = position
			WHERE log = ?2
		), newest AS (SELECT jid FROM sent ORDER BY seq DESC LIMIT ?3)
		SELECT jid FROM sent WHERE EXISTS (SELECT 1 FROM run_jobs WHERE run_jobs.jid = sent.jid)
		UNION SELECT jid || ?4 FROM sent WHERE EXISTS (SELECT 1 FROM run_jobs WHERE run_jobs.jid = sent.jid || ?4)
		UNION SELECT jid FROM newest
		UNION SELECT jid || ?4 FROM newest
		ORDER BY 1`
	shareSuffix := wire.ShareName("", minion)
	err = x.transact(ctx, func(tx transaction) (err error) {
		names, err = column[string](tx, query, int64(TargetTerm(minion)), Events, newest, shareSuffix)
		return err
	})
	return names, err
}

// RunsOfJobs returns the positions up to last of the runs that began any of these jobs, newest first.
func (x *Index) RunsOfJobs(ctx context.Context, jids []string, last uint64) (positions []uint64, err error) {
	if len(jids) == 0 {
		return nil, nil
	}
	list, _ := json.Marshal(jids) // strings always encode
	const query = `
		SELECT DISTINCT position FROM json_each(?) CROSS JOIN run_jobs ON jid = value
		WHERE position <= ? ORDER BY 1 DESC`
	err = x.transact(ctx, func(tx transaction) (err error) {
		positions, err = column[uint64](tx, query, string(list), last)
		return err
	})
	return positions, err
}

// IsReplaced reports whether a run has a later record than the one at a position.
func (x *Index) IsReplaced(ctx context.Context, run string, position uint64) (isReplaced bool, err error) {
	err = x.transact(ctx, func(tx transaction) error {
		return tx.row(`SELECT count(*) FROM revised WHERE run = ? AND position > ?`, run, position).Scan(&isReplaced)
	})
	return isReplaced, err
}
