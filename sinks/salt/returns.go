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
			continue
		}
		r.readAnnouncement(e)
		if err := r.readReturnEvent(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) readAnnouncement(e sinks.Event) {
	for _, j := range r.Jobs {
		if j.Syndics == nil {
			continue
		}
		if a, ok := announcementIn(e, j.JID); ok {
			r.acceptAnnouncement(j, a)
		}
	}
}

func (r *rollout) readReturnEvent(e sinks.Event) error {
	jid, report, err := genuineReturnIn(e)
	if jid == "" {
		return err
	}
	r.master.activity.noteReturn(report.Minion, e.Time)
	for _, j := range r.Jobs {
		switch {
		case jid == j.JID && r.wantsReturn(j, report.Minion) && isOutcome(report.Judgement):
			r.acceptStored(j, report, e.Seq)
		case j.Probe != nil && jid == j.Probe.JID:
			j.Probe.noteAnswer(report.Minion, report.Judgement, e.Time)
		}
	}
	return nil
}

// isOutcome reports whether a return is more than a notice that the job is queued.
func isOutcome(returned verdict.Judgement) bool { return returned.Status != verdict.Running }

// noteGap has the job cache read for returns that were missed. It also drops any probe
// that is out, since its answers may be among them.
func (r *rollout) noteGap() {
	pause := r.args.silentAfter
	if r.Overtime {
		pause = 0
	}
	for _, j := range r.Jobs {
		if j.Sent {
			j.markStale()
			j.scheduleProbe(r.now.Add(pause))
		}
	}
}

// readJobCache accepts the awaited returns that the job cache has.
func (r *rollout) readJobCache(ctx context.Context, j *job) error {
	j.Stale = false
	if len(j.Minions) == 0 {
		return nil
	}
	return r.master.masters.EachReturn(ctx, j.JID, j.Minions, func(minion string, entry json.RawMessage) {
		r.acceptCached(j, minion, entry)
	})
}

// wantsReturn reports whether a minion's return from j is news.
func (r *rollout) wantsReturn(j *job, minion string) bool {
	if j.awaits(minion) {
		return true
	}
	if earlier, judged := r.Verdicts[minion]; judged {
		return earlier.Status == verdict.Silent || earlier.Status == verdict.Unknown // it has answered after all
	}
	// A minion that the master did not expect has run the job all the same. But a
	// follow step names whom it waits for.
	return !r.following || j.Syndics != nil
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

// acceptCached records the verdict of an entry of the job cache, with a shortened copy of its
// return. One that lacks its code counts only when it is read again:
//
//  1. The minion sends its return to the master, and to an ext_job_cache.
//  2. A probe ends, and the cache is read before the event has reached the step.
//  3. The verdict would be unknown, although the code is about to come.
func (r *rollout) acceptCached(j *job, minion string, entry json.RawMessage) {
	judgement, ids := verdict.Judge(entry)
	if !isOutcome(judgement) {
		return
	}
	isUncoded := mayHideFailure(entry, judgement)
	if isUncoded && !j.Uncoded[minion] {
		j.Uncoded = with(j.Uncoded, minion, true)
		return
	}
	j.noteReturn(minion, judgement.Status)
	v := judgement.Verdict(ids)
	v.JID = j.JID
	why := judgement.Why()
	if isUncoded {
		v.Status = verdict.Unknown
		why = "has returned, but the job cache keeps no return code"
	}
	r.recordCopy(minion, v, why, value.Member(entry, "return"), r.inlineShare(j))
}

// mayHideFailure reports whether an entry of the job cache is ok only since it holds
// nothing to go by. Some caches keep a return alone, which tells only of a state run.
func mayHideFailure(entry json.RawMessage, judgement verdict.Judgement) bool {
	isStateRun := judgement.Head != ""
	hasCode := value.Member(entry, "retcode") != nil || value.Member(entry, "success") != nil
	return judgement.Status == verdict.OK && !isStateRun && !hasCode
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
