package salt

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/sinks"
)

// doSalt is the salt step.
func (m *Master) doSalt(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	r, err := m.newRollout(call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	switch {
	case r.hasStarted():
		return r.advance(ctx)
	case !r.args.needsMinionList():
		r.planJob(&job{})
		return r.park()
	case isFirstCall(call):
		// Resolving the target calls a wheel or a runner, whose events are the run's own.
		return checkpoint(call, r.progress, m.client.ResolveName(r.args.target))
	default:
		return r.startBatches(ctx)
	}
}

// startBatches asks the master whom the target matches, and plans the first batch of them.
func (r *rollout) startBatches(ctx context.Context) (sinks.Outcome, error) {
	minions, err := r.master.client.Resolve(ctx, r.args.target)
	if err != nil {
		return r.failWithoutVerdicts(err)
	}
	if r.args.exceedsMaxTargets(len(minions)) {
		err := fmt.Errorf("%s matches %d minions, more than max_targets (%d), so nothing was published",
			r.args.describeTarget(), len(minions), r.args.maxTargets)
		return r.failWithoutVerdicts(err)
	}
	if len(minions) == 0 {
		return r.finish()
	}
	r.Queue = minions
	r.BatchSize = r.args.batchSize(len(minions))
	r.recordUnknownMinions(minions)
	r.planNextBatch()
	return r.park()
}

// doFollow is the follow step.
func (m *Master) doFollow(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	r, err := m.newRollout(call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	r.following = true
	if isFirstCall(call) {
		minions := listTarget(call.Args["minions"]).Named()
		return r.startFollowing(call.Args.String("jid"), minions)
	}
	return r.advance(ctx)
}

// startFollowing awaits the returns that come after the run's own event. Unless that
// event is the start of the job, the job cache is read too:
//
//  1. The job starts, and a quick minion returns.
//  2. A later event, such as another minion's return, starts this run.
//  3. Looking back to that event does not find the first return.
func (r *rollout) startFollowing(jid string, minions []string) (sinks.Outcome, error) {
	r.JID = jid
	if len(minions) == 0 {
		return r.failWithoutVerdicts(fmt.Errorf("job %s has no minions to follow", jid))
	}
	triggeredByStart := r.call.Trigger.Tag == "salt/job/"+jid+"/new"
	r.Jobs = []*job{{
		JID:     jid,
		Minions: slices.Compact(sorted(minions)),
		Sent:    true,
		Due:     r.now.Add(r.args.silentAfter),
		Stale:   !triggeredByStart,
	}}
	outcome, err := r.park()
	if err != nil {
		return outcome, err
	}
	outcome.Park.FromTrigger = true
	return outcome, nil
}
