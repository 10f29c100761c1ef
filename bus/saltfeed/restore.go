package saltfeed

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// cacheDelay is how long after an event the job cache may take to hold what it tells
// of. The master fires the event first.
const cacheDelay = 3 * time.Second

var rereadCache = retry.Policy{Pause: 5 * time.Millisecond, MaxPause: 100 * time.Millisecond}

// restored returns an event's data, with what Salt has trimmed from a return, or from
// a job's list of minions, put back from the job cache. What cannot be had stays as it is.
//
// The wait for the cache counts from when the frame arrived, so however many are
// not in it, the feed falls behind by cacheDelay at most.
func (f *Feed) restored(e wire.Event, arrived time.Time) json.RawMessage {
	field, read := f.cachedField(e)
	if read == nil || !verdict.IsTrimmedBySalt(e.Field(field)) {
		return e.Data
	}
	whole := awaitCache(read, arrived.Add(cacheDelay))
	if len(whole) <= len(e.Field(field)) { // it was trimmed on its way to the master, by the minion or a syndic
		return e.Data
	}
	return e.DataWith(field, whole)
}

// cachedField names the field of e that the job cache has too, and returns what reads
// it from there. That is nil if there is no such field.
func (f *Feed) cachedField(e wire.Event) (field string, read func() []byte) {
	tag := wire.ParseJobTag(e.Tag)
	if !wire.IsJID(tag.JID) || verdict.SentByMinion(e.Text("cmd")) {
		return "", nil
	}
	minion, isReturn := tag.Returner()
	switch {
	case tag.IsNewJob():
		return "minions", func() []byte { return f.master.JobMinions(tag.JID) }
	case !f.master.KeepsReturns():
		return "", nil
	case isReturn:
		return "return", func() []byte { return value.Member(f.master.MinionReturn(tag.JID, minion), "return") }
	case tag.Kind == wire.RunnerJob && tag.Rest == "ret":
		return "return", func() []byte { return value.Member(f.master.RunnerReturn(tag.JID), "return") }
	}
	return "", nil
}

// awaitCache reads at least once, however late it is.
func awaitCache(read func() []byte, deadline time.Time) []byte {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	for range rereadCache.Attempts(ctx) {
		if whole := read(); whole != nil {
			return whole
		}
	}
	return nil
}
