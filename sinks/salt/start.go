package salt

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/salt/idset"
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
	case !r.needsMinionList():
		return r.startWhole()
	case r.Census != nil:
		return r.advanceCensus(ctx)
	case r.needsCensus():
		return r.planCensus()
	case isFirstCall(call):
		// Resolving the target calls a wheel or a runner, whose events are the run's own.
		return checkpoint(call, r.progress, m.client.ResolveName(r.args.target))
	default:
		return r.startBatches(ctx)
	}
}

// startWhole plans the one job of a step that goes to its target as it is.
func (r *rollout) startWhole() (sinks.Outcome, error) {
	r.planWhole(&job{})
	if r.mustAskForHeld() {
		r.planned = append(r.planned, r.master.client.ResolveName(r.args.target))
	}
	return r.park()
}

// needsMinionList reports whether the target must be resolved before anything is published.
func (r *rollout) needsMinionList() bool {
	return r.args.batch != nil || r.args.maxTargets > 0 || len(r.earlier) > 0
}

// startBatches asks the master whom the target matches, and plans the first batch of them.
func (r *rollout) startBatches(ctx context.Context) (sinks.Outcome, error) {
	minions, err := r.listMinions(ctx)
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
	r.Census = nil
	sizes := r.args.batchSizes(len(minions))
	r.BatchSize = sizes[0]
	r.LaterSizes = sizes[1:]
	r.recordUnknownMinions(minions)
	r.Queue = slices.DeleteFunc(minions, func(minion string) bool { return r.Verdicts[minion].Status.Good() })
	return r.goOn()
}

// listMinions returns the minions that the target matches, sorted.
func (r *rollout) listMinions(ctx context.Context) ([]string, error) {
	if minions, areFixed := r.earlierMinions(); areFixed {
		return minions, nil
	}
	if r.master.config.HasSyndics() && r.args.target.Type == "list" {
		return idset.Union(r.args.target.Named()), nil // any of them may be behind a syndic
	}
	minions, err := r.resolve(ctx)
	if err != nil || r.Census == nil {
		return minions, err
	}
	return r.withCensus(minions), nil
}
