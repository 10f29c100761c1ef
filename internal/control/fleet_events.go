package control

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// Bounds on one page of a search that reads more than it finds.
const (
	maxSearchTime  = 10 * time.Second
	maxSearchFound = 10_000
)

// An EventFilter picks events. Its zero value picks all that are stored.
type EventFilter struct {
	Tag    string // a glob
	Minion string // an id, which is compared with the event's minion and not with its tag
	// Since and Until are no bound if they are zero. Until itself is left out.
	Since, Until time.Time
	// Where is an expression, as a rule's if is. It sees an event as the caller does.
	Where string
	// Unmasked shows the credentials in the events' data.
	Unmasked bool
}

// An EventSearch asks for a page of events, newest first.
type EventSearch struct {
	EventFilter
	Paging
	// After, unless it is 0, is a sequence number. Only later events are wanted.
	After uint64
	// MaxTime, if set, ends the page early. With a Where, it is 10 seconds at most.
	MaxTime time.Duration
	// MaxScanned, if set, ends the page once it has looked at so many events.
	MaxScanned int
}

// IsPaged reports whether the search may end before the oldest event.
func (s EventSearch) IsPaged() bool { return s.Paging != Paging{} || s.Where != "" }

// FoundEvents is what an EventSearch gives.
type FoundEvents struct {
	Page[FoundEvent]
	// Newest is the sequence number at which the search began.
	Newest uint64
	// Scanned counts the events that it has looked at.
	Scanned int
	// StoppedAt is the time of the last of those, if a bound has ended the page early.
	StoppedAt time.Time
	// WhereError says for how many events Where could not be worked out, and why for the first.
	WhereError string
}

// OldestFirst yields the page's events with their data, one at a time.
func (f FoundEvents) OldestFirst(yield func(event.Event, error) bool) {
	for _, found := range slices.Backward(f.Items) {
		if !yield(found.Open()) {
			return
		}
	}
}

// A FoundEvent is an event whose Data has not been read, since that can be large.
type FoundEvent struct {
	event.Event
	DataSize int

	stored   event.Stored
	unmasked bool
}

func found(stored event.Stored, unmasked bool) FoundEvent {
	e := FoundEvent{Event: stored.Envelope, DataSize: stored.Size(), stored: stored, unmasked: unmasked}
	if !unmasked {
		e.Event = e.Masked()
		e.Data = nil
	}
	return e
}

// Open returns the event with its data, which is masked unless the search said otherwise.
func (f FoundEvent) Open() (event.Event, error) {
	e, err := f.stored.Open()
	if err != nil || f.unmasked {
		return e, err
	}
	return e.Masked(), nil
}

// SearchEvents fills a page.
func (c *Caller) SearchEvents(ctx context.Context, search EventSearch) (FoundEvents, error) {
	if err := c.requireEvents(search.EventFilter); err != nil {
		return FoundEvents{}, err
	}
	return c.searchEvents(ctx, search)
}

func (c *Caller) searchEvents(ctx context.Context, search EventSearch) (FoundEvents, error) {
	return despiteIndexFault(func() (FoundEvents, error) { return c.fillPage(ctx, search) })
}

// despiteIndexFault repeats a search that has found the index damaged. It then does without.
func despiteIndexFault[T any](search func() (T, error)) (T, error) {
	result, err := search()
	if fleet.IsIndexFault(err) {
		return search()
	}
	return result, err
}

func (c *Caller) fillPage(ctx context.Context, search EventSearch) (FoundEvents, error) {
	p, err := c.newEventPicker(ctx, search.EventFilter)
	if err != nil {
		return FoundEvents{}, err
	}
	if err := p.resumeAt(search.Cursor); err != nil {
		return FoundEvents{}, err
	}
	p.first = max(p.first, search.After+1)
	if search.Where != "" {
		search.MaxTime = min(cmp.Or(search.MaxTime, maxSearchTime), maxSearchTime)
		search.Limit = cmp.Or(search.Limit, maxSearchFound)
	}

	page := FoundEvents{Newest: p.last}
	page.Incomplete = p.incomplete
	began := time.Now()
	var reached event.Event
	for stored, err := range p.backward(ctx) {
		if err != nil {
			return FoundEvents{}, err
		}
		// However slow, each search gets past one event, so that paging ends.
		isOutOfTime := search.MaxTime > 0 && page.Scanned > 0 && time.Since(began) > search.MaxTime
		hasSeenEnough := search.MaxScanned > 0 && page.Scanned == search.MaxScanned
		if isFull := search.isFull(len(page.Items)); isFull || isOutOfTime || hasSeenEnough {
			page.Next = strconv.FormatUint(reached.Seq, 10)
			if !isFull {
				page.StoppedAt = reached.Time
			}
			break
		}
		page.Scanned++
		reached = stored.Envelope
		e, isPicked, err := p.pick(stored)
		if err != nil {
			return FoundEvents{}, err
		}
		if isPicked {
			page.Items = append(page.Items, e)
		}
	}
	page.WhereError = c.scrubber().Clean(p.whereError())
	return page, nil
}

// An eventPicker finds the events of one filter, from first to last.
type eventPicker struct {
	EventFilter
	log         eventlog.Log
	first, last uint64
	// index is nil if the log is to be scanned. If that is for want of one, incomplete says why.
	index      *fleet.Index
	incomplete string

	where      *ruleset.Condition
	unjudged   int
	firstError error
}

func (c *Caller) newEventPicker(ctx context.Context, filter EventFilter) (*eventPicker, error) {
	p := &eventPicker{EventFilter: filter, log: eventlog.New(store.Of(c.service.Bus)), first: 1}
	if filter.Where != "" {
		where, err := c.ruleSet().Condition(filter.Where)
		if err != nil {
			return nil, Mark(Invalid, fmt.Errorf("where: %w", err))
		}
		p.where = where
		if !filter.Unmasked {
			p.where = where.Masked()
		}
	}
	if err := c.bound(ctx, p); err != nil {
		return nil, err
	}
	if filter.Minion != "" { // after last is known, so that the index reaches that far
		p.index, p.incomplete = c.service.Fleet.Index(ctx)
	}
	return p, nil
}

func (c *Caller) bound(ctx context.Context, p *eventPicker) (err error) {
	p.last, err = c.service.Bus.Last(ctx)
	if err == nil && !p.Since.IsZero() {
		p.first, err = c.service.Bus.Search(ctx, p.Since)
	}
	if err != nil || p.Until.IsZero() {
		return err
	}
	firstTooNew, err := c.service.Bus.Search(ctx, p.Until)
	p.last = min(p.last, max(firstTooNew, 1)-1)
	return err
}

// resumeAt leaves out the event that a cursor names, and all that are newer.
func (p *eventPicker) resumeAt(cursor string) error {
	if cursor == "" {
		return nil
	}
	seq, err := strconv.ParseUint(cursor, 10, 63)
	if err != nil || seq == 0 {
		return Mark(Invalid, fmt.Errorf("%q is not a cursor of a list of events", cursor))
	}
	p.last = min(p.last, seq-1)
	return nil
}

func (p *eventPicker) search() fleet.EventSearch {
	return fleet.EventSearch{Minion: p.Minion, First: p.first, Last: p.last}
}

// forward yields the events that may be picked, oldest first.
func (p *eventPicker) forward(ctx context.Context) iter.Seq2[event.Stored, error] {
	if p.index == nil {
		return p.log.Range(ctx, p.first, p.last)
	}
	search := p.search()
	search.IsForward = true
	return p.index.Events(ctx, search)
}

// backward yields the events that may be picked, newest first.
func (p *eventPicker) backward(ctx context.Context) iter.Seq2[event.Stored, error] {
	if p.index != nil {
		return p.index.Events(ctx, p.search())
	}
	return func(yield func(event.Stored, error) bool) {
		for stored, err := range p.log.Backward(ctx, p.last+1) {
			isTooOld := err == nil && stored.Envelope.Seq < p.first
			if isTooOld || !yield(stored, err) {
				return
			}
		}
	}
}

// pick tests all of the filter but its times. It reads the data only for a Where.
func (p *eventPicker) pick(stored event.Stored) (e FoundEvent, isPicked bool, err error) {
	if !p.picksEnvelope(stored.Envelope) {
		return FoundEvent{}, false, nil
	}
	e = found(stored, p.Unmasked)
	if p.where == nil {
		return e, true, nil
	}
	opened, err := e.Open()
	if err != nil {
		return FoundEvent{}, false, err
	}
	holds, err := p.where.Holds(opened, time.Now())
	if err != nil {
		p.unjudged++
		p.firstError = cmp.Or(p.firstError, fmt.Errorf("event %d: %w", e.Seq, err))
	}
	return e, holds, nil
}

func (p *eventPicker) picksEnvelope(e event.Event) bool {
	if !p.Unmasked {
		e.Tag = event.ShownTag(e)
	}
	return (p.Minion == "" || p.Minion == e.Minion) && glob.Match(cmp.Or(p.Tag, "*"), e.Tag)
}

func (p *eventPicker) whereError() string {
	if p.unjudged == 0 {
		return ""
	}
	return fmt.Sprintf("the expression failed on %d of the events, which are left out; the first was %v", p.unjudged, p.firstError)
}
