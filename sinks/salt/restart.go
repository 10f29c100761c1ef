package salt

import (
	"context"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

// A master takes jobs as soon as it has started, and keeps none for a minion that
// has yet to find it again. This file has what steps do about that.

const (
	// defaultReconnectTime covers the longest pause between a minion's tries at
	// the master, under Salt's defaults.
	defaultReconnectTime = 30 * time.Second
	// stragglerTime is how long after the master's start some may still be coming back.
	stragglerTime = 3 * time.Minute
	// uptimeError is how far off a minion's uptime may be, for the rounding of its parts.
	uptimeError = 2 * time.Second
)

// startTime returns when the master last started, by the step's clock, or the zero time.
func (m *Master) startTime(now time.Time) time.Time {
	start := m.config.StartTime()
	if start.IsZero() {
		return start
	}
	return now.Add(-max(time.Since(start), 0))
}

// hasRestartedSince reports false for a time that is not known.
func (r *rollout) hasRestartedSince(t time.Time) bool {
	return !t.IsZero() && r.masterStart.After(t)
}

// hasSeenOutage reports whether the master has been away since the run's event.
func (r *rollout) hasSeenOutage() bool { return r.hasRestartedSince(r.call.Trigger.Time) }

// heldUntil says how long a run must not publish, if the master has been away since its event.
func (m *Master) heldUntil(trigger sinks.Event, now time.Time) (until time.Time, isHeld bool) {
	start := m.startTime(now)
	until = start.Add(m.reconnectTime)
	hasSeenOutage := !trigger.Time.IsZero() && start.After(trigger.Time)
	return until, hasSeenOutage && now.Before(until)
}

func (r *rollout) heldUntil() (until time.Time, isHeld bool) {
	return r.master.heldUntil(r.call.Trigger, r.now)
}

// hold puts j off. It then gets a whole timeout, but only once, or a master that
// keeps restarting would keep the step open for ever.
func (r *rollout) hold(j *job, until time.Time) {
	j.Due = until
	if !j.Held {
		r.deadline = duration.Later(r.deadline, until.Add(r.call.Timeout))
	}
	j.Held = true
}

// mayBeReconnecting reports whether a probe came too soon after the master's start
// for a lack of answers to mean anything.
func (r *rollout) mayBeReconnecting(p *probe) bool {
	patience := r.master.reconnectTime
	if r.hasSeenOutage() {
		patience = stragglerTime
	}
	return p.Sent.Before(r.masterStart.Add(patience))
}

// mayHaveLostReturns reports whether a minion can have run j and left no trace of it.
func (r *rollout) mayHaveLostReturns(j *job, cacheErr error) bool {
	cacheHasAll := r.master.config.KeepsReturns() && cacheErr == nil
	return r.hasRestartedSince(j.SentAt) || j.HadGap && !cacheHasAll
}

// mayHaveMissedMinions reports whether j is the step's own, and went out while minions
// may have been coming back to the master that is running now.
func (r *rollout) mayHaveMissedMinions(j *job) bool {
	sinceStart := j.SentAt.Sub(r.masterStart)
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
	return r.mayHaveMissedMinions(j) && !has(j.Reached, minion) && isKnown && upSince.Before(j.SentAt)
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
	j.Reached = union(j.Reached, minions) // also if the master's answer is lost
	_, err := r.send(ctx, j, r.args.target.Within(minions))
	return err
}
