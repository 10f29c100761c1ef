package salt

import (
	"context"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// A minionReturn is one minion's answer to a job.
type minionReturn struct {
	minion string
	data   map[string]any
	// stored says that it is in event seq. Otherwise it is from the job cache.
	stored bool
	seq    uint64
}

// readEvents takes in the events that the step was woken with.
func (r *rollout) readEvents() {
	for _, e := range r.call.Events {
		if isGap(e) {
			r.noteGap()
		} else {
			r.readReturnEvent(e)
		}
	}
}

func (r *rollout) readReturnEvent(e sinks.Event) {
	jid, minion := splitJobReturnTag(e.Tag)
	data, genuine := decodeReturn(e)
	if !genuine || data["id"] != minion {
		return
	}
	r.master.activity.noteReturn(minion, e.Time)
	for _, j := range r.Jobs {
		switch {
		case jid == j.JID:
			r.acceptReturn(j, minionReturn{minion: minion, data: data, stored: true, seq: e.Seq})
		case j.Probe != nil && jid == j.Probe.JID:
			j.Probe.noteAnswer(minion, data)
		}
	}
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
	cached, err := r.master.client.LookUp(ctx, j.JID, j.awaits)
	for minion, text := range cached.Returns {
		r.acceptReturn(j, minionReturn{minion: minion, data: wire.Fields(text)})
	}
	return err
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

// acceptReturn judges a return, and records the verdict.
func (r *rollout) acceptReturn(j *job, ret minionReturn) {
	if !r.wantsReturn(j, ret.minion) {
		return
	}
	if j.Sent { // until then, j.Minions is whom to send it to
		j.stopAwaiting(ret.minion)
	}
	v := verdict.FromReturn(ret.data)
	v.JID = j.JID
	why := v.Why() // from the whole return, before it is shortened
	if ret.stored && v.Return != nil {
		r.recordLinked(ret.minion, v, why, ret.seq)
	} else {
		v.Return = fit(v.Return, r.inlineShare(j))
		r.record(ret.minion, v, why)
	}
	if v.Status == verdict.Busy {
		j.busy = append(j.busy, ret.minion)
	}
}

// inlineShare returns how many bytes the copy of one more return from j may take.
func (r *rollout) inlineShare(j *job) int {
	others := len(r.Verdicts) + len(r.Queue) + len(j.Minions)
	return max(maxInline/(others+1), minInline)
}
