package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/mask"
)

// A Page is one part of a list.
type Page[T any] struct {
	Items []T
	// Next is the Cursor with which to ask for the next page. It is empty on the last.
	Next string
	// Incomplete, unless it is empty, says why the list may lack something.
	Incomplete string
}

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is the Next of the page before, or empty for the first.
	Cursor string
	Limit  int // 0 for all
}

func (p Paging) isFull(items int) bool { return p.Limit > 0 && items >= p.Limit }

// A MinionList is a page of minions, in order of id.
type MinionList struct {
	Page[roster.Minion]
	// Counts goes by the filter's Glob alone, so that it can offer the other filters.
	Counts roster.Counts
}

// Minions lists those that a filter picks.
func (c *Caller) Minions(ctx context.Context, filter roster.Filter, paging Paging) (MinionList, error) {
	if err := c.require(PermRead, ""); err != nil {
		return MinionList{}, err
	}
	if err := CheckMinionFilter(filter); err != nil {
		return MinionList{}, err
	}
	var list MinionList
	list.Incomplete = c.service.Fleet.Look(ctx, func(v fleet.View) {
		list.Items, list.Counts = v.Minions(filter, v.UpSince)
	})
	list.Items = slices.DeleteFunc(list.Items, func(m roster.Minion) bool { return m.ID <= paging.Cursor })
	if paging.Limit > 0 && len(list.Items) > paging.Limit {
		list.Items = list.Items[:paging.Limit]
		list.Next = list.Items[paging.Limit-1].ID
	}
	return list, nil
}

// CheckMinionFilter refuses a value that no minion can have.
func CheckMinionFilter(f roster.Filter) error {
	if err := checkChoice("state", f.State, roster.States()); err != nil {
		return err
	}
	if err := checkChoice("highstate", f.Highstate, roster.Outcomes()); err != nil {
		return err
	}
	return checkChoice("key", f.Key, roster.Keys())
}

func checkChoice[T ~string](name string, given T, choices []T) error {
	if given == "" || slices.Contains(choices, given) {
		return nil
	}
	return Mark(Invalid, fmt.Errorf("unknown %s %q: %s", name, given, suggest.Instead(string(given), Names(choices))))
}

// Names returns choices, such as roster.States, as plain text.
func Names[T ~string](choices []T) []string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return names
}

// A MinionDetail is all that is known of one minion. The returns of its last
// highstate and test run are the events that its Highstate and its Drift name.
type MinionDetail struct {
	roster.Minion
	// Grains are masked. They are nil if there are none, or if GrainsError says why they cannot be read.
	Grains      map[string]any `json:"grains"`
	GrainsError string         `json:"grains_error,omitempty"`
	Incomplete  string         `json:"-"`
}

// Minion returns one that the fleet knows. Others can still have a Timeline.
func (c *Caller) Minion(ctx context.Context, id string) (MinionDetail, error) {
	if err := c.require(PermRead, ""); err != nil {
		return MinionDetail{}, err
	}
	var detail MinionDetail
	var isKnown bool
	detail.Incomplete = c.service.Fleet.Look(ctx, func(v fleet.View) {
		detail.Minion, isKnown = v.Minion(id, v.UpSince)
	})
	switch {
	case !isKnown && detail.Incomplete != "":
		return MinionDetail{}, Mark(NotFound, fmt.Errorf("no minion %q is known, but %s", id, detail.Incomplete))
	case !isKnown:
		return MinionDetail{}, Mark(NotFound, fmt.Errorf("no minion %q is known", id))
	}
	grains, err := c.service.Fleet.Grains(id)
	detail.GrainsError = textOf(err)
	if grains != nil {
		detail.Grains, _ = mask.Value(grains).(map[string]any)
	}
	return detail, nil
}

// Causes groups the failing states of the minions whose ids fit a glob, the commonest first.
func (c *Caller) Causes(ctx context.Context, glob string) (Page[roster.Cause], error) {
	if err := c.require(PermRead, ""); err != nil {
		return Page[roster.Cause]{}, err
	}
	var minions []roster.Minion
	incomplete := c.service.Fleet.Look(ctx, func(v fleet.View) {
		minions, _ = v.Minions(roster.Filter{Glob: glob}, v.UpSince)
	})
	return Page[roster.Cause]{Items: roster.Causes(minions), Incomplete: incomplete}, nil
}

// MaxFleetDays is how many days FleetDays can give.
const MaxFleetDays = 30

// FleetDays counts what happened on each of the last n days, oldest first.
func (c *Caller) FleetDays(ctx context.Context, n int) (Page[roster.Day], error) {
	var page Page[roster.Day]
	if err := c.require(PermRead, ""); err != nil {
		return page, err
	}
	if n < 1 || n > MaxFleetDays {
		return page, Mark(Invalid, fmt.Errorf("from 1 to %d days are on record, not %d", MaxFleetDays, n))
	}
	page.Incomplete = c.service.Fleet.Look(ctx, func(v fleet.View) { page.Items = v.Days(n, v.Now) })
	return page, nil
}
