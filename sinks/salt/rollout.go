package salt

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// progress is the saved state of a salt or follow step.
type progress struct {
	JID       string   `json:"jid,omitempty"`   // the first job's
	Queue     []string `json:"queue,omitempty"` // the minions of batches to come
	BatchSize int      `json:"size,omitempty"`  // of the next; 0 if the target is sent as it is
	// LaterSizes are those of the batches after it. The last size repeats.
	LaterSizes []int `json:"later_sizes,omitempty"`
	// Jobs are the batch's job and the new tries for its busy minions, while unfinished.
	Jobs []*job `json:"jobs,omitempty"`
	// Overtime is set once the batch's time is up, while the last probes are out.
	Overtime bool `json:"overtime,omitempty"`
	// Stopped is why no more could be published.
	Stopped string `json:"stopped,omitempty"`
	// Census is set while the minions behind syndics are listed, before the first job.
	Census *census `json:"census,omitempty"`
	// OnMaster says that what is followed is a runner or a wheel call.
	OnMaster bool `json:"on_master,omitempty"`
	// Away names the masters that the step has had to do without. It is sorted.
	Away []string `json:"away,omitempty"`
	verdictTable
}

// A rollout is one call of a salt or follow step. It moves progress on as far as it
// can. A job or probe that one call plans is sent by the next, once it is on record.
type rollout struct {
	progress
	master            *Master
	call              sinks.Call
	args              jobArgs
	earlier           map[string]earlierVerdict // if the run has been retried
	wasShortOfMasters bool                      // in the earlier try
	following         bool                      // the job is someone else's
	now               time.Time                 // the reactor's clock, moved on by the time this call has waited
	outlook           masters.Outlook           // by that clock
	deadline          time.Time                 // if set, replaces the step's
	planned           []string                  // names for Outcome.Jobs
}

func (m *Master) newRollout(call sinks.Call) (*rollout, error) {
	args, err := decodeJobArgs(call.Args)
	if err != nil {
		return nil, err
	}
	r := &rollout{master: m, call: call, args: args, now: call.Now, outlook: m.outlookAt(call.Now)}
	r.Verdicts = map[string]savedVerdict{}
	earlier, err := readEarlier(call.Earlier)
	if err != nil {
		return nil, err
	}
	r.earlier = earlier.Minions
	r.wasShortOfMasters = len(earlier.Away) > 0
	if isFirstCall(call) && len(r.earlier) > 0 {
		r.keepSuccesses()
	}
	if err := restore(call, &r.progress); err != nil {
		return nil, err
	}
	return r, nil
}

// hasStarted reports whether the first job is on record.
func (r *rollout) hasStarted() bool { return r.JID != "" }

// advance is every call of a step whose first job is on record.
func (r *rollout) advance(ctx context.Context) (sinks.Outcome, error) {
	for _, j := range r.Jobs {
		if err := r.skipHeldOfTarget(ctx, j); err != nil {
			return r.failWithoutVerdicts(err)
		}
		if err := r.reconcile(ctx, j); err != nil {
			return sinks.Outcome{}, err
		}
	}
	if err := r.readEvents(); err != nil {
		return sinks.Outcome{}, err
	}
	if err := r.checkDeadline(ctx); err != nil {
		return r.failWithoutVerdicts(err)
	}
	for _, j := range r.Jobs {
		if err := r.advanceJob(ctx, j); err != nil {
			return r.failWithoutVerdicts(err)
		}
	}
	r.planRetriesOfBusy()

	r.Jobs = slices.DeleteFunc(r.Jobs, (*job).isFinished)
	if len(r.Jobs) > 0 {
		return r.park()
	}
	if !r.isHealthy() {
		return r.finish()
	}
	return r.goOn()
}

// goOn plans the next batch, if there is one.
func (r *rollout) goOn() (sinks.Outcome, error) {
	minions := r.takeBatch()
	if len(minions) == 0 {
		return r.finish()
	}
	r.planJob(&job{Minions: minions})
	r.Overtime = false
	r.deadline = r.now.Add(r.call.Timeout) // each batch has a whole timeout of its own
	outcome, err := r.park()
	if err == nil {
		outcome.Park.NextWave = r.args.batch != nil
	}
	return outcome, err
}

func (r *rollout) advanceJob(ctx context.Context, j *job) error {
	if j.Sent {
		r.watch(ctx, j)
	} else if err := r.sendIfDue(ctx, j); err != nil {
		return err
	}
	if j.Sent && !r.args.wait {
		r.abandon(j, verdict.Running, "")
	}
	return nil
}

// takeBatch takes the minions of the next batch from the queue.
func (r *rollout) takeBatch() (minions []string) {
	for len(r.Queue) > 0 && len(minions) < r.BatchSize {
		if !r.skipIfHeld(r.Queue[0]) {
			minions = append(minions, r.Queue[0])
		}
		r.Queue = r.Queue[1:]
	}
	if len(r.LaterSizes) > 0 {
		r.BatchSize = r.LaterSizes[0]
		r.LaterSizes = r.LaterSizes[1:]
	}
	return minions
}

// planJob gives j its jid, to be put on record when the step parks.
func (r *rollout) planJob(j *job) {
	j.JID = wire.NewJID()
	r.addJob(j)
}

func (r *rollout) addJob(j *job) {
	if !r.hasStarted() {
		r.JID = j.JID
	}
	r.Jobs = append(r.Jobs, j)
	r.planned = append(r.planned, j.name())
}

// park asks to be woken when a whole job or probe has been answered, not by each minion.
func (r *rollout) park() (sinks.Outcome, error) {
	p := sinks.Park{
		Await:    []sinks.Await{{Tag: wire.GapTag}},
		Deadline: r.deadline,
	}
	for i, j := range r.Jobs {
		p.Await = append(p.Await, j.awaitReturns())
		if j.Syndics != nil {
			p.Await = append(p.Await, awaitAnnouncements(j.JID, 1)...)
		}
		if j.Probe != nil {
			p.Await = append(p.Await, awaitJobReturns(j.Probe.JID, len(j.unanswered())))
		}
		wake := r.wakeTime(j)
		if i == 0 || wake.Before(p.Wake) {
			p.Wake = wake
		}
	}
	return park(r.progress, p, r.planned...)
}

// wakeTime returns when j next needs a call, if no event brings one sooner.
func (r *rollout) wakeTime(j *job) time.Time {
	wake := j.Due
	if j.Syndics.isOpen() && (len(j.Minions) == 0 || j.Syndics.Until.Before(wake)) {
		wake = j.Syndics.Until
	}
	if j.Stale || wake.Before(r.now) {
		return r.call.Now
	}
	return wake
}

// publish moves the clock on by the time that it takes. Otherwise:
//
//  1. Many steps publish at once, and this one queues a minute for the master.
//  2. Its probe is timed from the start of the call, so is overdue when it is sent.
//  3. The minions are found silent, having had no time to answer.
func (r *rollout) publish(ctx context.Context, j wire.Job) (verdict.Listing, error) {
	if j.Metadata == nil {
		j.Metadata = wire.Metadata(r.cause())
	}
	defer r.passTimeSince(time.Now())
	return r.master.masters.Publish(ctx, j)
}

func (r *rollout) passTimeSince(began time.Time) { r.now = r.now.Add(time.Since(began)) }

func (r *rollout) cause() event.Cause {
	run := r.call.Run
	return event.Cause{Run: run.ID, Rule: run.Rule, Depth: run.Depth}
}
