package console

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/reactor"
)

const (
	pageSize = 50
	// A page looks at so many events or runs, for so long, and then says that it stopped.
	maxScanned = 10_000
	scanTime   = 2 * time.Second
)

// eventFilters name all that narrows a list of events.
var eventFilters = []string{"tag", "minion", "since", "until", "zone", "where"}

type feed struct {
	control.FoundEvents
	Filter  filterForm
	Filters []field
	// Events are the Items, with their data unless that is large.
	Events  []control.FoundEvent
	Minions shortNames
	// Older leads to the next page, and First back to the first.
	Older, First string
	// Cut says that a bound ended the search.
	Cut  bool
	Live bool
}

// scanEvents fills a page with the newest events that fit the visit's filter, between
// two sequence numbers. Both are left out, and zero is no bound. A mistake in the
// filter is no error: the feed's Filter has it.
func scanEvents(v visit, after, before uint64) (f feed, err error) {
	f = feed{Filter: readFilter(v), Filters: v.given(eventFilters...)}
	if !f.Filter.IsValid() {
		return f, nil
	}
	search := control.EventSearch{
		EventFilter: control.EventFilter{
			Tag:    filterPattern(v.text("tag")),
			Minion: f.Filter.minion,
			Since:  f.Filter.since,
			Until:  f.Filter.until,
			Where:  v.text("where"),
		},
		Paging:     control.Paging{Limit: pageSize},
		After:      after,
		MaxScanned: maxScanned,
		MaxTime:    scanTime,
	}
	if before > 0 {
		search.Cursor = strconv.FormatUint(before, 10)
	}
	f.FoundEvents, err = v.caller.SearchEvents(v.Context(), search)
	if err != nil && control.KindOf(err) == control.Invalid { // all else has been checked
		f.Filter.problems["where"] = strings.TrimPrefix(err.Error(), "where: ")
		return f, nil
	}
	if err != nil {
		return f, err
	}
	if f.Next != "" {
		f.Older = linkWith("/events", append(f.Filters, field{Name: "before", Text: f.Next}))
	}
	f.Cut = !f.StoppedAt.IsZero()
	f.Minions = shortenBy(f.Items, func(e control.FoundEvent) string { return e.Minion })
	f.Events, err = withSmallData(f.Items)
	return f, err
}

// withSmallData leaves large data out. Masking reads all of that, which a list cannot afford.
func withSmallData(events []control.FoundEvent) (_ []control.FoundEvent, err error) {
	for i, e := range events {
		if e.DataSize > maxShown {
			continue
		}
		events[i].Event, err = e.Open()
		if err != nil {
			return nil, err
		}
	}
	return events, nil
}

// sequence reads an event's sequence number. Anything else is zero, which no event has.
func sequence(text string) uint64 {
	seq, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return seq
}

func (c *console) listEvents(v visit) error {
	before := sequence(v.FormValue("before"))
	f, err := scanEvents(v, 0, before)
	if err != nil {
		return err
	}
	f.Live = before == 0 && f.Filter.until.IsZero() && f.Filter.IsValid()
	if before > 0 {
		f.First = v.without("before")
	}
	return c.render(v, page{Name: "events", Section: "events", Title: "Events", Status: f.Filter.status(), Body: f})
}

// newEvents answers the live feed with rows. It is polled, since a browser gives
// a host six connections, and a stream would hold one for each tab.
func (c *console) newEvents(v visit) error {
	f, err := scanEvents(v, sequence(v.FormValue("after")), 0)
	if err != nil {
		return err
	}
	if err := f.Filter.check(); err != nil {
		return err
	}
	v.w.Header().Set("Natron-Newest", strconv.FormatUint(f.Newest, 10))
	return write(v.w, http.StatusOK, "events", "arrivals", f)
}

type eventView struct {
	event.Event
	Runs  runList
	Rules []plan.Rule
	// IsRefresh leaves out the data, which never changes.
	IsRefresh bool
}

func (c *console) showEvent(v visit) error {
	explained, err := v.caller.Explain(v.Context(), sequence(v.PathValue("seq")), pageSize)
	if err != nil {
		return asPageError(err)
	}
	view := eventView{Event: explained.Event, Rules: explained.Rules, IsRefresh: v.isRefresh()}
	view.Runs, err = c.scanRuns(v, reactor.Query{Event: view.ID})
	if errors.Is(err, event.ErrGone) { // it is kept only for a run that needs it
		view.Runs.Expired = true
	} else if err != nil {
		return err
	}
	return c.render(v, page{Name: "event", Section: "events", Title: line(view.Tag), Body: view})
}

// showEventData answers the script, when an event is unfolded on another page.
func (c *console) showEventData(v visit) error {
	e, err := v.caller.Event(v.Context(), sequence(v.PathValue("seq")))
	if err != nil {
		return asPageError(err)
	}
	return write(v.w, http.StatusOK, "event", "event-data", e.Data)
}

// asPageError takes the address of an event that never was for a mistyped one.
func asPageError(err error) error {
	if errors.Is(err, control.ErrNoEvent) {
		return errNoPage
	}
	return err
}
