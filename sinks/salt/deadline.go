package salt

import (
	"cmp"
	"context"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/salt/verdict"
)

// checkDeadline takes extra time for a last probe, and ends the batch if that runs out too.
func (r *rollout) checkDeadline(ctx context.Context) error {
	if r.now.Before(r.call.Deadline) {
		return nil
	}
	if err := r.sendOverdue(ctx); err != nil {
		return err
	}
	if isExtended := !r.deadline.IsZero(); isExtended {
		return nil
	}
	for _, j := range r.Jobs {
		switch {
		case !j.Sent && j.isRetry():
			j.close() // its minions keep the verdict busy
		case !j.Sent:
			r.Stopped = cmp.Or(j.SendError, "time ran out before the job was published")
			r.abandon(j, verdict.Skipped, "")
		case r.Overtime:
			r.abandon(j, verdict.Running, "")
		default:
			j.scheduleProbe(r.now)
			j.Stale = true
		}
	}
	overtime := 2*r.master.probeWait + time.Minute
	r.Overtime = true
	r.deadline = r.now.Add(overtime)
	return nil
}

// sendOverdue offers the master each job that was due before the deadline, and moves
// the deadline if it takes one. Without that:
//
//  1. A step has a job on record, and Natron stops before it is published.
//  2. Natron is back after the step's timeout.
//  3. The step fails, and the job has never run.
//
// If the master is still away, the step fails with that as its cause.
func (r *rollout) sendOverdue(ctx context.Context) error {
	for _, j := range r.Jobs {
		if j.Sent || !j.Due.Before(r.call.Deadline) {
			continue
		}
		allowed := r.call.Timeout
		if j.isRetry() { // or a minion that stays busy would be tried for ever
			allowed = r.call.Deadline.Sub(j.Due)
		}
		if err := r.sendIfDue(ctx, j); err != nil {
			return err
		}
		if j.Sent {
			r.deadline = duration.Later(r.deadline, r.now.Add(allowed))
		}
	}
	return nil
}
