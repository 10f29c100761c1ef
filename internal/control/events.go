package control

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// An EventQuery picks events. Its zero value picks all that are stored.
type EventQuery struct {
	Tag   string    // a glob
	Since time.Time // zero for no bound
	Limit int       // only the newest so many; 0 for all
	// Unmasked shows the credentials in the events' data.
	Unmasked bool
}

// Events yields the stored events that q picks, oldest first.
func (c *Caller) Events(ctx context.Context, q EventQuery) iter.Seq2[event.Event, error] {
	if err := c.requireEvents(q); err != nil {
		return failing[event.Event](err)
	}
	return c.listEvents(q, func(l *eventListing) error { return l.stored(ctx) })
}

// FollowEvents is Events, and then yields each new event as it comes. Before each
// wait it calls flush, so that the caller can pass on what it has buffered. It
// ends with an error when the caller's access changes.
func (c *Caller) FollowEvents(ctx context.Context, q EventQuery, flush func() error) iter.Seq2[event.Event, error] {
	if err := c.requireEvents(q); err != nil {
		return failing[event.Event](err)
	}
	return c.listEvents(q, func(l *eventListing) error {
		return c.grant.whileValid(ctx, func(ctx context.Context) error {
			if err := l.stored(ctx); err != nil {
				return err
			}
			return l.follow(ctx, flush)
		})
	})
}

func (c *Caller) requireEvents(q EventQuery) error {
	if q.Unmasked {
		return c.requireOnRecord(PermReadUnmasked, cmp.Or(q.Tag, "*"))
	}
	return c.require(PermRead, "")
}

func (c *Caller) listEvents(q EventQuery, list func(*eventListing) error) iter.Seq2[event.Event, error] {
	q.Tag = cmp.Or(q.Tag, "*")
	return func(yield func(event.Event, error) bool) {
		err := list(&eventListing{bus: c.service.Bus, query: q, yield: yield})
		if err != nil && !errors.Is(err, errEnough) {
			yield(event.Event{}, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more")

type eventListing struct {
	bus   *bus.Bus
	query EventQuery
	yield func(event.Event, error) bool
	// last is the sequence number up to which the listing covers the bus.
	last uint64
}

func (l *eventListing) picks(e event.Event) bool {
	if l.query.Unmasked {
		return glob.Match(l.query.Tag, e.Tag)
	}
	return glob.Match(l.query.Tag, event.ShownTag(e))
}

func (l *eventListing) log() eventlog.Log { return eventlog.New(store.Of(l.bus)) }

// offerStored is offer for an event whose data has not been read.
func (l *eventListing) offerStored(stored event.Stored) error {
	if !l.picks(stored.Envelope) {
		return nil
	}
	e, err := stored.Open()
	if err != nil {
		return err
	}
	return l.offer(e)
}

// offer yields e if the query picks it. It returns errEnough once the caller has left its loop.
func (l *eventListing) offer(e event.Event) error {
	if !l.picks(e) {
		return nil
	}
	if !l.query.Unmasked {
		e = e.Masked()
	}
	if !l.yield(e, nil) {
		return errEnough
	}
	return nil
}

func (l *eventListing) stored(ctx context.Context) error {
	var err error
	l.last, err = l.bus.Last(ctx)
	if err != nil {
		return err
	}
	first := uint64(1)
	if !l.query.Since.IsZero() {
		first, err = l.bus.Search(ctx, l.query.Since)
		if err != nil {
			return err
		}
	}
	if l.query.Limit > 0 {
		return l.newestFrom(ctx, first)
	}
	return l.allFrom(ctx, first)
}

func (l *eventListing) allFrom(ctx context.Context, first uint64) error {
	for stored, err := range l.log().Range(ctx, first, l.last) {
		if err != nil {
			return err
		}
		if err := l.offerStored(stored); err != nil {
			return err
		}
	}
	return nil
}

func (l *eventListing) newestFrom(ctx context.Context, first uint64) error {
	var newest []event.Stored
	for stored, err := range l.log().Backward(ctx, l.last+1) {
		if err != nil {
			return err
		}
		if stored.Envelope.Seq < first || len(newest) == l.query.Limit {
			break
		}
		if l.picks(stored.Envelope) {
			newest = append(newest, stored)
		}
	}
	for _, stored := range slices.Backward(newest) {
		if err := l.offerStored(stored); err != nil {
			return err
		}
	}
	return nil
}

func (l *eventListing) follow(ctx context.Context, flush func() error) error {
	for {
		if err := flush(); err != nil {
			return err
		}
		arrived, err := l.bus.Next(ctx, l.last)
		if err != nil {
			return err
		}
		for _, e := range arrived {
			l.last = e.Seq
			if err := l.offer(e); err != nil {
				return err
			}
		}
	}
}

// ErrNoEvent reports a sequence number that no event has been given.
var ErrNoEvent = Mark(NotFound, errors.New("there is no such event"))

// Event returns the event with a sequence number, masked.
func (c *Caller) Event(ctx context.Context, seq uint64) (event.Event, error) {
	if err := c.require(PermRead, ""); err != nil {
		return event.Event{}, err
	}
	e, err := c.unmaskedEvent(ctx, seq)
	if err != nil {
		return event.Event{}, err
	}
	return e.Masked(), nil
}

func (c *Caller) unmaskedEvent(ctx context.Context, seq uint64) (event.Event, error) {
	last, err := c.service.Bus.Last(ctx)
	if err != nil {
		return event.Event{}, err
	}
	if seq == 0 || seq > last {
		return event.Event{}, ErrNoEvent
	}
	return c.service.Bus.Get(ctx, seq)
}
