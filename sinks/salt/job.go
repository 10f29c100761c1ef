package salt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// resendAfter is the pause before a later job of a step is offered to an absent master again.
const resendAfter = 5 * time.Second

// busyBackoff paces the new tries for a minion that another state run holds.
var busyBackoff = retry.Policy{Pause: 2 * time.Second, MaxPause: 30 * time.Second}

// A job is one jid that a step awaits.
type job struct {
	JID string `json:"jid"`
	// Minions are those still awaited, sorted. Until the job is sent they are whom
	// to send it to; see hasWholeTarget.
	Minions []string `json:"minions,omitempty"`
	Sent    bool     `json:"sent,omitempty"`
	// SentAt is when the job was sent or, if that is not known, when the run's event came.
	SentAt time.Time `json:"sent_at,omitzero"`
	// Postponed says that the job has waited for minions to find a restarted master.
	Postponed bool `json:"held,omitempty"`
	// Due is when to act next: to send the job, or to plan, send or judge its probe.
	Due time.Time `json:"at,omitzero"`
	// Tries counts the earlier jobs that found these minions busy.
	Tries int `json:"tries,omitempty"`
	// SendError is why the last attempt to send got no answer. It may have taken effect.
	SendError string `json:"trouble,omitempty"`
	// Stale says that returns may have been missed, so the job cache is to be read.
	Stale bool `json:"stale,omitempty"`
	// HadGap says that it has been Stale, at any time.
	HadGap bool `json:"had_gap,omitempty"`
	// Share is set if the jobs of other steps may have the same jid.
	Share *share `json:"share,omitempty"`
	// Syndics is set if syndics may add to Minions.
	Syndics *syndicWatch `json:"syndics,omitempty"`

	Probe  *probe   `json:"probe,omitempty"`
	Probes int      `json:"probes,omitempty"` // how many have found minions running
	Idle   []string `json:"idle,omitempty"`   // those that the last probe found not running the job
	// Reached holds, sorted, the minions that are never to be sent the job again. It is
	// kept only while they else might be.
	Reached []string `json:"reached,omitempty"`
	// Uncoded holds the minions whose return the job cache has shown once, without its code.
	Uncoded map[string]bool `json:"uncoded,omitempty"`

	busy []string // those found busy in this call
}

// hasWholeTarget reports whether a job that is yet to be sent goes to the step's target as it is.
func (j *job) hasWholeTarget() bool { return j.Minions == nil }

// isRetry reports whether the job is a new try for minions that were busy.
func (j *job) isRetry() bool { return j.Tries > 0 }

func (j *job) isFinished() bool { return j.Sent && len(j.Minions) == 0 && !j.Syndics.isOpen() }

// mayHaveBeenSent is for a job that is saved as unsent.
func (j *job) mayHaveBeenSent(call sinks.Call) bool {
	isShareInDoubt := j.Share != nil && j.Share.InDoubt
	return call.Repeat || j.SendError != "" || isShareInDoubt
}

// markStale notes that the bus may not have brought some of the job's events.
func (j *job) markStale() {
	j.Stale = true
	j.HadGap = true
}

func (j *job) awaits(minion string) bool { return idset.Has(j.Minions, minion) }

func (j *job) stopAwaiting(minion string) {
	if i, found := slices.BinarySearch(j.Minions, minion); found {
		j.Minions = slices.Delete(j.Minions, i, i+1)
	}
}

// close finishes the job, whether it was sent or not.
func (j *job) close() {
	j.Sent = true
	j.Minions = nil
	j.Probe = nil
	j.Syndics = nil
}

// abandon finishes a job, with one status for all the minions that it still awaits.
func (r *rollout) abandon(j *job, status verdict.Status, why string) {
	v := verdict.Verdict{Status: status}
	if j.Sent {
		v.JID = j.JID
	}
	for _, minion := range j.Minions {
		r.record(minion, v, why)
	}
	j.close()
}

// isFirst reports whether j is the step's first job. Only its errors are returned
// from the call: later on, that would lose the verdicts so far.
func (r *rollout) isFirst(j *job) bool { return j.JID == r.JID }

// reconcile finds out whether a job was published without that being recorded:
//
//  1. A call sends the job, and the master publishes it.
//  2. Natron crashes, or the master's answer is lost, so the job is still saved as unsent.
//  3. The next call would send it again. The master would publish it twice, and a
//     minion that has forgotten the jid would run it twice.
//
// So a job that is in the job cache counts as sent.
func (r *rollout) reconcile(ctx context.Context, j *job) error {
	if j.Sent || !j.mayHaveBeenSent(r.call) {
		return nil
	}
	if j.Share != nil {
		j.Share.InDoubt = true
	}
	cached, err := r.findJob(ctx, j)
	switch {
	case err != nil && r.isFirst(j):
		return err
	case err != nil:
		r.postponeSend(j, err)
	case cached.Published:
		r.markSent(j, cached.Minions, r.call.Trigger.Time)
		r.noteAway(cached.Lacking)
		j.markStale()
	case len(cached.Away) > 0: // one of those may have published it, and have its returns
		j.markStale()
	}
	return nil
}

// findJob looks j up in the job cache. If that has it but lists no minions, it works
// out again whom the job went to.
func (r *rollout) findJob(ctx context.Context, j *job) (masters.FoundJob, error) {
	cached, err := r.master.masters.FindJob(ctx, j.JID)
	switch {
	case err == nil && j.Share != nil:
		return r.findShare(ctx, j, cached)
	case err != nil || !cached.Published || cached.Minions != nil:
	case j.hasWholeTarget():
		cached.Minions, err = r.resolve(ctx)
	default:
		cached.Minions = j.Minions
	}
	return cached, err
}

func (r *rollout) sendIfDue(ctx context.Context, j *job) error {
	isOnRecord := !slices.Contains(r.planned, j.name())
	if r.now.Before(j.Due) || !isOnRecord {
		return nil
	}
	if until, isPostponed := r.postponedUntil(); isPostponed {
		r.awaitMinions(j, until)
		return nil
	}
	sentAt := r.now
	published, err := r.sendFirst(ctx, j)
	switch {
	case err == nil:
		r.markSent(j, published.Minions, sentAt)
	case errors.Is(err, errLeftBehind):
		r.planAnew(j)
	case r.isFirst(j):
		return err
	case isUnreachable(err):
		r.postponeSend(j, err)
	default:
		r.Stopped = err.Error()
		r.abandon(j, verdict.Skipped, "")
	}
	return nil
}

func (r *rollout) sendFirst(ctx context.Context, j *job) (verdict.Listing, error) {
	if j.Share != nil {
		return r.sendShare(ctx, j)
	}
	return r.send(ctx, j, r.targetOf(j))
}

// send publishes the step's function under j's jid.
func (r *rollout) send(ctx context.Context, j *job, target wire.Target) (verdict.Listing, error) {
	target = r.withoutHeld(target)
	if target.Type == "list" && len(target.Named()) == 0 {
		return verdict.Listing{}, nil
	}
	matched, err := r.publish(ctx, r.wireJob(j, target))
	r.noteAway(matched.Away)
	return matched, err
}

func (r *rollout) wireJob(j *job, target wire.Target) wire.Job {
	job := wire.Job{Call: r.args.function, Target: target, JID: j.JID, Ret: r.args.returners}
	if j.Share != nil {
		job.Metadata = wire.MergedMetadata(r.cause())
	}
	return job
}

func (r *rollout) targetOf(j *job) wire.Target {
	switch {
	case j.isRetry():
		return listTarget(j.Minions)
	case j.hasWholeTarget():
		return r.args.target
	default:
		return r.args.target.Within(j.Minions)
	}
}

func (r *rollout) postponeSend(j *job, err error) {
	j.SendError = err.Error()
	j.Due = r.now.Add(resendAfter)
}

// markSent has j await the minions that the master has matched, except any whose
// return from it is already in.
func (r *rollout) markSent(j *job, matched []string, sentAt time.Time) {
	switch {
	case r.master.config.HasSyndics():
		matched = r.skipHeld(r.expectBehindSyndics(j, matched))
	case !j.hasWholeTarget():
		for _, minion := range r.skipHeld(idset.Without(j.Minions, matched)) {
			r.record(minion, verdict.Verdict{Status: verdict.Skipped}, "no longer matches the target")
		}
	case len(matched) > 0 || len(r.call.Held) > 0:
		r.recordUnknownMinions(matched)
	}
	hasReturned := func(minion string) bool { return r.Verdicts[minion].JID == j.JID }
	j.Minions = slices.DeleteFunc(idset.Sorted(matched), hasReturned)
	j.Sent = true
	j.SentAt = sentAt
	j.SendError = ""
	j.Due = r.now.Add(r.args.silentAfter)
}

// recordUnknownMinions judges the minions that a list names but the master has not matched.
// A reaction leaves them out, as under Salt.
func (r *rollout) recordUnknownMinions(matched []string) {
	if r.call.Reaction {
		return
	}
	for _, minion := range r.skipHeld(idset.Without(r.args.target.Named(), matched)) {
		r.record(minion, verdict.Verdict{Status: verdict.Silent}, "the master has no accepted key for it")
	}
}

// planRetriesOfBusy plans new jobs, since a minion ignores a jid that it has seen.
func (r *rollout) planRetriesOfBusy() {
	if r.following || r.Overtime || !r.args.wait {
		return
	}
	for _, j := range r.Jobs {
		if len(j.busy) == 0 {
			continue
		}
		tries := j.Tries + 1
		r.planJob(&job{
			Minions: idset.Sorted(j.busy),
			Tries:   tries,
			Due:     r.now.Add(busyBackoff.After(tries)),
		})
	}
}
