package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/reactor"
)

// A RunFilter picks the runs for a change, as the same fields of a reactor.Query do for
// a list. An empty field picks all, so a door must refuse a value that is given and empty.
type RunFilter struct {
	Rule, Minion, Key string
	Since, Until      time.Time
}

// PickRuns previews an action on the runs that fit a filter: the failed ones, or for a
// cancellation those that have not ended. It changes nothing, and refuses an empty filter.
func (c *Caller) PickRuns(ctx context.Context, filter RunFilter, action Action) (BulkChange, error) {
	if err := c.requireBulk(action); err != nil {
		return BulkChange{}, err
	}
	began := c.storeTime()
	items, incomplete, err := c.pickedRuns(ctx, filter, action)
	if err != nil {
		return BulkChange{}, err
	}
	preview := c.preview(items, action, began)
	preview.Incomplete = incomplete
	return preview, nil
}

// ChangePicked is ChangeRuns for what PickRuns would give, when nobody is to confirm
// that. So it changes nothing while the filter may miss some.
func (c *Caller) ChangePicked(ctx context.Context, filter RunFilter, action Action) (BulkChange, error) {
	if err := c.requireBulk(action); err != nil {
		return BulkChange{}, err
	}
	items, incomplete, err := c.pickedRuns(ctx, filter, action)
	if err != nil {
		return BulkChange{}, err
	}
	if incomplete != "" {
		return BulkChange{}, Mark(Transient, fmt.Errorf("nothing was changed, since the filter may miss some runs: %s", incomplete))
	}
	c.changeAll(ctx, items, action)
	return bulkChangeOf(items), nil
}

func (c *Caller) pickedRuns(ctx context.Context, f RunFilter, action Action) (items []*bulkItem, incomplete string, err error) {
	if f.Rule == "" && f.Minion == "" && f.Key == "" && f.Since.IsZero() && f.Until.IsZero() {
		return nil, "", Mark(Invalid, errors.New("name the runs, or give a filter: rule, minion, key, since or until"))
	}
	selection := engine.Selection{
		Rule:   f.Rule,
		Minion: f.Minion,
		Key:    f.Key,
		Since:  f.Since,
		Until:  f.Until,
		Open:   action.name == audit.Cancel,
	}
	whyMayLack := func() string { return c.whyRunsMayLack(ctx, reactor.Query{Minion: f.Minion}) }

	lackBefore := whyMayLack()
	runs, err := despiteIndexFault(func() ([]engine.Candidate, error) { return c.driver().Select(ctx, selection, MaxBulk+1) })
	if err != nil {
		return nil, "", err
	}
	if len(runs) > MaxBulk {
		return nil, "", Mark(TooLarge, fmt.Errorf("the filter picks more than the limit of %d runs: narrow it, as with until", MaxBulk))
	}
	if action.name == audit.Cancel {
		runs = withoutDescendants(runs)
	}
	for _, run := range runs {
		item := itemOf(run)
		if why := whyLeftOut(run, action); why != "" {
			item.end(OutcomeLeftOut, why)
		}
		items = append(items, item)
	}
	return items, cmp.Or(lackBefore, whyMayLack()), nil
}

// withoutDescendants drops the runs that end with another of them.
func withoutDescendants(runs []engine.Candidate) []engine.Candidate {
	isPicked := map[engine.RunID]bool{}
	for _, run := range runs {
		isPicked[run.ID] = true
	}
	return slices.DeleteFunc(runs, func(run engine.Candidate) bool {
		for id := run.ID; id.IsChild(); id = id.Parent() {
			if isPicked[id.Parent()] {
				return true
			}
		}
		return false
	})
}

func whyLeftOut(run engine.Candidate, action Action) string {
	switch {
	case run.ID.IsChild() && action.name != audit.Cancel:
		return textOf(run.WhyNot(action.name))
	case run.IsDenied && action.name == audit.Retry:
		return "it was denied: to ask again, retry it by its id"
	}
	return ""
}
