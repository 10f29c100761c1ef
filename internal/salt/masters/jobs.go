package masters

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// The calls in this file cover all masters that are up.

// outcomes are those of one request to several masters.
type outcomes struct {
	replies []reply
	away    []string
	errs    []error
}

func (o *outcomes) add(m Master, r reply, err error) {
	if err != nil {
		o.away = append(o.away, m.Name)
		o.errs = append(o.errs, err)
		return
	}
	o.replies = append(o.replies, r)
}

// err is nil if any master has answered.
func (o *outcomes) err() error {
	if len(o.replies) > 0 {
		return nil
	}
	return o.refusalOr(errors.Join(o.errs...))
}

// refusalOr prefers a refusal, since a master that is away would refuse the same.
func (o *outcomes) refusalOr(fallback error) error {
	for _, err := range o.errs {
		if !errors.Is(err, wire.ErrUnreachable) {
			return err
		}
	}
	return fallback
}

// askAll waits for every master that is up. If one could fall far behind, a minion might
// have forgotten a jid by the time that the job came from that one too.
func (g *Group) askAll(ctx context.Context, r request) outcomes {
	all := g.All()
	replies := make([]reply, len(all))
	errs := make([]error, len(all))
	var asking sync.WaitGroup
	for i, m := range all {
		asking.Go(func() { replies[i], errs[i] = m.call(ctx, r) })
	}
	asking.Wait()
	var o outcomes
	for i, m := range all {
		o.add(m, replies[i], errs[i])
	}
	return o
}

// askAny goes on to the next master until one answers.
func (g *Group) askAny(ctx context.Context, r request) outcomes {
	var o outcomes
	for _, m := range g.All() {
		answer, err := m.call(ctx, r)
		o.add(m, answer, err)
		if !errors.Is(err, wire.ErrUnreachable) {
			break
		}
	}
	return o
}

func (g *Group) matched(o outcomes, target wire.Target) (verdict.Listing, error) {
	if err := o.err(); err != nil {
		return verdict.Listing{}, err
	}
	lists := [][]string{g.rememberedOf(o.away, target)}
	for _, r := range o.replies {
		lists = append(lists, r.Minions)
	}
	return verdict.Listing{Minions: idset.Union(lists...), Away: idset.Sorted(o.away)}, nil
}

// Publish sends a job out under its one jid, and never later on a master that is away now.
func (g *Group) Publish(ctx context.Context, job wire.Job) (verdict.Listing, error) {
	r := request{Op: opPublish, job: job}
	if g.config.IsInCluster() { // whose peers pass it on
		return g.matched(g.askAny(ctx, r), job.Target)
	}
	return g.matched(g.askAll(ctx, r), job.Target)
}

// SetMergeJobs must come before the first job. Its error says why jobs cannot be merged.
func (g *Group) SetMergeJobs(isWanted bool) error {
	if !isWanted || g.config == nil {
		return nil
	}
	err := g.config.CheckListsMinions()
	g.mergesJobs = err == nil
	return err
}

// MergesJobs reports whether jobs that differ only in their one minion are to go out as one.
func (g *Group) MergesJobs() bool { return g.mergesJobs }

// Resolve says whom a target matches, without publishing anything.
func (g *Group) Resolve(ctx context.Context, target wire.Target) (verdict.Listing, error) {
	return g.matched(g.askAll(ctx, request{Op: opResolve, job: wire.Job{Target: target}}), target)
}

// Ping fails if no master answers.
func (g *Group) Ping(ctx context.Context) error {
	o := g.askAny(ctx, request{Op: opPing})
	return o.err()
}

// A FoundJob is what the job caches know of a job.
type FoundJob struct {
	Published bool
	// Minions is nil if no cache lists them.
	Minions []string
	// Lacking names the masters that are not known to have published it.
	Lacking []string
	// Away names those of them that could not be asked.
	Away []string
}

// FindJob looks a job up, without its returns.
func (g *Group) FindJob(ctx context.Context, jid string) (FoundJob, error) {
	var found FoundJob
	var o outcomes
	for _, m := range g.All() {
		r, err := m.call(ctx, request{Op: opFindJob, job: wire.Job{JID: jid}})
		o.add(m, r, err)
		if !r.Published {
			found.Lacking = append(found.Lacking, m.Name)
			continue
		}
		found.Published = true
		if r.Minions != nil {
			found.Minions = append([]string{}, idset.Union(found.Minions, r.Minions)...)
		}
	}
	found.Away = o.away
	if g.config.IsInCluster() { // whose peers pass a job on
		found.Lacking = o.away
	}
	if !found.Published { // a cache that cannot be read may have it
		return found, o.refusalOr(o.err())
	}
	return found, nil
}

// EachReturn passes visit the returns from a job that the job caches have of some minions,
// which are sorted. It holds only a few at a time.
func (g *Group) EachReturn(ctx context.Context, jid string, minions []string, visit func(minion string, entry json.RawMessage)) error {
	wanted := map[string]bool{}
	for _, minion := range minions {
		wanted[minion] = true
	}
	r := request{Op: opReturns, job: wire.Job{JID: jid}}
	r.visit = func(minion string, entry json.RawMessage) {
		delete(wanted, minion)
		visit(minion, entry)
	}
	var o outcomes
	for _, m := range g.All() {
		page := reply{HasMore: true}
		var err error
		for page.HasMore && len(wanted) > 0 && err == nil {
			r.Minions = slices.Sorted(maps.Keys(wanted))
			page, err = m.call(ctx, r)
			for minion, entry := range page.Returns {
				r.visit(minion, entry)
			}
		}
		o.add(m, reply{}, err)
	}
	return o.refusalOr(o.err())
}

// LookUpRunner returns a runner's return from whichever job cache has it, or nil.
func (g *Group) LookUpRunner(ctx context.Context, jid string) (json.RawMessage, error) {
	o := g.askAll(ctx, request{Op: opLookUpRunner, job: wire.Job{JID: jid}})
	for _, r := range o.replies {
		if r.Data != nil {
			return r.Data, nil
		}
	}
	return nil, o.refusalOr(o.err())
}
