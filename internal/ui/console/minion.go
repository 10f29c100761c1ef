package console

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

// minionPath puts the id in the query, since browsers and proxies rewrite a path with "..", "//" or "%2F".
func minionPath(id string) string { return "/minion?id=" + url.QueryEscape(id) }

// minionsPath leads to the minions that fit a glob.
func minionsPath(pattern string) string {
	if hasWildcard(pattern) {
		return link("/fleet", "q", pattern)
	}
	return minionPath(pattern)
}

type minionView struct {
	Viewer *control.Caller
	ID     string
	// Record is nil if the fleet has none, and NoRecord then says so.
	Record   *control.MinionDetail
	NoRecord string
	Holds    []silenceRow
	// HoldsError is why the holds are not known.
	HoldsError string

	// These three are left out of the timeline's later pages.
	Highstate, Drift returnView
	Grains           grainsView

	Timeline minionTimeline
}

// A returnView has the states of a highstate or a test run, for as long as its return is stored.
type returnView struct {
	Version version
	Event   uint64
	// IsStored is false past retention. States is nil then, and for a return that has none.
	IsStored bool
	States   *statesView
}

type grainsView struct {
	Version version
	Tree    []*treeNode
}

type minionTimeline struct {
	control.Page[control.Entry]
	Older, Newest string
	// Cut says that the search ran out of time. Further leads to a longer one, unless it was Long.
	Cut, Long bool
	Further   string
}

func (c *console) showMinion(v visit) error {
	id := v.FormValue("id") // as it is, with any spaces
	if id == "" {
		return errNoPage
	}
	view := minionView{Viewer: v.caller, ID: id}
	record, err := v.caller.Minion(v.Context(), id)
	switch {
	case err == nil:
		view.Record = &record
	case control.KindOf(err) == control.NotFound:
		view.NoRecord = err.Error()
	default:
		return err
	}
	view.Holds, err = holdsOn(v, id)
	if err != nil {
		view.HoldsError = err.Error()
	}
	view.Timeline, err = readTimeline(v, id)
	if err != nil {
		return err
	}
	if view.ShowsDetails() {
		if err := view.readDetails(v); err != nil {
			return err
		}
	}
	return c.render(v, page{Name: "minion", Section: "fleet", Title: line(id), Body: view})
}

// ShowsDetails reports whether the page has the minion's highstate, drift and grains.
func (view minionView) ShowsDetails() bool { return view.Record != nil && view.Timeline.Newest == "" }

func (view *minionView) readDetails(v visit) (err error) {
	if h := view.Record.Highstate; h != nil {
		view.Highstate, err = readReturn(v, h.Event, h.Time)
		if err != nil {
			return err
		}
	}
	if drift := view.Record.Drift; drift != nil {
		view.Drift, err = readReturn(v, drift.Event, drift.Time)
		if err != nil {
			return err
		}
	}
	if view.Record.Grains == nil {
		return nil
	}
	grains, err := value.Encode(view.Record.Grains)
	view.Grains.Version = v.versionOf(string(grains))
	if !view.Grains.Version.IsOnShow {
		view.Grains.Tree = tree(grains)
	}
	return err
}

func readReturn(v visit, seq uint64, stored time.Time) (returnView, error) {
	view := returnView{Event: seq, Version: v.versionOf(strconv.FormatUint(seq, 10), stored.UTC().String())}
	if view.Version.IsOnShow {
		return view, nil
	}
	e, err := v.caller.Event(v.Context(), seq)
	switch {
	case err != nil && control.KindOf(err) != control.NotFound:
		return view, err
	case err == nil && e.Time.Equal(stored): // after a repair, its number may be another event's
		view.IsStored = true
		view.States = states(e.Data)
	}
	return view, nil
}

// holdsOn returns the silences that single a minion out, as such or as a key.
func holdsOn(v visit, id string) ([]silenceRow, error) {
	ctx, cancel := context.WithTimeout(v.Context(), statusTimeout)
	defer cancel()
	silences, err := v.caller.Silences(ctx)
	var holds []silenceRow
	for _, s := range silences {
		if singlesOut(s, id) {
			holds = append(holds, silenceRow{Silence: s, IsDue: s.From.After(time.Now())})
		}
	}
	return holds, err
}

func singlesOut(s reactor.Silence, id string) bool {
	if s.Minion != "" {
		return glob.Match(s.Minion, id)
	}
	return s.Key != "*" && glob.Match(s.Key, id)
}

func readTimeline(v visit, id string) (minionTimeline, error) {
	timeline := minionTimeline{Long: v.Form.Has("long")}
	patience := scanTime
	if timeline.Long {
		patience = longScanTime
	}
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	paging := control.Paging{Cursor: v.text("cursor"), Limit: pageSize}
	if paging.Cursor != "" {
		timeline.Newest = minionPath(id) + "#timeline"
	}

	var err error
	timeline.Page, err = v.caller.Timeline(ctx, control.TimelineQuery{Minion: id, Paging: paging})
	timeline.Cut = err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	switch {
	case timeline.Cut && !timeline.Long:
		timeline.Further = v.with("long", "1") + "#timeline"
	case err != nil && !timeline.Cut:
		return timeline, err
	case timeline.Next != "":
		timeline.Older = v.with("cursor", timeline.Next)
	}
	return timeline, nil
}
