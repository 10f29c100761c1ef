package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

const defaultSilentAfter = 30 * time.Second

// progress is the saved state of a salt or follow step.
type progress struct {
	JID   string   `json:"jid,omitempty"`   // the first job's
	Queue []string `json:"queue,omitempty"` // the minions of batches to come
	Size  int      `json:"size,omitempty"`  // of a batch; 0 if the target is sent as it is
	// Jobs are the batch's job and the new tries for its busy minions, while unfinished.
	Jobs []*job `json:"jobs,omitempty"`
	// Overtime is set once the batch's time is up, while the last probes are out.
	Overtime bool `json:"overtime,omitempty"`
	results
}

// A rollout is one call of a salt or follow step. It moves progress on as far as it
// can. A job or probe that one call plans is sent by the next, once it is on record.
type rollout struct {
	progress
	master    *Master
	call      sinks.Call
	following bool      // the job is someone else's
	now       time.Time // the reactor's clock, moved on by the time this call has waited
	deadline  time.Time // if set, replaces the step's
	planned   []string  // names for Outcome.Jobs
}

func (m *Master) newRollout(call sinks.Call) (*rollout, error) {
	r := &rollout{master: m, call: call, now: call.Now}
	r.Verdicts = map[string]judged{}
	return r, restore(call, &r.progress)
}

func (m *Master) publish(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	r, err := m.newRollout(call)
	counted := call.Args["batch"] != nil || call.Args["max_targets"] != nil
	switch {
	case err != nil:
		return sinks.Outcome{}, err
	case r.JID != "":
		return r.advance(ctx)
	case !counted:
		r.plan(&job{})
		return r.park()
	case call.State == nil:
		return park(r.progress, sinks.Park{Wake: call.Now}, m.client.ResolveName(r.target()))
	}
	if r.Queue, err = m.client.Resolve(ctx, r.target()); err != nil {
		return r.refuse(err)
	}
	if limit := call.Args.Int("max_targets"); limit > 0 && len(r.Queue) > limit {
		return r.refuse(fmt.Errorf("%s matches %d minions, more than max_targets (%d), so nothing was published", r.describeTarget(), len(r.Queue), limit))
	}
	if r.Size, err = batchSize(call.Args, len(r.Queue)); err != nil {
		return sinks.Outcome{}, err
	}
	if len(r.Queue) == 0 {
		return r.finish()
	}
	r.noKey(without(r.target().Named(), r.Queue))
	r.nextBatch()
	return r.park()
}

func (m *Master) follow(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	r, err := m.newRollout(call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	if r.following = true; call.State != nil {
		return r.advance(ctx)
	}
	r.JID = call.Args.String("jid")
	minions := wire.Target{Type: "list", Expr: call.Args["minions"]}.Named()
	if len(minions) == 0 {
		return r.refuse(fmt.Errorf("job %s has no minions to follow", r.JID))
	}
	r.Jobs = []*job{{
		JID: r.JID, Minions: slices.Compact(slices.Sorted(slices.Values(minions))), Sent: true, At: r.now.Add(r.silentAfter()),
		// Only the job's own start is sure to come before its returns.
		Stale: call.Trigger.Tag != "salt/job/"+r.JID+"/new",
	}}
	outcome, err := r.park()
	if err == nil {
		outcome.Park.FromTrigger = true
	}
	return outcome, err
}

func (r *rollout) advance(ctx context.Context) (sinks.Outcome, error) {
	for _, j := range r.Jobs {
		if err := r.adopt(ctx, j); err != nil {
			return sinks.Outcome{}, err
		}
	}
	r.absorb()
	r.checkDeadline()
	for _, j := range r.Jobs {
		if j.Sent {
			r.watch(ctx, j)
		} else if err := r.send(ctx, j); err != nil {
			return r.refuse(err)
		}
		if j.Sent && !waits(r.call.Args) {
			r.giveUp(j, verdict.Running, "")
		}
	}
	r.retryBusy()
	r.Jobs = slices.DeleteFunc(r.Jobs, func(j *job) bool { return j.Sent && len(j.Minions) == 0 })
	if len(r.Jobs) == 0 && len(r.Queue) > 0 && r.Stopped == "" && r.failures() <= r.call.Args.Int("max_failures") {
		r.nextBatch()
	}
	if len(r.Jobs) == 0 {
		return r.finish()
	}
	return r.park()
}

func (r *rollout) nextBatch() {
	n := min(r.Size, len(r.Queue))
	r.plan(&job{Minions: slices.Clone(r.Queue[:n])})
	r.Queue, r.Overtime, r.deadline = r.Queue[n:], false, r.now.Add(r.call.Timeout)
}

func (r *rollout) plan(j *job) {
	j.JID = wire.NewJID()
	r.JID, r.Jobs, r.planned = cmp.Or(r.JID, j.JID), append(r.Jobs, j), append(r.planned, j.JID)
}

// checkDeadline takes extra time for a last probe, and ends the batch if that runs out too.
func (r *rollout) checkDeadline() {
	if r.now.Before(r.call.Deadline) {
		return
	}
	for _, j := range r.Jobs {
		switch {
		case !j.Sent && j.Tries > 0: // its minions stay busy
			j.Sent, j.Minions = true, nil
		case !j.Sent:
			r.Stopped = cmp.Or(j.Trouble, "time ran out before the job was published")
			r.giveUp(j, verdict.Skipped, "")
		case r.Overtime:
			r.giveUp(j, verdict.Running, "")
		default:
			j.Probe, j.At, j.Stale = nil, r.now, true
		}
	}
	r.Overtime, r.deadline = true, r.now.Add(2*r.master.probeWait+time.Minute)
}

// park asks to be woken when a whole job or probe has been answered, not by each minion.
func (r *rollout) park() (sinks.Outcome, error) {
	p := sinks.Park{Await: []sinks.Await{{Tag: wire.GapTag}}, Deadline: r.deadline}
	returns := func(jid string, count int) {
		p.Await = append(p.Await, sinks.Await{Tag: "salt/job/" + glob.Quote(jid) + "/ret/*", Count: count})
	}
	for i, j := range r.Jobs {
		returns(j.JID, len(j.Minions))
		if j.Probe != nil {
			returns(j.Probe.JID, len(j.unanswered()))
		}
		at := j.At
		if j.Stale || at.Before(r.now) {
			at = r.call.Now
		}
		if i == 0 || at.Before(p.Wake) {
			p.Wake = at
		}
	}
	return park(r.progress, p, r.planned...)
}

func (r *rollout) target() wire.Target {
	return wire.Target{Type: cmp.Or(r.call.Args.String("tgt_type"), "glob"), Expr: r.call.Args["tgt"]}
}

func (r *rollout) describeTarget() string {
	return fmt.Sprintf("the %s target %.200q", r.target().Type, fmt.Sprint(r.target().Expr))
}

func (r *rollout) silentAfter() time.Duration {
	return cmp.Or(r.call.Args.Duration("silent_after"), defaultSilentAfter)
}

// publish counts the time spent queueing for the master, so that none of it is held against a minion.
func (r *rollout) publish(ctx context.Context, j wire.Job) (wire.Published, error) {
	began := time.Now()
	defer func() { r.now = r.now.Add(time.Since(began)) }()
	j.Metadata = wire.Metadata(r.call.Run.ID, r.call.Run.Rule, r.call.Run.Depth)
	return r.master.client.Publish(ctx, j)
}

func isUnreachable(err error) bool { return errors.Is(err, wire.ErrUnreachable) }

// without returns the ids that are not in others.
func without(ids, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}
