package salt

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// recheckAfter is the pause before a minion whose answer left doubt is asked again.
const recheckAfter = 3 * time.Second

// A probe is a saltutil.find_job, which asks minions whether they are running a job.
type probe struct {
	JID     string          `json:"jid"`
	Sent    time.Time       `json:"sent,omitzero"`
	Running map[string]bool `json:"running"` // by the minions that have answered
}

// noteAnswer goes by find_job's return, which is empty unless the job is running.
func (p *probe) noteAnswer(minion string, answer verdict.Judgement) {
	p.Running[minion] = answer.HasMembers
}

// unanswered returns the awaited minions that have not answered j's probe.
func (j *job) unanswered() []string {
	var minions []string
	for _, minion := range j.Minions {
		if _, answered := j.Probe.Running[minion]; !answered {
			minions = append(minions, minion)
		}
	}
	return minions
}

// scheduleProbe drops any probe that is under way, and sets the time for the next.
func (j *job) scheduleProbe(at time.Time) {
	j.Probe = nil
	j.Due = at
}

// watch takes the next step in finding out what became of a job's minions.
func (r *rollout) watch(ctx context.Context, j *job) {
	if j.Stale {
		_ = r.readJobCache(ctx, j) // every probe ends with another look
	}
	if len(j.Minions) == 0 || !r.args.wait {
		return
	}
	err := r.advanceProbe(ctx, j)
	if err == nil {
		return
	}
	// Trouble with the master says nothing about a minion.
	if r.Overtime {
		r.abandon(j, verdict.Running, "has not returned, and could not be probed: "+err.Error())
	} else {
		j.scheduleProbe(r.now.Add(r.args.silentAfter))
	}
}

// advanceProbe plans, sends or judges j's probe. Each takes a call of its own.
func (r *rollout) advanceProbe(ctx context.Context, j *job) error {
	due := !r.now.Before(j.Due)
	switch {
	case j.Probe == nil:
		if due {
			r.planProbe(j)
		}
	case j.Probe.Sent.IsZero():
		return r.sendProbe(ctx, j)
	case due || len(j.unanswered()) == 0:
		return r.judgeProbe(ctx, j)
	}
	return nil
}

func (r *rollout) planProbe(j *job) {
	// Steps that began together come due together; those past the rate spread out.
	if !r.Overtime && !r.master.probes.Allow() {
		j.Due = r.now.Add(rand.N(r.args.silentAfter))
		return
	}
	j.Probe = &probe{JID: wire.NewJID(), Running: map[string]bool{}}
	r.planned = append(r.planned, j.Probe.JID)
}

func (r *rollout) sendProbe(ctx context.Context, j *job) error {
	_, err := r.publish(ctx, wire.Job{
		Call:   wire.Call{Fun: "saltutil.find_job", Arg: []any{j.JID}},
		Target: listTarget(j.Minions),
		JID:    j.Probe.JID,
	})
	if err != nil {
		return err
	}
	j.Probe.Sent = r.now
	j.Due = r.now.Add(r.master.probeWait)
	return nil
}

// judgeProbe gives a verdict to each minion that the probe leaves no hope of, and
// schedules the next probe for the rest.
func (r *rollout) judgeProbe(ctx context.Context, j *job) error {
	if err := r.readMissedAnswers(ctx, j); err != nil {
		return err
	}
	// A job cache that refuses is taken as empty, or nobody would ever be found silent.
	if err := r.readJobCache(ctx, j); isUnreachable(err) {
		return err
	}

	silent := verdict.Verdict{Status: verdict.Silent, JID: j.JID}
	var awaited, idle []string
	inDoubt := false
	for _, minion := range j.Minions {
		switch r.findingOf(j, minion) {
		case foundRunning:
			if r.Overtime {
				r.record(minion, verdict.Verdict{Status: verdict.Running, JID: j.JID}, "")
			} else {
				awaited = append(awaited, minion)
			}
		case foundIdleOnce:
			awaited = append(awaited, minion)
			idle = append(idle, minion)
			inDoubt = true
		case foundIdleTwice:
			r.record(minion, silent, "is up but is not running the job: it restarted, or was offline when the job was sent")
		case foundBacklogged:
			awaited = append(awaited, minion)
			inDoubt = true
		case foundSilent:
			r.record(minion, silent, "")
		}
	}
	j.Minions = awaited
	j.Idle = idle

	if inDoubt {
		j.scheduleProbe(r.now.Add(min(recheckAfter, r.args.silentAfter)))
		return nil
	}
	j.Probes++
	backoff := retry.Policy{Pause: r.args.silentAfter, MaxPause: 4 * r.args.silentAfter}
	j.scheduleProbe(r.now.Add(backoff.After(j.Probes)))
	return nil
}

// readMissedAnswers reads the job cache for answers to the probe that the bus did not
// bring. It fails if the master is away, since no minion could then have answered.
func (r *rollout) readMissedAnswers(ctx context.Context, j *job) error {
	if len(j.unanswered()) == 0 {
		return nil
	}
	if err := r.master.client.Ping(ctx); err != nil {
		return err
	}
	answers, _ := r.master.client.LookUp(ctx, j.Probe.JID, j.awaits) // readJobCache meets the same error
	for minion, text := range answers.Returns {
		answer, _ := verdict.Judge(text)
		j.Probe.noteAnswer(minion, answer)
	}
	return nil
}

// A finding is what a probe says of a minion that has not returned.
type finding int

const (
	foundRunning    finding = iota
	foundIdleOnce           // it is not running the job
	foundIdleTwice          // nor was it at the probe before
	foundBacklogged         // it did not answer, but has returned from other jobs meanwhile
	foundSilent             // it gave no sign at all
)

// findingOf tells a minion that is lost from two that only look it. One that is idle is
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
	case running:
		return foundRunning
	case answered && slices.Contains(j.Idle, minion):
		return foundIdleTwice
	case answered:
		return foundIdleOnce
	case r.master.activity.hasReturnedSince(minion, j.Probe.Sent):
		return foundBacklogged
	default:
		return foundSilent
	}
}
