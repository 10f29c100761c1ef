package control

import (
	"cmp"
	"context"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// An EventScan asks for one page of the newest events, at a bounded cost.
type EventScan struct {
	Tag string // a glob
	// After and Before are sequence numbers, and both are left out. Zero is no bound.
	After, Before uint64
	PageSize      int

	// The scan stops after so many events, or so long, even if the page is not full.
	MaxScanned int
	MaxTime    time.Duration
	// MaxData is the size past which an event comes without its data. Masking
	// reads all of that, which a list cannot afford.
	MaxData int
}

// An EventPage is what a scan has found.
type EventPage struct {
	Events []ListedEvent // newest first
	// Newest is the sequence number at which the scan began.
	Newest uint64
	// Older, unless it is zero, is the Before of the next page.
	Older   uint64
	Scanned int
	// Cut says that a bound ended the scan.
	Cut bool
}

// A ListedEvent is a masked event. Its Data is nil if that is past the scan's MaxData.
type ListedEvent struct {
	event.Event
	DataSize int
}

// ScanEvents fills a page.
func (c *Caller) ScanEvents(ctx context.Context, scan EventScan) (EventPage, error) {
	if err := c.require(PermRead, ""); err != nil {
		return EventPage{}, err
	}
	last, err := c.service.Bus.Last(ctx)
	if err != nil {
		return EventPage{}, err
	}
	before := cmp.Or(scan.Before, last+1)
	page := EventPage{Newest: before - 1}

	started := time.Now()
	reached := before
	for stored, err := range eventlog.New(store.Of(c.service.Bus)).Backward(ctx, before) {
		if err != nil {
			return EventPage{}, err
		}
		e := stored.Envelope
		if e.Seq <= scan.After {
			break
		}
		// However slow, each scan gets past one event, so that paging ends.
		outOfTime := page.Scanned > 0 && time.Since(started) > scan.MaxTime
		page.Cut = outOfTime || page.Scanned == scan.MaxScanned
		if page.Cut || len(page.Events) == scan.PageSize {
			page.Older = reached
			break
		}

		page.Scanned++
		reached = e.Seq
		if !glob.Match(scan.Tag, event.ShownTag(e)) {
			continue
		}
		listed, err := scan.listed(stored)
		if err != nil {
			return EventPage{}, err
		}
		page.Events = append(page.Events, listed)
	}
	return page, nil
}

func (s EventScan) listed(stored event.Stored) (ListedEvent, error) {
	size := stored.Size()
	if size > s.MaxData {
		return ListedEvent{Event: stored.Envelope.Masked(), DataSize: size}, nil
	}
	e, err := stored.Open()
	return ListedEvent{Event: e.Masked(), DataSize: size}, err
}
