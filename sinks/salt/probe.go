package salt

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// recheckAfter is the pause before a minion whose answer left doubt is asked again.
const recheckAfter = 3 * time.Second

const whyNotProbed = "has not returned, and could not be probed: "

// A probe asks minions whether they have a job.
type probe struct {
	JID  string    `json:"jid"`
	Sent time.Time `json:"sent,omitzero"`
	// IsSearch says that it is a wire.SearchCall, and not a find_job.
	IsSearch bool            `json:"search,omitempty"`
	Running  map[string]bool `json:"running"` // by the minions that have answered
	// Errors holds why an answer says nothing, as from a minion in blackout.
	Errors map[string]string `json:"errors,omitempty"`
	// UpSince holds, for the minions that have told a search, when their process began at the latest.
	UpSince map[string]time.Time `json:"up_since,omitempty"`
}

func (p *probe) noteAnswer(minion string, answer verdict.Judgement, at time.Time) {
	p.Running[minion] = false
	switch search := answer.Search; {
	case search != nil:
		p.Running[minion] = search.HasJob
		if search.Uptime > 0 {
			p.UpSince = with(p.UpSince, minion, upSince(at, *search))
		}
	case p.IsSearch || !answer.Status.Good():
		p.Errors = with(p.Errors, minion, cmp.Or(answer.Why(), "its answer is not understood"))
	default:
		p.Running[minion] = answer.HasMembers
	}
}

// with sets a key in a map that may be nil.
func with[V any](m map[string]V, key string, v V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = v
	return m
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
		r.readCachedAnnouncements(j)
		_ = r.readJobCache(ctx, j) // every probe ends with another look
	}
	r.watchSyndics(j)
	if len(j.Minions) == 0 || !r.args.wait {
		return
	}
	err := r.advanceProbe(ctx, j)
	if err == nil {
		return
	}
	// Trouble with the master says nothing about a minion.
	if r.Overtime {
		r.abandon(j, verdict.Running, whyNotProbed+err.Error())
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
	j.Probe = &probe{JID: wire.NewJID(), IsSearch: r.needsSearch(j), Running: map[string]bool{}}
	r.planned = append(r.planned, j.Probe.JID)
}

// needsSearch reports whether find_job has left a doubt that it cannot clear up: a
// minion that is not running j may have it in a queue, or may never have got it.
func (r *rollout) needsSearch(j *job) bool {
	mayBeStateRun := r.following || strings.HasPrefix(r.args.function.Fun, "state.")
	return len(j.Idle) > 0 && (mayBeStateRun || r.mayHaveMissedMinions(j))
}

func (r *rollout) sendProbe(ctx context.Context, j *job) error {
	call := wire.FindJobCall(j.JID)
	if j.Probe.IsSearch {
		call = wire.SearchCall(j.JID)
	}
	_, err := r.publish(ctx, wire.Job{Call: call, Target: listTarget(j.Minions), JID: j.Probe.JID})
	if err != nil {
		return err
	}
	j.Probe.Sent = r.now
	j.Due = r.now.Add(r.master.probeWait)
	return nil
}
