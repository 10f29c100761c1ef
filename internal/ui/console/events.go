package console

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/reactor"
)

const (
	pageSize = 50
	// A page looks at so many events or runs, for so long, and then says that it stopped.
	maxScanned = 10_000
	scanTime   = 2 * time.Second
)

type feed struct {
	control.EventPage
	Tag  string
	Live bool
}

// filterPattern returns the glob for what is typed in a filter. Text in double
// quotes must be all there is, and other text without wildcards may stand anywhere.
func filterPattern(filter string) string {
	isQuoted := len(filter) >= 2 && strings.HasPrefix(filter, `"`) && strings.HasSuffix(filter, `"`)
	switch {
	case isQuoted:
		return glob.Quote(filter[1 : len(filter)-1])
	case hasWildcard(filter):
		return filter
	}
	return "*" + filter + "*"
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[") }

// exactly returns the filter that finds text and nothing else.
func exactly(text string) string { return `"` + text + `"` }

// scanEvents fills a page with the newest events that fit the visit's filter,
// between two sequence numbers. Both are left out, and zero is no bound.
func scanEvents(v visit, after, before uint64) (feed, error) {
	tag := v.text("tag")
	found, err := v.caller.ScanEvents(v.Context(), control.EventScan{
		Tag:        filterPattern(tag),
		After:      after,
		Before:     before,
		PageSize:   pageSize,
		MaxScanned: maxScanned,
		MaxTime:    scanTime,
		MaxData:    maxShown,
	})
	return feed{EventPage: found, Tag: tag}, err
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
	f.Live = before == 0
	return c.render(v, page{Name: "events", Section: "events", Title: "Events", Body: f})
}

// newEvents answers the live feed with rows. It is polled, since a browser gives
// a host six connections, and a stream would hold one for each tab.
func (c *console) newEvents(v visit) error {
	f, err := scanEvents(v, sequence(v.FormValue("after")), 0)
	if err != nil {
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
