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
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

// A change to many runs has two parts. PickRuns or PreviewRuns tells what it would do,
// and ChangeRuns takes ids, so that what a person has confirmed is what is acted on.

// MaxBulk is how many runs one request may name or pick.
const MaxBulk = 50_000

// An Outcome says what has become of one run of many.
type Outcome string

// The outcomes.
const (
	// OutcomeReady is for a preview. The change may still be refused, as when the rule no longer fits the run.
	OutcomeReady Outcome = "ready"
	// OutcomeLeftOut is for a run that fits a filter, and is changed only by its id.
	OutcomeLeftOut Outcome = "left_out"
	OutcomeDone    Outcome = "done"
	OutcomeRefused Outcome = "refused"
	// OutcomeUnknown is for a change to which no answer came. Those after it are OutcomeNotTried.
	OutcomeUnknown  Outcome = "unknown"
	OutcomeNotTried Outcome = "not_tried"
)

// Outcomes lists them all.
func Outcomes() []Outcome {
	return []Outcome{OutcomeReady, OutcomeDone, OutcomeLeftOut, OutcomeRefused, OutcomeUnknown, OutcomeNotTried}
}

// A RunChange is the part that one run has in a change to many.
type RunChange struct {
	ID string `json:"id"`
	// Rule and Key are empty if there is no such run.
	Rule    string  `json:"rule"`
	Key     string  `json:"key"`
	Outcome Outcome `json:"outcome"`
	// Reason says why, unless it is ready or done.
	Reason string `json:"reason,omitempty"`
}

// HasFailed reports whether the run was to be changed, and was not or may not have been.
func (r RunChange) HasFailed() bool {
	return r.Outcome == OutcomeRefused || r.Outcome == OutcomeUnknown || r.Outcome == OutcomeNotTried
}

// A BulkChange has an entry for each run, oldest first.
type BulkChange struct {
	Runs []RunChange `json:"runs"`
	// Incomplete, unless it is empty, says why the filter may have missed some.
	Incomplete string `json:"incomplete,omitempty"`
	// AsOf is when a preview began. With Action.AsOf, it keeps a confirmation to the failures that were shown.
	AsOf time.Time `json:"as_of,omitzero"`
}

// IDs returns those of the runs with an outcome.
func (b BulkChange) IDs(outcome Outcome) []string {
	var ids []string
	for _, run := range b.Runs {
		if run.Outcome == outcome {
			ids = append(ids, run.ID)
		}
	}
	return ids
}

// PreviewRuns says what ChangeRuns would do, and changes nothing.
func (c *Caller) PreviewRuns(ctx context.Context, ids []string, action Action) (BulkChange, error) {
	if err := c.requireBulk(action); err != nil {
		return BulkChange{}, err
	}
	began := c.storeTime()
	items, err := c.namedRuns(ctx, ids)
	if err != nil {
		return BulkChange{}, err
	}
	return c.preview(items, action, began), nil
}

// ChangeRuns retries, dismisses or cancels each of the runs, as ChangeRun would. One
// that is refused does not stop the others. After an error nothing has changed.
func (c *Caller) ChangeRuns(ctx context.Context, ids []string, action Action) (BulkChange, error) {
	if err := c.requireBulk(action); err != nil {
		return BulkChange{}, err
	}
	items, err := c.namedRuns(ctx, ids)
	if err != nil {
		return BulkChange{}, err
	}
	c.changeAll(ctx, items, action)
	return bulkChangeOf(items), nil
}

// requireBulk is the guard of the request as a whole. Each run has its own too.
func (c *Caller) requireBulk(action Action) error {
	if err := c.require(permissionFor[action.name], ""); err != nil {
		return err
	}
	switch {
	case action.IsAnswer():
		return Mark(Invalid, errors.New("each question takes an answer of its own: only retry, dismiss and cancel take several runs"))
	case len(action.reason) > audit.MaxText:
		return errLongReason
	case action.retry.Now:
		return c.require(PermSkipWindow, "")
	}
	return nil
}

// A bulkItem is a run on its way to an Outcome, which is empty until then.
type bulkItem struct {
	RunChange
	run engine.Candidate
}

func itemOf(run engine.Candidate) *bulkItem {
	return &bulkItem{RunChange: RunChange{ID: run.ID.String(), Rule: run.Rule, Key: run.Key}, run: run}
}

func (i *bulkItem) isPending() bool { return i.Outcome == "" }

// end gives the item an outcome, unless it has one.
func (i *bulkItem) end(outcome Outcome, reason string) {
	if i.isPending() {
		i.Outcome = outcome
		i.Reason = reason
	}
}

func (i *bulkItem) refuseIf(err error) {
	if err != nil {
		i.end(OutcomeRefused, err.Error())
	}
}

func oldestFirst(a, b *bulkItem) int { return a.run.ID.Compare(b.run.ID) }

func bulkChangeOf(items []*bulkItem) BulkChange {
	change := BulkChange{Runs: []RunChange{}}
	for _, item := range slices.SortedStableFunc(slices.Values(items), oldestFirst) {
		change.Runs = append(change.Runs, item.RunChange)
	}
	return change
}

// namedRuns returns one item for each run, however often it is named.
func (c *Caller) namedRuns(ctx context.Context, texts []string) ([]*bulkItem, error) {
	switch {
	case len(texts) == 0:
		return nil, Mark(Invalid, errors.New("no run is named"))
	case len(texts) > MaxBulk:
		return nil, Mark(TooLarge, fmt.Errorf("%d runs are named, and the limit is %d", len(texts), MaxBulk))
	}
	var items []*bulkItem
	var ids []engine.RunID
	for _, text := range texts {
		id, err := engine.ParseRunID(text)
		if err != nil {
			items = append(items, &bulkItem{RunChange: RunChange{ID: text, Outcome: OutcomeRefused, Reason: err.Error()}})
			continue
		}
		ids = append(ids, id)
	}
	slices.SortFunc(ids, engine.RunID.Compare)
	ids = slices.Compact(ids)
	found, err := c.driver().Describe(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		run, exists := found[id]
		run.ID = id
		item := itemOf(run)
		if !exists {
			item.refuseIf(fmt.Errorf("%w: %s", reactor.ErrNoRun, id))
		}
		items = append(items, item)
	}
	return items, nil
}

func (c *Caller) storeTime() time.Time { return store.Of(c.service.Bus).Clock.Now() }

func (c *Caller) preview(items []*bulkItem, action Action, asOf time.Time) BulkChange {
	for _, item := range items {
		item.refuseIf(c.objection(c.permissionToChange(item.run, action)))
		item.refuseIf(item.run.WhyNot(action.name))
		item.end(OutcomeReady, "")
	}
	preview := bulkChangeOf(items)
	preview.AsOf = asOf
	return preview
}

func (c *Caller) permissionToChange(run engine.Candidate, action Action) Permission {
	if action.name == audit.Retry {
		return c.permissionToRetry(reactor.Run{Rule: run.Rule, Tag: run.Tag})
	}
	return permissionFor[action.name]
}

// changeAll stops at a batch that gets no answer, so that no retry overtakes an older one.
func (c *Caller) changeAll(ctx context.Context, items []*bulkItem, action Action) {
	order := oldestFirst
	if action.name == audit.Cancel {
		order = queuedFirst
	}
	slices.SortStableFunc(items, order)
	var err error
	for batch := range slices.Chunk(items, engine.MaxBatch) {
		if err == nil {
			err = c.changeBatch(ctx, batch, action)
		}
		for _, item := range batch {
			item.end(OutcomeNotTried, textOf(err))
		}
	}
}

// queuedFirst is the order of cancelling. Otherwise the end of each run would make
// room for one that was to be cancelled too.
func queuedFirst(a, b *bulkItem) int {
	rank := func(item *bulkItem) int {
		if item.run.Status == engine.Queued {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), oldestFirst(a, b))
}

func (c *Caller) changeBatch(ctx context.Context, batch []*bulkItem, action Action) error {
	var admitted []*bulkItem
	var ids []engine.RunID
	for _, item := range batch {
		if item.isPending() {
			item.refuseIf(c.require(c.permissionToChange(item.run, action), item.ID))
			item.refuseIf(item.run.WhyNot(action.name))
		}
		if item.isPending() {
			admitted = append(admitted, item)
			ids = append(ids, item.run.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	refusals, err := c.driver().ChangeRuns(ctx, ids, c.command(action))
	for i, item := range admitted {
		if err != nil {
			item.end(OutcomeUnknown, err.Error())
			continue
		}
		item.refuseIf(refusals[i])
		item.end(OutcomeDone, "")
	}
	return err
}
