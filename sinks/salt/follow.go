package salt

import (
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// doFollow is the follow step.
func (m *Master) doFollow(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	r, err := m.newRollout(call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	r.following = true
	switch {
	case isFirstCall(call):
		return r.startFollowing(ctx)
	case r.OnMaster:
		return r.collectFromMaster(ctx)
	default:
		return r.advance(ctx)
	}
}

// startFollowing tells a job on minions from a call on the master.
func (r *rollout) startFollowing(ctx context.Context) (sinks.Outcome, error) {
	r.JID = r.args.followedJID
	tag := wire.ParseJobTag(r.call.Trigger.Tag)
	switch {
	case tag.JID == r.JID && tag.IsOnMaster():
		return r.followOnMaster()
	case r.isTriggeredByStart():
		return r.followMinions(r.args.followedMinions, r.watchSyndicsOfTrigger())
	case len(r.args.followedMinions) > 0:
		return r.followMinions(r.args.followedMinions, nil)
	default:
		return r.followByJID(ctx)
	}
}

func (r *rollout) isTriggeredByStart() bool {
	tag := wire.ParseJobTag(r.call.Trigger.Tag)
	return tag.JID == r.JID && tag.IsNewJob()
}

// watchSyndicsOfTrigger returns nil unless the step follows the whole of a job that syndics may add to.
func (r *rollout) watchSyndicsOfTrigger() *syndicWatch {
	if !r.master.config.HasSyndics() {
		return nil
	}
	started := wire.Fields(r.call.Trigger.Data)
	matched := idset.Union(listTarget(started["minions"]).Named())
	if !slices.Equal(matched, r.args.followedMinions) {
		return nil
	}
	tgtType, _ := started["tgt_type"].(string)
	return r.newSyndicWatch(tgtType)
}

// followByJID asks the job cache what the jid stands for. A job is there from its
// start, and a runner only from its end.
func (r *rollout) followByJID(ctx context.Context) (sinks.Outcome, error) {
	cached, err := r.master.masters.FindJob(ctx, r.JID)
	if err != nil {
		return r.failWithoutVerdicts(err)
	}
	r.noteAway(cached.Away)
	minions := idset.Union(cached.Minions, r.minionsOfTrigger())
	if len(minions) == 0 && !cached.Published {
		return r.followOnMaster()
	}
	if len(minions) == 0 {
		returned, err := r.master.masters.LookUpRunner(ctx, r.JID)
		if err != nil {
			return r.failWithoutVerdicts(err)
		}
		if returned != nil {
			return r.followOnMaster()
		}
	}
	var syndics *syndicWatch
	if r.master.config.HasSyndics() {
		syndics = r.newSyndicWatch("")
	}
	return r.followMinions(minions, syndics)
}

// minionsOfTrigger returns the minion whose return from the job is the run's event, if
// it is one. The master has never published the job of a schedule or of salt-call.
func (r *rollout) minionsOfTrigger() []string {
	tag := wire.ParseJobTag(r.call.Trigger.Tag)
	minion, isReturn := tag.Returner()
	if !isReturn || tag.JID != r.JID {
		return nil
	}
	return []string{minion}
}

// followMinions awaits the returns from the run's own event on. Unless that
// event is the start of the job, the job cache is read too:
//
//  1. The job starts, and a quick minion returns.
//  2. A later event, such as another minion's return, starts this run.
//  3. Looking back to that event does not find the first return.
func (r *rollout) followMinions(minions []string, syndics *syndicWatch) (sinks.Outcome, error) {
	if len(minions) == 0 && syndics == nil {
		return r.failWithoutVerdicts(errors.New(r.whyNothingToFollow()))
	}
	j := &job{
		JID:     r.JID,
		Minions: minions,
		Sent:    true,
		SentAt:  r.call.Trigger.Time,
		Due:     r.now.Add(r.args.silentAfter),
		Syndics: syndics,
	}
	if !r.isTriggeredByStart() {
		j.markStale()
	}
	r.Jobs = []*job{j}
	if err := r.readReturnEvent(r.call.Trigger); err != nil {
		return sinks.Outcome{}, err
	}
	return fromTrigger(r.park())
}

func (r *rollout) whyNothingToFollow() string { return "job " + r.JID + " has no minions to follow" }

// fromTrigger has a step that parks look back as far as the run's own event.
func fromTrigger(outcome sinks.Outcome, err error) (sinks.Outcome, error) {
	if err == nil {
		outcome.Park.FromTrigger = true
	}
	return outcome, err
}
