package salt

import (
	"context"
	"math"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// A census lists the minions that a target matches behind syndics. Only a job reaches
// those, so it is a test.ping, as for Salt's own batches.
type census struct {
	JID string `json:"jid"`
	// Syndics is nil until the job is sent.
	Syndics *syndicWatch `json:"syndics,omitempty"`
	// Minions are those that have been announced, or have answered, in no order.
	Minions []string `json:"minions,omitempty"`
}

func (r *rollout) needsCensus() bool {
	return r.master.config.HasSyndics() && r.args.target.Type != "list"
}

// planCensus puts a new census on record.
func (r *rollout) planCensus() (sinks.Outcome, error) {
	r.Census = &census{JID: wire.NewJID()}
	return checkpoint(r.call, r.progress, r.Census.JID, r.master.client.ResolveName(r.args.target))
}

// advanceCensus is every call of a step whose census is on record.
func (r *rollout) advanceCensus(ctx context.Context) (sinks.Outcome, error) {
	c := r.Census
	if c.Syndics == nil {
		return r.sendCensus(ctx)
	}
	for _, e := range r.call.Events {
		if isGap(e) {
			return r.planCensus()
		}
		if err := c.note(e); err != nil {
			return sinks.Outcome{}, err
		}
	}
	if r.now.Before(c.Syndics.Until) {
		return r.awaitCensus()
	}
	return r.startBatches(ctx)
}

func (r *rollout) sendCensus(ctx context.Context) (sinks.Outcome, error) {
	if until, isPostponed := r.postponedUntil(); isPostponed {
		return park(r.progress, sinks.Park{Wake: until, Deadline: until.Add(r.call.Timeout)})
	}
	_, err := r.publish(ctx, wire.Job{Call: wire.Call{Fun: "test.ping"}, Target: r.withoutHeld(r.args.target), JID: r.Census.JID})
	if err != nil {
		return r.failWithoutVerdicts(err)
	}
	r.Census.Syndics = r.newSyndicWatch(r.args.target.Type)
	return r.awaitCensus()
}

// awaitCensus parks until the syndics' time is up, however many events come.
func (r *rollout) awaitCensus() (sinks.Outcome, error) {
	const never = math.MaxInt32
	c := r.Census
	return park(r.progress, sinks.Park{
		Await:    append(awaitAnnouncements(c.JID, never), awaitJobReturns(c.JID, never), sinks.Await{Tag: wire.GapTag}),
		Wake:     c.Syndics.Until,
		Deadline: c.Syndics.Until.Add(r.call.Timeout),
	}, r.master.client.ResolveName(r.args.target))
}

func (c *census) note(e sinks.Event) error {
	if a, ok := announcementIn(e, c.JID); ok {
		c.Syndics.note(a)
		c.Minions = append(c.Minions, a.Minions...)
		return nil
	}
	jid, report, err := genuineReturnIn(e)
	if jid == c.JID {
		c.Minions = append(c.Minions, report.Minion)
	}
	return err
}

// withCensus turns the ids that the master has matched into all the target's minions.
// A syndic that is missing gets its verdict.
func (r *rollout) withCensus(matched []string) []string {
	c := r.Census
	for _, id := range idset.Without(matched, c.Minions) {
		if c.Syndics.isSyndic(id) && c.Syndics.isMissing(id) {
			r.record(id, verdict.Verdict{Status: verdict.Silent}, whySyndicIsMissing)
		}
	}
	return idset.Union(idset.Without(matched, c.Syndics.IDs), c.Minions)
}
