package console

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/reactor"
)

// A bookmark is the last run of a page, as it stood then. The next page follows its
// place in the list, even if the run has since been retried, dismissed or dropped.
type bookmark struct {
	id     string
	status string
	ended  int64 // in Unix nanoseconds; 0 while it is open
}

func bookmarkOf(run reactor.Run) bookmark {
	mark := bookmark{id: run.ID, status: run.Status}
	if run.Over() {
		mark.ended = run.Ended.UnixNano()
	}
	return mark
}

func (b bookmark) String() string {
	return b.id + "," + b.status + "," + strconv.FormatInt(b.ended, 10)
}

// parseBookmark also takes an id alone.
func parseBookmark(text string) bookmark {
	id, rest, _ := strings.Cut(text, ",")
	status, ended, _ := strings.Cut(rest, ",")
	nanos, _ := strconv.ParseInt(ended, 10, 64) // anything else is an open run
	return bookmark{id: id, status: status, ended: nanos}
}

// resumeRuns lists the runs for a visit's page. If it returns an id, the page starts after that run.
func resumeRuns(ctx context.Context, v visit, q reactor.Query) (runs iter.Seq2[reactor.Run, error], after string) {
	all := v.caller.Runs(ctx, q)
	mark := parseBookmark(v.text("after"))
	if mark.status == "" {
		return all, mark.id
	}
	now, err := v.caller.BriefRun(ctx, mark.id)
	if err == nil && bookmarkOf(now) == mark {
		return all, mark.id
	}
	return func(yield func(reactor.Run, error) bool) {
		for run, err := range all {
			isWanted := err != nil || mark.precedes(bookmarkOf(run), q)
			if isWanted && !yield(run, err) {
				return
			}
		}
	}, ""
}

// precedes goes by the order of reactor.Runs.
func (b bookmark) precedes(other bookmark, q reactor.Query) bool {
	goesByID := q.Status == "failed" || q.Parent != "" || b.ended == other.ended
	switch {
	case goesByID:
		mine, _ := engine.ParseRunID(b.id) // if it is no id, nothing follows it
		theirs, _ := engine.ParseRunID(other.id)
		return mine.Compare(theirs) > 0
	case b.ended == 0 || other.ended == 0:
		return b.ended == 0
	}
	return b.ended > other.ended
}
