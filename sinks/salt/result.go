package salt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

// maxNamesLength is about how much of a failed step's error the minions of one status may take.
const maxNamesLength = 100

// isFailure reports whether a status counts against max_failures.
func (r *rollout) isFailure(status verdict.Status) bool {
	if status == verdict.Running {
		return r.args.wait
	}
	return !status.Good()
}

// isHealthy reports whether the step may go on, or if it is over, has succeeded.
func (r *rollout) isHealthy() bool {
	failures := 0
	for _, saved := range r.Verdicts {
		if r.isFailure(saved.Status) && !saved.Held {
			failures++
		}
	}
	return r.Stopped == "" && failures <= r.args.maxFailures.Of(len(r.Verdicts)+len(r.Queue))
}

// failWithoutVerdicts ends a step that has reached no minion. If it is being retried,
// its earlier result stands, so that the next retry also knows where to go on.
func (r *rollout) failWithoutVerdicts(err error) (sinks.Outcome, error) {
	if len(r.earlier) > 0 {
		return sinks.Outcome{Result: r.call.Earlier.Result, Links: r.call.Earlier.Links}, err
	}
	return sinks.Outcome{Result: r.result(false, map[string]any{})}, err
}

func (r *rollout) result(ok bool, minions map[string]any) map[string]any {
	result := map[string]any{"jid": r.JID, "ok": ok, "minions": minions}
	if len(r.Away) > 0 {
		result[verdict.AwayField] = r.Away
	}
	return result
}

// finish ends the step with a verdict for each minion.
func (r *rollout) finish() (sinks.Outcome, error) {
	for _, minion := range r.skipHeld(r.Queue) {
		r.record(minion, verdict.Verdict{Status: verdict.Skipped}, "")
	}
	r.Queue = nil
	isFilter := r.call.Reaction && r.Stopped == "" // under Salt, a target that matches nobody is no error
	if len(r.Verdicts) == 0 && !isFilter && !r.isLeftToSyndics() {
		return r.failWithoutVerdicts(errors.New(r.explainNoMinions()))
	}

	r.explainAway()
	minions := map[string]any{}
	var links []sinks.Link
	for _, minion := range slices.Sorted(maps.Keys(r.Verdicts)) {
		saved := r.Verdicts[minion]
		fields := r.unpack(saved).Value()
		for _, name := range saved.LinkedLists {
			fields[name] = nil // if the event is gone, an empty list would be untrue
		}
		if saved.Held || r.mayBeDueToAbsence(saved) {
			fields[verdict.ReasonField] = saved.Why
		}
		minions[minion] = fields
		links = append(links, saved.links(minion)...)
	}
	ok := r.isHealthy()
	outcome := sinks.Outcome{
		Result: r.result(ok, minions),
		Links:  links,
		Held:   r.whyAllHeld(),
	}
	if !ok {
		return outcome, errors.New(r.explainFailure())
	}
	return outcome, nil
}

// isLeftToSyndics reports whether the job is out, and the step does not wait to hear whom it has matched.
func (r *rollout) isLeftToSyndics() bool {
	return r.master.config.HasSyndics() && !r.args.wait && r.hasStarted() && r.Stopped == ""
}

func (r *rollout) explainNoMinions() string {
	if r.Stopped != "" {
		return r.Stopped
	}
	why := "no minion matches " + r.args.describeTarget()
	if r.following {
		why = r.whyNothingToFollow()
	}
	if r.master.config.HasSyndics() {
		why += ", and no syndic has announced one within syndic_wait"
	}
	if len(r.Away) > 0 {
		why += "; " + verdict.WhoWasAway(r.Away)
	}
	return why
}

// explainFailure names the minions behind a failed step, with the first reason for each status.
func (r *rollout) explainFailure() string {
	var parts []string
	for _, status := range verdict.Statuses {
		minions := slices.DeleteFunc(r.minionsWith(status), func(minion string) bool { return r.Verdicts[minion].Held })
		if len(minions) == 0 || !r.isFailure(status) {
			continue
		}
		names := verdict.Names(minions, maxNamesLength)
		parts = append(parts, fmt.Sprintf("%s on %s (%s)", status, names, r.firstReason(minions)))
	}
	if r.Stopped != "" {
		parts = append(parts, r.Stopped)
	}
	subject := cmp.Or(r.args.function.Fun, "job "+r.JID)
	return subject + ": " + strings.Join(parts, "; ")
}

// firstReason returns the reason of the first of minions, with its name unless all share it.
func (r *rollout) firstReason(minions []string) string {
	first := r.Verdicts[minions[0]]
	why := first.reason()
	differs := func(minion string) bool { return r.Verdicts[minion].Why != first.Why }
	if slices.ContainsFunc(minions, differs) {
		return minions[0] + ": " + why
	}
	return why
}
