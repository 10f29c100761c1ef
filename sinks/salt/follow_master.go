package salt

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// masterID stands for the master among the minions of a follow step's result.
const masterID = "master"

// followOnMaster begins to follow a runner or a wheel call. It may have returned before
// the run's event, so the job cache is read at once, unless that event is its start:
//
//  1. A rule follows every runner that starts.
//  2. Reading another job cache than the default one starts a runner.
//  3. The rule would follow that, and read the cache again, for ever.
func (r *rollout) followOnMaster() (sinks.Outcome, error) {
	r.OnMaster = true
	wake := r.call.Now
	if r.call.Trigger.Tag == "salt/run/"+r.JID+"/new" {
		wake = wake.Add(lookUpEvery)
	}
	return fromTrigger(r.awaitMaster(wake))
}

func (r *rollout) awaitMaster(wake time.Time) (sinks.Outcome, error) {
	awaits := []sinks.Await{{Tag: wire.GapTag}}
	for _, tag := range masterReturnTags(glob.Quote(r.JID)) {
		awaits = append(awaits, sinks.Await{Tag: tag})
	}
	return park(r.progress, sinks.Park{Await: awaits, Wake: wake})
}

func masterReturnTags(jid string) []string {
	return []string{runnerReturnTag(jid), "salt/wheel/" + jid + "/ret"}
}

// collectFromMaster looks for the return in the run's event, among the awaited ones,
// and then in the job cache.
func (r *rollout) collectFromMaster(ctx context.Context) (sinks.Outcome, error) {
	for _, e := range slices.Concat([]sinks.Event{r.call.Trigger}, r.call.Events) {
		if !hasTrustedSource(e) || !slices.Contains(masterReturnTags(r.JID), e.Tag) {
			continue
		}
		report, err := reportOf(e)
		if err != nil {
			return sinks.Outcome{}, err
		}
		if !report.SentByMinion {
			report.Minion = masterID
			r.recordLinked(report, e.Seq)
			return r.finishOnMaster()
		}
	}
	cached, lookUpErr := r.master.masters.LookUpRunner(ctx, r.JID)
	switch {
	case cached != nil:
		judgement, ids := verdict.Judge(cached)
		r.recordCopy(masterID, judgement.Verdict(ids), judgement.Why(), value.Member(cached, "return"), maxInline/2)
	case r.now.Before(r.call.Deadline):
		return r.awaitMaster(r.now.Add(lookUpEvery))
	case lookUpErr != nil:
		r.record(masterID, verdict.Verdict{Status: verdict.Running, JID: r.JID}, "has not returned, and "+lookUpErr.Error())
	default:
		r.record(masterID, verdict.Verdict{Status: verdict.Running, JID: r.JID}, "has not returned yet, or there is no such job")
	}
	return r.finishOnMaster()
}

// finishOnMaster gives the result of a runner step as well as that of a salt step,
// so that a rule can read either.
func (r *rollout) finishOnMaster() (sinks.Outcome, error) {
	outcome, err := r.finish()
	saved := r.Verdicts[masterID]
	result, _ := outcome.Result.(map[string]any)
	result["return"] = r.unpack(saved).Return
	result["trimmed"] = saved.Trimmed
	if saved.Seq != 0 {
		outcome.Links = append(outcome.Links, sinks.Link{Path: []string{"return"}, Seq: saved.Seq, Field: "return"})
	}
	return outcome, err
}
