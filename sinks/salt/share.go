package salt

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// This file has a step's side of a merged job. merger.go brings the steps together.

// A share is one step's part of a jid that others may have too. No two have the same minion.
type share struct {
	Minion string `json:"minion"`
	// InDoubt says that the job may have been offered to the master, so its jid must stay:
	//
	//  1. The job is offered, and waits in the master's queue.
	//  2. Natron restarts, or gives up on the answer. The job cache has nothing yet.
	//  3. Under a new jid, the minion would not know the second job for the first.
	InDoubt bool `json:"in_doubt,omitempty"`
}

// name is what the step puts on record, to have the job's events count as its own.
func (j *job) name() string {
	if j.Share == nil {
		return j.JID
	}
	return wire.ShareName(j.JID, j.Share.Minion)
}

// awaitReturns leaves out the returns that belong to other steps.
func (j *job) awaitReturns() sinks.Await {
	if j.Share == nil {
		return awaitJobReturns(j.JID, j.countExpected())
	}
	return sinks.Await{Tag: glob.Quote("salt/job/" + j.JID + "/ret/" + j.Share.Minion)}
}

// planWhole plans a step's first job, under a jid that it shares if it can.
func (r *rollout) planWhole(j *job) {
	minion, digest, mayMerge := r.likeness()
	if !mayMerge {
		r.planJob(j)
		return
	}
	j.Share = &share{Minion: minion}
	j.JID = r.master.merger.plan(digest, minion)
	r.addJob(j)
	r.planned = append(r.planned, wire.ShareName(j.JID, ""))
}

// likeness returns the step's one minion, and what its job must have in common with others.
func (r *rollout) likeness() (minion string, digest wire.Digest, mayMerge bool) {
	minion, isOne := r.args.target.OnlyMinion()
	if !isOne || !r.master.masters.MergesJobs() || r.call.Held.Reason(minion) != "" {
		return "", wire.Digest{}, false
	}
	digest, err := r.jobForSeveral(&job{}).Digest() // a job that cannot be packed fails by itself
	return minion, digest, err == nil
}

// jobForSeveral has no target yet, and nothing that is the run's own.
func (r *rollout) jobForSeveral(j *job) wire.Job {
	cause := r.cause()
	cause.Run = ""
	several := r.wireJob(j, wire.Target{})
	several.Metadata = wire.MergedMetadata(cause)
	return several
}

// planAnew is for a job that was never offered, and whose jid has gone out without it.
func (r *rollout) planAnew(j *job) {
	j.Share = nil
	r.JID = ""
	r.Jobs = nil
	r.planWhole(j)
	if !r.now.Before(r.call.Deadline) { // see sendOverdue
		r.deadline = r.now.Add(r.call.Timeout)
	}
}

// sendShare publishes j together with the other jobs of its jid that are ready.
func (r *rollout) sendShare(ctx context.Context, j *job) (verdict.Listing, error) {
	minion := j.Share.Minion
	if r.call.Held.Reason(minion) != "" {
		return verdict.Listing{}, nil
	}
	defer r.passTimeSince(time.Now())
	listing, err := r.master.merger.send(ctx, r.master.ticketOf(r.call, j), offer{
		alone:   r.wireJob(j, r.args.target),
		several: r.jobForSeveral(j),
	})
	r.noteAway(listing.Away)
	return listing, err
}

// findShare narrows what the job cache says of j's jid to j's own minion.
func (r *rollout) findShare(ctx context.Context, j *job, cached masters.FoundJob) (masters.FoundJob, error) {
	if !cached.Published {
		return cached, nil
	}
	own := []string{j.Share.Minion}
	cached.Published = r.master.merger.noteReached(j.JID, cached.Minions, j.Share.Minion)
	cached.Minions = own
	if cached.Published || !r.outlook.KeepsReturns {
		return cached, nil
	}
	// An earlier process may have had the list replaced.
	err := r.master.masters.EachReturn(ctx, j.JID, own, func(string, json.RawMessage) { cached.Published = true })
	return cached, err
}

// A mergingSink has the steps of a merged job wait for one turn together.
type mergingSink struct {
	sink
	master *Master
}

func (m *Master) mergingSink(kind sinks.Kind, do doFunc) sinks.Sink {
	return mergingSink{sink: m.sink(kind, do).(sink), master: m}
}

func (s mergingSink) Acquire(ctx context.Context, call sinks.Call) (release func(), err error) {
	var saved struct { // the part of progress that tells
		Jobs []*job `json:"jobs"`
	}
	_ = restore(call, &saved) // Do reports it
	if len(saved.Jobs) == 0 || saved.Jobs[0].Share == nil || saved.Jobs[0].Sent {
		return s.sink.Acquire(ctx, call)
	}
	return s.master.merger.awaitTurn(ctx, s.master.ticketOf(call, saved.Jobs[0]))
}

func (m *Master) ticketOf(call sinks.Call, j *job) ticket {
	return ticket{
		jid:       j.JID,
		minion:    j.Share.Minion,
		isInDoubt: j.mayHaveBeenSent(call),
		acquire:   func(ctx context.Context) (func(), error) { return m.turns.port.Acquire(ctx, call.Run.Rule) },
		publish:   m.masters.Publish,
	}
}
