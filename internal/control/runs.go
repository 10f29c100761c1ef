package control

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/natron/natron/reactor"
)

// Runs yields the runs that q picks, open ones first. It reads no further than its caller does.
func (c *Caller) Runs(ctx context.Context, q reactor.Query) iter.Seq2[reactor.Run, error] {
	if err := c.require(PermRead, ""); err != nil {
		return failing[reactor.Run](err)
	}
	return c.service.Reactor.Runs(ctx, q)
}

// Outlines is Runs for a door that reads the results as it writes them.
func (c *Caller) Outlines(ctx context.Context, q reactor.Query) iter.Seq2[reactor.Outline, error] {
	if err := c.require(PermRead, ""); err != nil {
		return failing[reactor.Outline](err)
	}
	return c.service.Reactor.Outlines(ctx, q)
}

// Run returns a run with its events and the runs that it caused.
func (c *Caller) Run(ctx context.Context, id string) (reactor.Outline, error) {
	if err := c.require(PermRead, id); err != nil {
		return reactor.Outline{}, err
	}
	return c.service.Reactor.Outline(ctx, id)
}

// BriefRun returns a run as it is in lists, which costs little.
func (c *Caller) BriefRun(ctx context.Context, id string) (reactor.Run, error) {
	if err := c.require(PermRead, id); err != nil {
		return reactor.Run{}, err
	}
	return c.service.Reactor.Brief(ctx, id)
}

// RunSummary returns a run for a person to read.
func (c *Caller) RunSummary(ctx context.Context, id string) (reactor.Run, error) {
	outline, err := c.Run(ctx, id)
	if err != nil {
		return reactor.Run{}, err
	}
	return outline.Summary(ctx)
}

// AwaitRuns returns the runs of events, oldest first, once they have all ended.
func (c *Caller) AwaitRuns(ctx context.Context, eventIDs []string) ([]reactor.Outline, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	return c.service.Reactor.WaitOutlines(ctx, eventIDs...)
}

// An Action is something that can be done to a run.
type Action struct {
	apply      func(r *reactor.Reactor, ctx context.Context, id, by string) error
	permission Permission
	retry      reactor.RetryOptions
}

// With returns the action with options, which only a retry takes.
func (a Action) With(opts reactor.RetryOptions) (Action, error) {
	if opts == (reactor.RetryOptions{}) {
		return a, nil
	}
	if a.permission != PermRetry {
		return a, Mark(Invalid, errors.New("only retry takes all and now"))
	}
	a.retry = opts
	a.apply = func(r *reactor.Reactor, ctx context.Context, id, by string) error {
		return r.RetryWith(ctx, id, by, opts)
	}
	return a, nil
}

var actions = map[string]Action{
	"approve": {apply: (*reactor.Reactor).Approve, permission: PermAnswer},
	"cancel":  {apply: (*reactor.Reactor).Cancel, permission: PermCancel},
	"deny":    {apply: (*reactor.Reactor).Deny, permission: PermAnswer},
	"dismiss": {apply: (*reactor.Reactor).Dismiss, permission: PermDismiss},
	"retry":   {apply: (*reactor.Reactor).Retry, permission: PermRetry},
}

// ActionNames lists the names that ParseAction knows.
func ActionNames() []string { return slices.Sorted(maps.Keys(actions)) }

// ParseAction returns the Action with a name.
func ParseAction(name string) (Action, error) {
	action, known := actions[name]
	if !known {
		return Action{}, Mark(NotFound, fmt.Errorf("a run has no action %q", name))
	}
	return action, nil
}

// ChangeRun applies an action to a run. If it returns nil the change is stored,
// and a door must answer with a success whatever fails afterwards.
func (c *Caller) ChangeRun(ctx context.Context, id string, action Action) error {
	if err := c.requireChange(ctx, action.permission, id, action.retry); err != nil {
		return err
	}
	return action.apply(c.service.Reactor, ctx, id, c.Name())
}
