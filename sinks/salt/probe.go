package salt

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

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

func (p *probe) answer(minion string, data map[string]any) {
	found, _ := data["return"].(map[string]any)
	p.Running[minion] = len(found) > 0
}

func (j *job) unanswered() []string {
	return slices.DeleteFunc(slices.Clone(j.Minions), func(id string) bool {
		_, answered := j.Probe.Running[id]
		return answered
	})
}

// watch takes the next step in finding out what became of a job's minions.
func (r *rollout) watch(ctx context.Context, j *job) {
	if j.Stale {
		_ = r.fetch(ctx, j) // every probe ends with another look
	}
	due := !r.now.Before(j.At)
	var err error
	switch {
	case len(j.Minions) == 0 || !waits(r.call.Args):
	case j.Probe == nil && due:
		r.planProbe(j)
	case j.Probe == nil:
	case j.Probe.Sent.IsZero():
		_, err = r.publish(ctx, wire.Job{
			Call: wire.Call{Fun: "saltutil.find_job", Arg: []any{j.JID}}, Target: wire.Target{Type: "list", Expr: j.Minions}, JID: j.Probe.JID,
		})
		j.Probe.Sent, j.At = r.now, r.now.Add(r.master.probeWait)
	case due || len(j.unanswered()) == 0:
		err = r.judge(ctx, j)
	}
	// Trouble with the master says nothing about a minion.
	if err != nil && r.Overtime {
		r.giveUp(j, verdict.Running, "has not returned, and could not be probed: "+err.Error())
	} else if err != nil {
		j.Probe, j.At = nil, r.now.Add(r.silentAfter())
	}
}

func (r *rollout) planProbe(j *job) {
	// Steps that began together come due together; those past the rate spread out.
	if !r.Overtime && !r.master.probes.Allow() {
		j.At = r.now.Add(rand.N(r.silentAfter()))
		return
	}
	j.Probe = &probe{JID: wire.NewJID(), Running: map[string]bool{}}
	r.planned = append(r.planned, j.Probe.JID)
}

// judge reads a probe's answers, and the job cache for what the bus did not bring.
func (r *rollout) judge(ctx context.Context, j *job) error {
	if len(j.unanswered()) > 0 {
		if err := r.master.client.Ping(ctx); err != nil {
			return err
		}
		answers, _ := r.master.client.LookUp(ctx, j.Probe.JID, j.awaits) // fetch meets the same error
		for minion, text := range answers.Returns {
			j.Probe.answer(minion, wire.Fields(text))
		}
	}
	// A job cache that refuses is taken as empty, or nobody would ever be found silent.
	if err := r.fetch(ctx, j); isUnreachable(err) {
		return err
	}
	var idle []string
	doubt := false
	j.Minions = slices.DeleteFunc(j.Minions, func(id string) (settled bool) {
		v, why := verdict.Verdict{Status: verdict.Silent, JID: j.JID}, ""
		running, answered := j.Probe.Running[id]
		switch {
		case running && !r.Overtime:
			return false
		case running:
			v.Status = verdict.Running
		case answered && !slices.Contains(j.Idle, id): // its return may be on the way
			idle, doubt = append(idle, id), true
			return false
		case answered:
			why = "is up but is not running the job: it restarted, or was offline when the job was sent"
		case r.master.heardSince(id, j.Probe.Sent): // it is working through other steps' jobs
			doubt = true
			return false
		}
		r.settle(id, v, why, 0)
		return true
	})
	j.Probe, j.Idle = nil, idle
	if doubt {
		j.At = r.now.Add(min(recheckAfter, r.silentAfter()))
	} else {
		j.At, j.Probes = r.now.Add(r.silentAfter()<<min(j.Probes, 2)), j.Probes+1
	}
	return nil
}

func (m *Master) hear(minion string, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at.After(m.heard[minion]) {
		m.heard[minion] = at
	}
}

func (m *Master) heardSince(minion string, t time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard[minion].After(t)
}
