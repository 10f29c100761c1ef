package fleet

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/fleet/roster"
)

const (
	// Where nobody is pinged, a minion is up for upWithoutPings after it was heard.
	upWithoutPings = time.Hour
	// pingAllowance is the time past lost_after in which a ping will have told.
	pingAllowance = 5 * time.Minute
)

// A View is the roster as one answer sees it.
type View struct {
	*roster.Roster
	// UpSince is after when a minion must have been heard to be up.
	UpSince time.Time
	Now     time.Time
}

// Look calls read with the roster, once that has the events stored so far or has had a
// moment to get them. It returns why the answer is incomplete, or "". The roster
// must not be changed, nor kept past the call.
func (f *Fleet) Look(ctx context.Context, read func(View)) (incomplete string) {
	events, err := f.store.Events.State(ctx)
	if err != nil {
		f.Glance(read)
		return "the stored events cannot be read: " + err.Error()
	}
	left := f.pace.await(ctx, func() uint64 { return f.shown.Load().behind(events.First, events.Last) })
	reasons := f.look(read)
	if left > 0 {
		reasons = append(reasons, lag("the list of minions", left))
	}
	return strings.Join(reasons, "; ")
}

// Glance is Look without the wait. It reports whether the roster has ever caught up.
func (f *Fleet) Glance(read func(View)) (hasCaughtUp bool) {
	f.look(read)
	return f.shown.Load().behind(1, 0) == 0
}

func (f *Fleet) look(read func(View)) (reasons []string) {
	now := f.store.Clock.Now()
	view := View{Roster: roster.New(), Now: now, UpSince: now.Add(-upWithoutPings)}
	if f.cfg.LostAfter > 0 && f.cfg.Master != nil {
		view.UpSince = now.Add(-f.cfg.LostAfter - pingAllowance)
	}
	k := f.shown.Load()
	if k == nil {
		read(view)
		return nil
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	view.Roster = k.roster
	read(view)
	if k.nobodyAnswers {
		reasons = append(reasons, "no minion at all answers the master, so none is found lost")
	}
	if k.roster.HasMetLongID() {
		reasons = append(reasons, fmt.Sprintf("a minion whose id is longer than %d bytes has returned, and is not listed", roster.MaxID))
	}
	if k.roster.IsFull() {
		const format = "past %d keys that are not accepted, or %d minions without a key, no more are listed"
		reasons = append(reasons, fmt.Sprintf(format, roster.MaxUnaccepted, roster.MaxUnvouched))
	}
	return reasons
}

// behind returns how many of the events from first to last the keeper, which may be nil, has yet to take in.
func (k *keeper) behind(first, last uint64) uint64 {
	if k == nil {
		return 1
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	left := unread(k.roster.Cursor(), first, last)
	if !k.hasCaughtUp {
		return max(left, 1)
	}
	return left
}

func unread(cursor, first, last uint64) uint64 { return last - min(max(cursor, first-1), last) }
