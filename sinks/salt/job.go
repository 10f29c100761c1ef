package salt

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

const (
	// resendAfter is the pause before a later job of a step is offered to an absent master again.
	resendAfter = 5 * time.Second
	// A busy minion is tried again after a pause that doubles between these.
	minBusyPause, maxBusyPause = 2 * time.Second, 30 * time.Second
)

// A job is one jid that a step awaits.
type job struct {
	JID string `json:"jid"`
	// Minions are those still awaited, sorted. Until the job is sent they are whom
	// to send it to, where none means the step's own target.
	Minions []string `json:"minions,omitempty"`
	Sent    bool     `json:"sent,omitempty"`
	// At is when to act next: to send the job, or to plan, send or judge its probe.
	At time.Time `json:"at,omitzero"`
	// Tries counts the earlier jobs that found these minions busy.
	Tries int `json:"tries,omitempty"`
	// Trouble is why the last attempt to send got no answer. It may have taken effect.
	Trouble string `json:"trouble,omitempty"`
	// Stale says that returns may have been missed, so the job cache is to be read.
	Stale bool `json:"stale,omitempty"`

	Probe  *probe   `json:"probe,omitempty"`
	Probes int      `json:"probes,omitempty"` // how many have found minions running
	Idle   []string `json:"idle,omitempty"`   // those that the last probe found not running the job

	busy []string // those found busy in this call
}

// adopt finds out whether a job was published without that being recorded. The
// master would publish it twice, and a minion may have forgotten it.
func (r *rollout) adopt(ctx context.Context, j *job) error {
	if j.Sent || !r.call.Repeat && j.Trouble == "" {
		return nil
	}
	cached, err := r.master.client.LookUp(ctx, j.JID, func(string) bool { return false })
	switch {
	case err != nil && j.JID == r.JID:
		return err
	case err != nil:
		j.Trouble, j.At = err.Error(), r.now.Add(resendAfter)
	case len(cached.Minions) > 0:
		r.sent(j, cached.Minions)
		j.Stale = true
	}
	return nil
}

func (r *rollout) send(ctx context.Context, j *job) error {
	if r.now.Before(j.At) {
		return nil
	}
	target := r.target()
	if j.Tries > 0 {
		target = wire.Target{Type: "list", Expr: j.Minions}
	} else if j.Minions != nil {
		target = target.Within(j.Minions)
	}
	published, err := r.publish(ctx, wire.Job{Call: callOf(r.call.Args), Target: target, JID: j.JID, Ret: r.call.Args.String("ret")})
	switch {
	case err == nil:
		r.sent(j, published.Minions)
	case j.JID == r.JID:
		return err
	// Later on, an error from here would lose the verdicts so far.
	case isUnreachable(err):
		j.Trouble, j.At = err.Error(), r.now.Add(resendAfter)
	default:
		r.Stopped = err.Error()
		r.giveUp(j, verdict.Skipped, "")
	}
	return nil
}

func (r *rollout) sent(j *job, minions []string) {
	if j.Minions != nil {
		for _, id := range without(j.Minions, minions) {
			r.settle(id, verdict.Verdict{Status: verdict.Skipped}, "no longer matches the target", 0)
		}
	} else if len(minions) > 0 {
		r.noKey(without(r.target().Named(), minions))
	}
	j.Minions = slices.DeleteFunc(slices.Sorted(slices.Values(minions)), func(id string) bool { return r.Verdicts[id].JID == j.JID })
	j.Sent, j.Trouble, j.At = true, "", r.now.Add(r.silentAfter())
}

// noKey settles minions that a list names but the master does not know.
func (r *rollout) noKey(minions []string) {
	for _, id := range minions {
		r.settle(id, verdict.Verdict{Status: verdict.Silent}, "the master has no accepted key for it", 0)
	}
}

// absorb takes in the events that the step was woken with.
func (r *rollout) absorb() {
	for _, e := range r.call.Events {
		if isGap(e) {
			r.afterGap()
			continue
		}
		jid, minion, _ := strings.Cut(strings.TrimPrefix(e.Tag, "salt/job/"), "/ret/")
		data, genuine := returned(e)
		if !genuine || data["id"] != minion {
			continue
		}
		r.master.hear(minion, e.Time)
		for _, j := range r.Jobs {
			if jid == j.JID {
				r.take(j, minion, data, e.Seq)
			} else if j.Probe != nil && jid == j.Probe.JID {
				j.Probe.answer(minion, data)
			}
		}
	}
}

// afterGap also calls off a probe: minions take a while to find a restarted master.
func (r *rollout) afterGap() {
	for _, j := range r.Jobs {
		if j.Stale = j.Sent; j.Sent && !r.Overtime {
			j.Probe, j.At = nil, r.now.Add(r.silentAfter())
		}
	}
}

// take records a minion's return, from event seq or, if that is 0, from the job cache.
func (r *rollout) take(j *job, minion string, data map[string]any, seq uint64) {
	i, awaited := slices.BinarySearch(j.Minions, minion)
	// A minion that the master did not expect, or one taken for silent, counts after all.
	if earlier, known := r.Verdicts[minion]; !awaited && (known && earlier.Status != verdict.Silent || !known && r.following) {
		return
	}
	if awaited && j.Sent {
		j.Minions = slices.Delete(j.Minions, i, i+1)
	}
	v := verdict.FromReturn(data)
	v.JID = j.JID
	why := v.Why()
	if seq == 0 || v.Return == nil {
		seq, v.Return = 0, fit(v.Return, max(maxInline/(len(r.Verdicts)+len(r.Queue)+len(j.Minions)+1), minInline))
	}
	r.settle(minion, v, why, seq)
	if v.Status == verdict.Busy {
		j.busy = append(j.busy, minion)
	}
}

// fetch takes the awaited returns that the job cache has.
func (r *rollout) fetch(ctx context.Context, j *job) error {
	j.Stale = false
	if len(j.Minions) == 0 {
		return nil
	}
	cached, err := r.master.client.LookUp(ctx, j.JID, j.awaits)
	for minion, text := range cached.Returns {
		r.take(j, minion, wire.Fields(text), 0)
	}
	return err
}

func (j *job) awaits(minion string) bool {
	_, found := slices.BinarySearch(j.Minions, minion)
	return found
}

// retryBusy plans new jobs, since a minion ignores a jid that it has seen.
func (r *rollout) retryBusy() {
	if r.following || r.Overtime || !waits(r.call.Args) {
		return
	}
	for _, j := range r.Jobs {
		if len(j.busy) > 0 {
			slices.Sort(j.busy)
			r.plan(&job{Minions: j.busy, Tries: j.Tries + 1, At: r.now.Add(min(minBusyPause<<min(j.Tries, 8), maxBusyPause))})
		}
	}
}

// giveUp ends a job, with one status for all that it still awaits.
func (r *rollout) giveUp(j *job, status verdict.Status, why string) {
	for _, id := range j.Minions {
		v := verdict.Verdict{Status: status}
		if j.Sent {
			v.JID = j.JID
		}
		r.settle(id, v, why, 0)
	}
	j.Sent, j.Minions, j.Probe = true, nil, nil
}
