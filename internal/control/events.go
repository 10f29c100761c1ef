package control

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/natron/natron/internal/event"
)

// Events yields all the stored events that a filter picks, oldest first. SearchEvents
// is for a filter with a Where, since that needs a bound.
func (c *Caller) Events(ctx context.Context, filter EventFilter) iter.Seq2[event.Event, error] {
	return c.listEvents(filter, func(l *eventListing) error {
		if filter.Where != "" {
			return Mark(Invalid, errors.New("a search by expression comes in pages"))
		}
		return l.all(ctx)
	})
}

// FollowEvents yields the stored events that a search picks, oldest first, and then each
// new one as it comes. Before each wait it calls flush, so that the caller can pass on
// what it has buffered. It ends with an error when the caller's access changes.
func (c *Caller) FollowEvents(ctx context.Context, search EventSearch, flush func() error) iter.Seq2[event.Event, error] {
	return c.listEvents(search.EventFilter, func(l *eventListing) error {
		if !search.Until.IsZero() || search.Cursor != "" {
			return Mark(Invalid, errors.New("follow goes with neither until nor cursor"))
		}
		return c.grant.whileValid(ctx, func(ctx context.Context) error {
			if err := l.stored(ctx, search); err != nil {
				return err
			}
			return l.follow(ctx, flush)
		})
	})
}

func (c *Caller) requireEvents(filter EventFilter) error {
	if filter.Unmasked {
		return c.requireOnRecord(PermReadUnmasked, cmp.Or(filter.Tag, "*"))
	}
	return c.require(PermRead, "")
}

func (c *Caller) listEvents(filter EventFilter, list func(*eventListing) error) iter.Seq2[event.Event, error] {
	if err := c.requireEvents(filter); err != nil {
		return failing[event.Event](err)
	}
	return func(yield func(event.Event, error) bool) {
		err := list(&eventListing{caller: c, filter: filter, yield: yield})
		if err != nil && !errors.Is(err, errEnough) {
			yield(event.Event{}, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more")

type eventListing struct {
	caller *Caller
	filter EventFilter
	yield  func(event.Event, error) bool
	// last is the sequence number up to which the listing covers the bus.
	last uint64
}

// offer yields an event if p picks it. It returns errEnough once the caller has left its loop.
func (l *eventListing) offer(p *eventPicker, stored event.Stored) error {
	found, isPicked, err := p.pick(stored)
	if err != nil || !isPicked {
		return err
	}
	return l.pass(found.Open())
}

func (l *eventListing) pass(e event.Event, err error) error {
	if err == nil && !l.yield(e, nil) {
		return errEnough
	}
	return err
}

func (l *eventListing) stored(ctx context.Context, search EventSearch) error {
	if !search.IsPaged() {
		return l.all(ctx)
	}
	page, err := l.caller.searchEvents(ctx, search)
	if err != nil {
		return err
	}
	l.last = page.Newest
	for e, err := range page.OldestFirst {
		if err := l.pass(e, err); err != nil {
			return err
		}
	}
	return nil
}

func (l *eventListing) all(ctx context.Context) error {
	p, err := l.caller.newEventPicker(ctx, l.filter)
	if err != nil {
		return err
	}
	l.last = p.last
	for stored, err := range p.forward(ctx) {
		if err != nil {
			return err
		}
		if err := l.offer(p, stored); err != nil {
			return err
		}
	}
	return nil
}

func (l *eventListing) follow(ctx context.Context, flush func() error) error {
	p, err := l.caller.newEventPicker(ctx, l.filter)
	if err != nil {
		return err
	}
	for {
		if err := flush(); err != nil {
			return err
		}
		arrived, err := l.caller.service.Bus.Next(ctx, l.last)
		if err != nil {
			return err
		}
		for _, e := range arrived {
			l.last = e.Seq
			if err := l.offer(p, event.AsStored(e)); err != nil {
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
