package control

import (
	"context"
	"iter"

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
	var runs []reactor.Outline
	err := c.grant.whileValid(ctx, func(ctx context.Context) (err error) {
		runs, err = c.service.Reactor.WaitOutlines(ctx, eventIDs...)
		return err
	})
	return runs, err
}
