package salt

import (
	"context"
	"encoding/json"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// readEvents takes in the events that the step was woken with.
func (r *rollout) readEvents() error {
	for _, e := range r.call.Events {
		if isGap(e) {
			r.noteGap()
		} else if err := r.readReturnEvent(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) readReturnEvent(e sinks.Event) error {
	jid, minion := splitJobReturnTag(e.Tag)
	report, err := reportOf(e)
	if err != nil {
		return err
	}
	isGenuine := hasTrustedSource(e) && !report.SentByMinion && report.Minion == minion
	if !isGenuine {
		return nil
	}
	r.master.activity.noteReturn(minion, e.Time)
	for _, j := range r.Jobs {
		switch {
		case jid == j.JID && r.wantsReturn(j, minion):
			r.acceptStored(j, report, e.Seq)
		case j.Probe != nil && jid == j.Probe.JID:
			j.Probe.noteAnswer(minion, report.Judgement)
		}
	}
	return nil
}

// noteGap has the job cache read for returns that were missed. It also puts probes off:
//
//  1. The master restarts, which makes a gap.
//  2. A probe goes out before the minions have found the master again.
//  3. None of them answers, and all would be found silent.
func (r *rollout) noteGap() {
	for _, j := range r.Jobs {
		j.Stale = j.Sent
		if j.Sent && !r.Overtime {
			j.scheduleProbe(r.now.Add(r.args.silentAfter))
		}
	}
}

// readJobCache accepts the awaited returns that the job cache has.
func (r *rollout) readJobCache(ctx context.Context, j *job) error {
	j.Stale = false
	if len(j.Minions) == 0 {
		return nil
	}
	return r.master.client.EachReturn(ctx, j.JID, j.awaits, func(minion string, entry json.RawMessage) {
		r.acceptCached(j, minion, entry)
	})
}

// wantsReturn reports whether a minion's return from j is news.
func (r *rollout) wantsReturn(j *job, minion string) bool {
	if j.awaits(minion) {
		return true
	}
	if earlier, judged := r.Verdicts[minion]; judged {
		return earlier.Status == verdict.Silent // it has answered after all
	}
	// A minion that the master did not expect has run the job all the same. But a
	// follow step names whom it waits for.
	return !r.following
}

// acceptStored records the verdict of the return in event seq, and links to what is large in it.
func (r *rollout) acceptStored(j *job, report verdict.Report, seq uint64) {
	j.noteReturn(report.Minion, report.Status)
	report.JID = j.JID
	if report.IDs != nil && report.IDs.Size() > r.listShare(j) {
		report.IDs = nil
	}
	r.recordLinked(report, seq)
}

// acceptCached records the verdict of an entry of the job cache, with a shortened copy of its return.
func (r *rollout) acceptCached(j *job, minion string, entry json.RawMessage) {
	judgement, ids := verdict.Judge(entry)
	j.noteReturn(minion, judgement.Status)
	v := judgement.Verdict(ids)
	v.JID = j.JID
	returned := value.Member(entry, "return")
	share := r.inlineShare(j)
	v.Return = fit(returned, share)
	v.Trimmed = v.Trimmed || len(returned) > share
	r.record(minion, v, judgement.Why())
}

func (j *job) noteReturn(minion string, status verdict.Status) {
	if j.Sent { // until then, j.Minions is whom to send it to
		j.stopAwaiting(minion)
	}
	if status == verdict.Busy {
		j.busy = append(j.busy, minion)
	}
}

// listShare returns how many bytes the state ids of one more stored return from j may take.
func (r *rollout) listShare(j *job) int {
	others := len(r.Verdicts) + len(r.Queue) + len(j.Minions)
	return maxInline / (others + 1)
}

// inlineShare returns how many bytes the copy of one more return from j may take.
func (r *rollout) inlineShare(j *job) int {
	return max(r.listShare(j), minInline)
}
