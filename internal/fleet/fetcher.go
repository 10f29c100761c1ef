package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store/eventlog"
	"github.com/natron/natron/internal/value"
)

const (
	// fetchDelay is the pause after a gap. The master fires a return before it writes it to its cache.
	fetchDelay = 2 * time.Second
	// The returns of at most fetchBatch minions are looked for every fetchEvery, within fetchTimeout.
	fetchBatch   = 100
	fetchEvery   = time.Second
	fetchTimeout = 10 * time.Second
)

// A JobCache passes visit the returns from a job that the master has kept of some minions, which are sorted.
type JobCache func(ctx context.Context, jid string, minions []string, visit func(minion string, entry json.RawMessage)) error

// A fetcher looks once after each gap for the returns of the highstates that are awaited,
// and puts them on the bus. It stores nothing: the next owner looks again for those that
// are still awaited. It is for one goroutine.
type fetcher struct {
	fleet *Fleet
	gap   uint64 // the one that queue is for
	queue []roster.Awaited
	dueAt time.Time
}

// advance fetches the batch that is due. The roster must have reached the end of the bus.
func (f *fetcher) advance(ctx context.Context, r *roster.Roster) {
	if r.LastGap() != f.gap {
		f.gap = r.LastGap()
		f.queue = r.Missed()
		f.dueAt = time.Now().Add(fetchDelay)
	}
	if len(f.queue) == 0 || time.Now().Before(f.dueAt) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	for room := fetchBatch; room > 0 && len(f.queue) > 0 && ctx.Err() == nil; {
		job := f.take(room)
		room -= len(job.Minions)
		if err := f.fetch(ctx, job); err != nil {
			f.fleet.log.Warn("cannot fetch a highstate's returns from the job cache", "jid", job.JID, "error", err)
		}
	}
	f.dueAt = time.Now().Add(fetchEvery)
}

// take removes from the queue up to so many minions of its first job.
func (f *fetcher) take(limit int) roster.Awaited {
	job := f.queue[0]
	if len(job.Minions) <= limit {
		f.queue = f.queue[1:]
		return job
	}
	f.queue[0].Minions = job.Minions[limit:]
	job.Minions = job.Minions[:limit]
	return job
}

func (f *fetcher) fetch(ctx context.Context, job roster.Awaited) error {
	entries := map[string]json.RawMessage{}
	err := f.fleet.cfg.JobCache(ctx, job.JID, job.Minions, func(minion string, entry json.RawMessage) { entries[minion] = entry })
	if err != nil || len(entries) == 0 {
		return err
	}
	announced, err := f.announcementOf(ctx, job)
	if err != nil {
		return err
	}
	var returns []event.Event
	for minion, entry := range entries {
		e, err := cachedReturn(announced, job.JID, minion, entry)
		if err != nil {
			f.fleet.log.Warn("cannot store a return from the job cache", "jid", job.JID, "minion", minion, "error", err)
			continue
		}
		returns = append(returns, e)
	}
	defer f.fleet.pace.hurry()
	return f.fleet.cfg.Bus.Publish(ctx, returns...)
}

// announcementOf has the job's function and arguments, without which a return cannot be judged.
func (f *fetcher) announcementOf(ctx context.Context, job roster.Awaited) (event.Event, error) {
	for stored, err := range eventlog.New(f.fleet.store).Range(ctx, job.Event, job.Event) {
		if err != nil {
			return event.Event{}, err
		}
		if wire.ParseJobTag(stored.Envelope.Tag).JID == job.JID { // after a repair, its number may be another event's
			return stored.Open()
		}
	}
	return event.Event{}, fmt.Errorf("event %d, which announced it, is no longer stored", job.Event)
}

// cachedReturn gives an entry of the job cache the fields of a return's event.
func cachedReturn(announced event.Event, jid, minion string, entry json.RawMessage) (event.Event, error) {
	fields := map[string]any{"id": minion, "jid": jid}
	add := func(name string, text json.RawMessage) {
		if text != nil {
			fields[name] = text
		}
	}
	add("fun", value.Member(announced.Data, "fun"))
	add("fun_args", value.Member(announced.Data, "arg"))
	for _, name := range []string{"return", "retcode", "success"} {
		add(name, value.Member(entry, name))
	}
	data, err := value.Encode(fields)
	if err != nil {
		return event.Event{}, err
	}
	e, err := event.New(event.SourceNatron, event.CachedReturnTag(jid, minion), data)
	if err != nil {
		return event.Event{}, err
	}
	e.ID = event.DeriveID(e.Tag)
	e.Minion = minion
	e.Jobs = []string{jid, wire.ShareName(jid, minion)}
	return event.WithCopies(e, event.CopiesOf(announced)), nil
}
