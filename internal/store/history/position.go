package history

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// A Position says where a record lies: on which page, and on which line of that. A later record has a higher one.
type Position uint64

// lineBits has room for more records than fit on a page.
const lineBits = 16

// End lies past every record.
const End Position = math.MaxInt64

// StartOf returns the position at which the page with a sequence number begins.
func StartOf(seq uint64) Position { return Position(seq << lineBits) }

func (p Position) page() uint64 { return uint64(p >> lineBits) }

// A Filed is a record with its position.
type Filed struct {
	Record
	Position Position
	// Time is when it was filed.
	Time time.Time
}

// FiledIn returns the records in a message of the history log, oldest first.
func FiledIn(m store.Message) ([]Filed, error) {
	p, err := parsePage(m)
	if err != nil {
		return nil, err
	}
	filed := make([]Filed, len(p.records))
	for line, record := range p.records {
		filed[line] = Filed{Record: record, Position: StartOf(m.Seq) + Position(line), Time: p.heading.Time}
	}
	return filed, nil
}

// A Scan is a stretch of history, to be read from its end.
type Scan struct {
	Before       Position
	Since        time.Time // when the oldest was filed
	WithChildren bool
}

// Scan yields records, the last to be filed first.
func (h *History) Scan(ctx context.Context, s Scan) iter.Seq2[Filed, error] {
	return func(yield func(Filed, error) bool) {
		for m, err := range h.log.Backward(ctx, s.Before.page()+1) {
			var filed []Filed
			if err == nil {
				filed, err = s.wantedIn(m)
			}
			if err != nil {
				yield(Filed{}, err)
				return
			}
			if s.hasPassed(m) {
				return
			}
			for _, f := range slices.Backward(filed) {
				if f.Position < s.Before && !yield(f, nil) {
					return
				}
			}
		}
	}
}

func (s Scan) wantedIn(m store.Message) ([]Filed, error) {
	if !s.WithChildren && strings.HasPrefix(m.Topic, childPrefix) {
		return nil, nil
	}
	return FiledIn(m)
}

// hasPassed reports whether a page was filed before the scan's Since.
func (s Scan) hasPassed(m store.Message) bool {
	if s.Since.IsZero() {
		return false
	}
	m.Data, _, _ = bytes.Cut(m.Data, []byte{'\n'})
	p, err := parsePage(m)
	return err == nil && p.heading.Time.Before(s.Since)
}

// At yields the records at positions, less those that retention has dropped.
func (h *History) At(ctx context.Context, positions iter.Seq2[Position, error]) iter.Seq2[Filed, error] {
	return func(yield func(Filed, error) bool) {
		var seq uint64
		var page []Filed
		for position, err := range positions {
			if err == nil && position.page() != seq {
				seq = position.page()
				page, err = h.readPage(ctx, seq)
			}
			if err != nil {
				yield(Filed{}, err)
				return
			}
			line := int(position - StartOf(seq))
			if line < len(page) && !yield(page[line], nil) {
				return
			}
		}
	}
}

func (h *History) readPage(ctx context.Context, seq uint64) ([]Filed, error) {
	for m, err := range h.log.Range(ctx, seq, seq) {
		if err != nil {
			return nil, err
		}
		return FiledIn(m)
	}
	return nil, nil
}

// KeptAside returns a test of whether a run has been kept aside from retention.
func (h *History) KeptAside(ctx context.Context) (func(engine.RunID) bool, error) {
	topics, err := h.kept.Topics(ctx)
	slices.Sort(topics)
	return func(id engine.RunID) bool {
		_, isKept := slices.BinarySearch(topics, KeptTopic(id))
		return isKept
	}, err
}

// An Index finds records without a scan. It may also name some that were not asked for.
type Index interface {
	// JobsSentTo returns, sorted, the names of the jobs that runs may have sent to a minion.
	JobsSentTo(ctx context.Context, minion string) ([]string, error)
	// Find yields the positions of the records that a search asks for, the highest first.
	Find(ctx context.Context, s Search) iter.Seq2[Position, error]
	// IsReplaced reports whether a run has a later record than the one at a position.
	IsReplaced(ctx context.Context, id engine.RunID, at Position) (bool, error)
}

// A Search asks an Index for the runs below Before that are for Minion or began
// one of Jobs. Without a Minion, it asks for those with Key.
type Search struct {
	Minion string
	Jobs   []string
	Key    string
	Before Position
}
