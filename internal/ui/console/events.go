package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

const (
	pageSize = 50
	// A page looks at so many events or runs, for so long, and then says that it stopped.
	maxScanned = 10_000
	scanTime   = 2 * time.Second
)

type feed struct {
	Tag    string
	Events []eventRow
	Newest uint64 // the place from which the live feed goes on
	// Older, unless it is zero, is the place below which there is more to look at.
	Older   uint64
	Scanned int
	Cut     bool // by a bound, before the page was full
	Live    bool
}

// An eventRow holds no data, so that a page of large events stays small.
type eventRow struct {
	bus.Event
	Preview string
}

// filterPattern takes a filter without wildcards as text to look for.
func filterPattern(filter string) string {
	if strings.ContainsAny(filter, "*?[") {
		return filter
	}
	return "*" + filter + "*"
}

// scanEvents fills a page with the newest events between two places, both left out.
func (c *console) scanEvents(ctx context.Context, tag string, after, before uint64) (feed, error) {
	f := feed{Tag: tag, Newest: before - 1}
	pattern, started, reached := filterPattern(tag), time.Now(), before
	for e, err := range c.Bus.Backward(ctx, before) {
		if err != nil || e.Seq <= after {
			return f, err
		}
		f.Cut = f.Scanned == maxScanned || f.Scanned > 0 && time.Since(started) > scanTime
		if f.Cut || len(f.Events) == pageSize {
			f.Older = reached
			break
		}
		if f.Scanned, reached = f.Scanned+1, e.Seq; glob.Match(pattern, e.Tag) {
			row := eventRow{e, preview(e)}
			row.Data = nil
			f.Events = append(f.Events, row)
		}
	}
	return f, nil
}

// place reads a place on the bus from the query. Anything else is zero, which means the usual start.
func (v visit) place(name string) uint64 {
	seq, _ := strconv.ParseUint(v.FormValue(name), 10, 63)
	return seq
}

func (v visit) text(name string) string { return strings.TrimSpace(v.FormValue(name)) }

func (c *console) listEvents(v visit) error {
	last, err := c.Bus.Last(v.Context())
	if err != nil {
		return err
	}
	f, err := c.scanEvents(v.Context(), v.text("tag"), 0, cmp.Or(v.place("before"), last+1))
	if err != nil {
		return err
	}
	f.Live = v.place("before") == 0
	return c.render(v, page{Name: "events", Section: "events", Title: "Events", Body: f})
}

// newEvents answers the live feed with rows. It is polled, since a browser gives
// a host six connections, and a stream would hold one for each tab.
func (c *console) newEvents(v visit) error {
	last, err := c.Bus.Last(v.Context())
	if err != nil {
		return err
	}
	f, err := c.scanEvents(v.Context(), v.text("tag"), v.place("after"), last+1)
	if err != nil {
		return err
	}
	v.w.Header().Set("Natron-Newest", strconv.FormatUint(f.Newest, 10))
	return write(v.w, http.StatusOK, "events", "arrivals", f)
}

type eventView struct {
	bus.Event
	Runs  runList
	Rules []plan.Rule
}

func (c *console) event(ctx context.Context, place string) (bus.Event, error) {
	seq, err := strconv.ParseUint(place, 10, 63)
	if err != nil || seq == 0 {
		return bus.Event{}, errNoPage
	}
	last, err := c.Bus.Last(ctx)
	if err != nil {
		return bus.Event{}, err
	}
	if seq > last {
		return bus.Event{}, errNoPage
	}
	return c.Bus.Get(ctx, seq)
}

func (c *console) showEvent(v visit) error {
	e, err := c.event(v.Context(), v.PathValue("seq"))
	if err != nil {
		return err
	}
	runs, err := c.scanRuns(v, reactor.Query{Event: e.ID})
	if errors.Is(err, bus.ErrGone) { // it is kept only for a run that needs it
		runs.Expired, err = true, nil
	}
	if err != nil {
		return err
	}
	return c.render(v, page{Name: "event", Section: "events", Title: line(e.Tag), Body: eventView{e.Masked(), runs, c.verdicts(e)}})
}

// verdicts is a plan without steps. Filling those in could have the master
// render a reactor file, which looking at a page must not do.
func (c *console) verdicts(e bus.Event) []plan.Rule {
	var list []plan.Rule
	event, scrubber := ruleset.NewEvent(e), store.Of(c.Bus).Scrubber
	for _, rule := range ruleset.Of(c.Reactor.Rules()).On(e.Tag) {
		matches := rule.Match(event)
		for _, m := range matches[:min(len(matches), pageSize)] {
			entry := plan.Rule{Rule: rule.Name, Key: m.Key, Matched: m.Reason == "" && m.Err == nil, Reason: m.Reason}
			if m.Err != nil {
				entry.Error = mask.Text(scrubber.Text(m.Err.Error()))
			}
			list = append(list, entry)
		}
	}
	return list
}
