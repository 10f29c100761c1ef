package salt

import (
	"context"
	"encoding/json"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/verdict"
)

// A finding is what a probe says of a minion that has not returned.
type finding int

const (
	foundRunning   finding = iota // or with the job in a queue
	foundUnable                   // it answered with an error
	foundIdleOnce                 // it does not have the job
	foundIdleTwice                // nor did it at the probe before
	foundDelayed                  // its answer or its return may be on the way
	foundSyndic                   // it did not answer, as it is a syndic
	foundSilent                   // it gave no sign at all
)

// findingOf tells a minion that is lost from those that only look it. One that is idle is
// asked twice:
//
//  1. The minion finishes the job, and sends its return.
//  2. It answers the probe: it is not running the job.
//  3. Another of the master's workers handles the answer, which overtakes the return.
//
// One that does not answer is asked again if any step has heard from it:
//
//  1. Many steps send the minion jobs, and the probe queues behind them.
//  2. The time for an answer runs out.
//  3. Its returns from those jobs show that it is up.
func (r *rollout) findingOf(j *job, minion string) finding {
	running, answered := j.Probe.Running[minion]
	switch {
	case j.Uncoded[minion]:
		return foundDelayed
	case running:
		return foundRunning
	case answered && idset.Has(j.Idle, minion):
		return foundIdleTwice
	case j.Probe.Errors[minion] != "":
		return foundUnable
	case answered:
		return foundIdleOnce
	case r.master.activity.hasReturnedSince(minion, j.Probe.Sent):
		return foundDelayed
	case j.Syndics.isSyndic(minion) && !j.Syndics.isMissing(minion):
		return foundSyndic
	case r.mayBeReconnecting(j.Probe):
		return foundDelayed
	default:
		return foundSilent
	}
}

// findings holds minions, sorted, by what a probe says of them.
type findings map[finding][]string

// judgeProbe gives a verdict to each minion that the probe leaves no hope of, and
// schedules the next probe for the rest.
func (r *rollout) judgeProbe(ctx context.Context, j *job) error {
	if err := r.readMissedAnswers(ctx, j); err != nil {
		return err
	}
	// A job cache that refuses must not keep the step from ending.
	cacheErr := r.readJobCache(ctx, j)
	if isUnreachable(cacheErr) {
		return cacheErr
	}
	r.noteAway(r.outlook.Away)
	found := findings{}
	for _, minion := range j.Minions {
		finding := r.findingOf(j, minion)
		found[finding] = append(found[finding], minion)
	}
	if r.mayHaveMissedMinions(j) {
		j.Reached = idset.Union(j.Reached, found[foundRunning])
	}

	r.judgeSilent(j, found[foundSilent])
	missed := r.judgeIdle(j, found[foundIdleTwice], cacheErr)
	atWork := r.judgeAtWork(j, idset.Union(found[foundRunning], found[foundUnable]))
	inDoubt := idset.Union(found[foundIdleOnce], found[foundDelayed])
	j.Minions = idset.Union(atWork, inDoubt, missed)
	j.Idle = found[foundIdleOnce]

	if len(inDoubt) > 0 {
		j.scheduleProbe(r.now.Add(min(recheckAfter, r.args.silentAfter)))
	} else {
		j.Probes++
		backoff := retry.Policy{Pause: r.args.silentAfter, MaxPause: 4 * r.args.silentAfter}
		j.scheduleProbe(r.now.Add(backoff.After(j.Probes)))
	}
	return r.sendAgain(ctx, j, missed)
}

func (r *rollout) judgeSilent(j *job, minions []string) {
	for _, minion := range minions {
		why := ""
		if j.Syndics.isSyndic(minion) {
			why = whySyndicIsMissing
		}
		r.record(minion, verdict.Verdict{Status: verdict.Silent, JID: j.JID}, why)
	}
}

// judgeIdle is for minions that are up, and have neither j nor a return from it. It
// returns those that are to be sent j again, and gives the others a verdict.
func (r *rollout) judgeIdle(j *job, minions []string, cacheErr error) (missed []string) {
	unknown := verdict.Verdict{Status: verdict.Unknown, JID: j.JID}
	silent := verdict.Verdict{Status: verdict.Silent, JID: j.JID}
	// After Natron has been away, a minion may have restarted since its answer.
	answersAreFresh := r.now.Before(j.Due.Add(r.master.probeWait))
	for _, minion := range minions {
		switch probeErr := j.Probe.Errors[minion]; {
		case r.mayHaveLostReturns(j, cacheErr):
			r.record(minion, unknown, "is up and is not running the job, but its return may have been lost")
		case probeErr != "":
			r.record(minion, unknown, "is up and is not running the job, but could not be asked about its queue: "+probeErr)
		case r.neverGot(j, minion) && answersAreFresh && !r.Overtime:
			missed = append(missed, minion)
		default:
			r.record(minion, silent, "is up but is not running the job: it restarted, or was offline when the job was sent")
		}
	}
	return missed
}

// judgeAtWork is for minions that have j, or may have. It returns those that are still awaited.
func (r *rollout) judgeAtWork(j *job, minions []string) (awaited []string) {
	if !r.Overtime {
		return minions
	}
	for _, minion := range minions {
		why := ""
		if probeErr := j.Probe.Errors[minion]; probeErr != "" {
			why = whyNotProbed + probeErr
		}
		r.record(minion, verdict.Verdict{Status: verdict.Running, JID: j.JID}, why)
	}
	return nil
}

// readMissedAnswers reads the job cache for answers to the probe that the bus did not
// bring. It fails if the master is away, since no minion could then have answered.
func (r *rollout) readMissedAnswers(ctx context.Context, j *job) error {
	unanswered := j.unanswered()
	if len(unanswered) == 0 {
		return nil
	}
	if err := r.master.masters.Ping(ctx); err != nil {
		return err
	}
	note := func(minion string, entry json.RawMessage) {
		answer, _ := verdict.Judge(entry)
		j.Probe.noteAnswer(minion, answer, r.now)
	}
	_ = r.master.masters.EachReturn(ctx, j.Probe.JID, unanswered, note) // readJobCache meets the same error
	return nil
}
