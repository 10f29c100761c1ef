package fleet

import (
	"context"
	"iter"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/index"
	"github.com/natron/natron/internal/store/eventlog"
	"github.com/natron/natron/internal/store/history"
)

// openJobs is how many of a minion's newest jobs may belong to runs that are not filed yet.
const openJobs = 1000

// An Index has all that was stored when it was asked for. Its methods fail with an
// error that IsIndexFault knows if it turns out to be damaged.
type Index struct {
	fleet *Fleet
	index *index.Index
}

// Index returns the index, or else nil and why it cannot be used.
func (f *Fleet) Index(ctx context.Context) (whole *Index, why string) {
	opened, why := f.indexer.await(ctx)
	if opened == nil {
		return nil, why
	}
	return &Index{fleet: f, index: opened}, ""
}

func (f *Fleet) historyIndex(ctx context.Context) history.Index {
	if whole, _ := f.Index(ctx); whole != nil {
		return whole
	}
	return nil
}

func (x *Index) checked(ctx context.Context, err error) error {
	return x.fleet.indexer.failed(ctx, x.index, err)
}

// An EventSearch asks for what concerns a minion among the events from First to Last.
type EventSearch struct {
	Minion      string
	First, Last uint64
	// IsForward asks for the oldest first, and not the newest.
	IsForward bool
}

// positions leaves out the events that retention has dropped, which the index may still have.
func (x *Index) positions(ctx context.Context, s EventSearch, terms ...index.Term) iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		log, err := x.fleet.store.Events.State(ctx)
		if err != nil {
			yield(0, err)
			return
		}
		search := index.Search{Log: index.Events, Terms: terms, First: max(s.First, log.First), Last: s.Last, IsForward: s.IsForward}
		for seq, err := range x.index.Positions(ctx, search) {
			if !yield(seq, x.checked(ctx, err)) {
				return
			}
		}
	}
}

// Events yields the minion's own events. It may also yield one that is another's.
func (x *Index) Events(ctx context.Context, s EventSearch) iter.Seq2[event.Stored, error] {
	log := eventlog.New(x.fleet.store)
	return func(yield func(event.Stored, error) bool) {
		for seq, err := range x.positions(ctx, s, index.MinionTerm(s.Minion)) {
			if err != nil {
				yield(event.Stored{}, err)
				return
			}
			for stored, err := range log.Range(ctx, seq, seq) {
				if !yield(stored, err) || err != nil {
					return
				}
			}
		}
	}
}

// Summaries yields what SummaryFor would give for each event, and reads none.
func (x *Index) Summaries(ctx context.Context, s EventSearch) iter.Seq2[index.Summary, error] {
	return func(yield func(index.Summary, error) bool) {
		for seq, err := range x.positions(ctx, s, index.MinionTerm(s.Minion), index.TargetTerm(s.Minion)) {
			if err != nil {
				yield(index.Summary{}, err)
				return
			}
			summary, isFound, err := x.index.Summary(ctx, seq)
			if err != nil {
				yield(index.Summary{}, x.checked(ctx, err))
				return
			}
			concernsIt := summary.Kind == index.Announcement || summary.Minion == shortened(s.Minion)
			if isFound && concernsIt && !yield(summary, nil) {
				return
			}
		}
	}
}

// JobsSentTo implements history.Index.
func (x *Index) JobsSentTo(ctx context.Context, minion string) ([]string, error) {
	names, err := x.index.JobsSentTo(ctx, minion, openJobs)
	return names, x.checked(ctx, err)
}

// IsReplaced implements history.Index.
func (x *Index) IsReplaced(ctx context.Context, id engine.RunID, at history.Position) (bool, error) {
	isReplaced, err := x.index.IsReplaced(ctx, id.String(), uint64(at))
	return isReplaced, x.checked(ctx, err)
}

// Find implements history.Index.
func (x *Index) Find(ctx context.Context, s history.Search) iter.Seq2[history.Position, error] {
	search := index.Search{Log: index.History, First: 1, Last: uint64(s.Before) - 1}
	search.Terms = []index.Term{index.MinionTerm(s.Minion)}
	if s.Minion == "" {
		search.Terms = []index.Term{index.KeyTerm(s.Key), index.MinionTerm(s.Key)}
	}
	return func(yield func(history.Position, error) bool) {
		byJob, err := x.index.RunsOfJobs(ctx, s.Jobs, search.Last)
		if err != nil {
			yield(0, x.checked(ctx, err))
			return
		}
		for position, err := range mergeDescending(x.index.Positions(ctx, search), byJob) {
			if !yield(history.Position(position), x.checked(ctx, err)) {
				return
			}
		}
	}
}

// mergeDescending yields each number of two descending series once. It ends with an error.
func mergeDescending(series iter.Seq2[uint64, error], others []uint64) iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		rest := others
		for n, err := range series {
			if err != nil {
				yield(0, err)
				return
			}
			for ; len(rest) > 0 && rest[0] >= n; rest = rest[1:] {
				if rest[0] > n && !yield(rest[0], nil) {
					return
				}
			}
			if !yield(n, nil) {
				return
			}
		}
		for _, n := range rest {
			if !yield(n, nil) {
				return
			}
		}
	}
}
