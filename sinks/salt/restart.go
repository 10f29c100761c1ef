package salt

import (
	"context"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

// A master takes jobs as soon as it has started, and keeps none for a minion that
// has yet to find it again, or to move to it from one that has gone away. This file has
// what steps do about that.

const (
	// defaultReconnectTime covers the longest pause between a minion's tries at
	// the master, under Salt's defaults.
	defaultReconnectTime = 30 * time.Second
	// stragglerTime is how long after the master's start some may still be coming back.
	stragglerTime = 3 * time.Minute
	// uptimeError is how far off a minion's uptime may be, for the rounding of its parts.
	uptimeError = 2 * time.Second
)

// outlookAt returns how the masters are, with times by a step's clock.
func (m *Master) outlookAt(now time.Time) masters.Outlook {
	byStepClock := func(t time.Time) time.Time {
		if t.IsZero() {
			return t
		}
		return now.Add(-max(time.Since(t), 0))
	}
	outlook := m.masters.Outlook()
	outlook.Serving = byStepClock(outlook.Serving)
	outlook.Disturbed = byStepClock(outlook.Disturbed)
	return outlook
}

// isAfter reports false for an earlier time that is not known.
func isAfter(t, earlier time.Time) bool { return !earlier.IsZero() && t.After(earlier) }

// postponedUntil says how long a run must not publish, if there has been no master
// at some time since its event.
func (m *Master) postponedUntil(outlook masters.Outlook, trigger sinks.Event, now time.Time) (until time.Time, isPostponed bool) {
	until = outlook.Serving.Add(m.reconnectTime)
	return until, isAfter(outlook.Serving, trigger.Time) && now.Before(until)
}

func (r *rollout) postponedUntil() (until time.Time, isPostponed bool) {
	return r.master.postponedUntil(r.outlook, r.call.Trigger, r.now)
}

// awaitMinions puts j off. It then gets a whole timeout, but only once, or a master that
// keeps restarting would keep the step open for ever.
func (r *rollout) awaitMinions(j *job, until time.Time) {
	j.Due = until
	if !j.Postponed {
		r.deadline = duration.Later(r.deadline, until.Add(r.call.Timeout))
	}
	j.Postponed = true
}

// mayBeReconnecting reports whether a probe came too soon after a master's start or end
// for a lack of answers to mean anything.
func (r *rollout) mayBeReconnecting(p *probe) bool {
	hasSeenOutage := isAfter(r.outlook.Serving, r.call.Trigger.Time)
	if hasSeenOutage && p.Sent.Before(r.outlook.Serving.Add(stragglerTime)) {
		return true
	}
	return p.Sent.Before(r.outlook.Disturbed.Add(r.master.reconnectTime))
}

// mayHaveLostReturns reports whether a minion can have run j and left no trace of it.
func (r *rollout) mayHaveLostReturns(j *job, cacheErr error) bool {
	cacheHasAll := r.outlook.KeepsReturns && cacheErr == nil
	return isAfter(r.outlook.Disturbed, j.SentAt) || j.HadGap && !cacheHasAll
}

// mayHaveMissedMinions reports whether j is the step's own, and went out while minions
// may have been coming back to the master that is running now.
func (r *rollout) mayHaveMissedMinions(j *job) bool {
	sinceStart := j.SentAt.Sub(r.outlook.Disturbed)
	return !r.following && !j.SentAt.IsZero() && sinceStart >= 0 && sinceStart < stragglerTime
}

// neverGot reports whether a minion that has twice denied having j, and has no return
// on record, cannot have begun it either. Its process must be older than the job:
//
//  1. The minion gets the job, which restarts it or its host.
//  2. It comes back with no return, and with no memory of the jid.
//  3. It would run the job again.
func (r *rollout) neverGot(j *job, minion string) bool {
	upSince, isKnown := j.Probe.UpSince[minion]
	return r.mayHaveMissedMinions(j) && !idset.Has(j.Reached, minion) && isKnown && upSince.Before(j.SentAt)
}

// upSince returns the latest time at which a minion's process can have begun.
func upSince(answered time.Time, search verdict.Search) time.Time {
	uptime := time.Duration(search.Uptime * float64(time.Second))
	return answered.Add(uptimeError - uptime)
}

// sendAgain offers j once more to minions that never got it. The jid stays, so a
// minion that has seen it after all ignores it.
func (r *rollout) sendAgain(ctx context.Context, j *job, minions []string) error {
	if len(minions) == 0 {
		return nil
	}
	j.Reached = idset.Union(j.Reached, minions) // also if the master's answer is lost
	_, err := r.send(ctx, j, r.args.target.Within(minions))
	return err
}
