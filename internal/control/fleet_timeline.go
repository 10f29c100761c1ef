package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/index"
	"github.com/natron/natron/reactor"
)

// A TimelineQuery asks for a page of what happened to one minion, newest first.
type TimelineQuery struct {
	Minion       string
	Since, Until time.Time // as in an EventFilter
	Paging
}

// An EntryKind says what an Entry is about.
type EntryKind string

// The kinds of entry.
const (
	EntryEvent EntryKind = "event"
	EntryJob   EntryKind = "job"
	EntryRun   EntryKind = "run"
)

// StatusSent is that of a job to which the timeline has no return.
const StatusSent = "sent"

// An Entry is one line of a timeline. It is masked.
type Entry struct {
	// Time is when an event was stored, or when a run ended or, if it has not, was created.
	Time time.Time `json:"time"`
	Kind EntryKind `json:"kind"`
	// Name is an event's tag, a job's function or a run's rule.
	Name string `json:"name"`
	// Status is a job's verdict or StatusSent, or a run's status.
	Status string `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Event is the sequence number of the event, or of the job's return or announcement.
	Event uint64 `json:"event,omitempty"`
	JID   string `json:"jid,omitempty"`
	// Run is the run's id or, for an event or a job, that of the run that led to it.
	Run string `json:"run,omitempty"`
}

// Timeline lists a minion's events, its jobs, and the runs that were for it or sent it
// a job. Runs that are under way come first. The pings that it has answered are left out.
func (c *Caller) Timeline(ctx context.Context, q TimelineQuery) (Page[Entry], error) {
	if err := c.require(PermRead, ""); err != nil {
		return Page[Entry]{}, err
	}
	if q.Minion == "" {
		return Page[Entry]{}, Mark(Invalid, errors.New("a timeline needs a minion's id"))
	}
	return despiteIndexFault(func() (Page[Entry], error) { return c.timeline(ctx, q) })
}

// A timelineCursor has the place in each of the two lists that a timeline merges.
type timelineCursor struct{ events, runs string }

func (t timelineCursor) String() string { return t.events + "~" + t.runs }

func parseTimelineCursor(text string) (timelineCursor, error) {
	events, runs, isPair := strings.Cut(text, "~")
	if text != "" && !isPair {
		return timelineCursor{}, Mark(Invalid, fmt.Errorf("%q is not a cursor of a timeline", text))
	}
	return timelineCursor{events: events, runs: runs}, nil
}

func (c *Caller) timeline(ctx context.Context, q TimelineQuery) (Page[Entry], error) {
	at, err := parseTimelineCursor(q.Cursor)
	if err != nil {
		return Page[Entry]{}, err
	}
	events, err := c.newEventTrail(ctx, q, at.events)
	if err != nil {
		return Page[Entry]{}, err
	}
	at.events = strconv.FormatUint(events.last+1, 10) // later pages must not take in newer events
	nextEvent, stopEvents := iter.Pull2(events.entries(ctx))
	defer stopEvents()
	runs := c.service.Reactor.Outlines(ctx, reactor.Query{Minion: q.Minion, Since: q.Since, Until: q.Until, After: at.runs})
	nextRun, stopRuns := iter.Pull2(runs)
	defer stopRuns()

	page := Page[Entry]{Incomplete: events.incomplete}
	e, eventErr, hasEvent := nextEvent()
	run, runErr, hasRun := nextRun()
	for hasEvent || hasRun {
		switch {
		case eventErr != nil || runErr != nil:
			return Page[Entry]{}, invalidIfRefused(cmp.Or(eventErr, runErr))
		case q.isFull(len(page.Items)):
			page.Next = at.String()
			return page, nil
		case hasRun && (!hasEvent || !run.Over() || !run.Ended.Before(e.Time)):
			page.Items = append(page.Items, entryOfRun(run.Run))
			at.runs = run.Cursor
			run, runErr, hasRun = nextRun()
		default:
			page.Items = append(page.Items, e)
			at.events = strconv.FormatUint(e.Event, 10)
			e, eventErr, hasEvent = nextEvent()
		}
	}
	return page, nil
}

func entryOfRun(run reactor.Run) Entry {
	entry := Entry{Time: run.Ended, Kind: EntryRun, Name: run.Rule, Status: run.Status, Detail: run.Reason, Run: run.ID}
	if !run.Over() {
		entry.Time = run.Created
	}
	return entry
}

// lookAhead is how many events before a page's first are read for the jobs that they answer.
const lookAhead = 64

// An eventTrail turns a minion's events into entries, newest first.
type eventTrail struct {
	*eventPicker
	// returned has the jobs whose return has been met, so that their announcement is not shown too.
	returned map[string]bool
}

func (c *Caller) newEventTrail(ctx context.Context, q TimelineQuery, cursor string) (*eventTrail, error) {
	p, err := c.newEventPicker(ctx, EventFilter{Minion: q.Minion, Since: q.Since, Until: q.Until})
	if err != nil {
		return nil, err
	}
	newest := p.last
	if err := p.resumeAt(cursor); err != nil {
		return nil, err
	}
	t := &eventTrail{eventPicker: p, returned: map[string]bool{}}
	if p.index == nil {
		return t, nil
	}
	read := 0
	newer := fleet.EventSearch{Minion: q.Minion, First: p.last + 1, Last: newest, IsForward: true}
	for summary, err := range p.index.Summaries(ctx, newer) {
		t.note(summary)
		read++
		if err != nil || read == lookAhead {
			return t, err
		}
	}
	return t, nil
}

func (t *eventTrail) note(s index.Summary) {
	if s.Kind == index.Return || s.Kind == index.PingReturn {
		t.returned[s.JID] = true
	}
}

func (t *eventTrail) entries(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for s, err := range t.summaries(ctx) {
			t.note(s)
			isLeftOut := s.Kind == index.PingReturn || s.Kind == index.Announcement && t.returned[s.JID]
			if !isLeftOut && !yield(entryOfEvent(s), err) {
				return
			}
		}
	}
}

// summaries yields the zero Summary with an error.
func (t *eventTrail) summaries(ctx context.Context) iter.Seq2[index.Summary, error] {
	if t.index != nil {
		return t.index.Summaries(ctx, t.search())
	}
	return func(yield func(index.Summary, error) bool) {
		for stored, err := range t.backward(ctx) {
			var s index.Summary
			var concernsIt bool
			if err == nil {
				s, concernsIt, err = fleet.SummaryFor(t.Minion, stored)
			}
			if err != nil {
				yield(index.Summary{}, err)
				return
			}
			if concernsIt && !yield(s, nil) {
				return
			}
		}
	}
}

func entryOfEvent(s index.Summary) Entry {
	entry := Entry{
		Time:   s.Time.UTC(),
		Kind:   EntryJob,
		Name:   s.Name,
		Status: s.Status,
		Detail: s.Detail,
		Event:  s.Seq,
		JID:    s.JID,
		Run:    s.Run,
	}
	switch s.Kind {
	case index.Plain:
		entry.Kind = EntryEvent
	case index.Announcement:
		entry.Status = StatusSent
	}
	return entry
}
