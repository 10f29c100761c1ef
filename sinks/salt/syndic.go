package salt

import (
	"slices"
	"time"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// A master does not know the minions behind its syndics. Each syndic announces those
// that a job has matched there. A syndic's own key is among the master's, so a target
// can match its id too, although only a minion that shares the id would return.

// A syndicWatch is what has been heard from the syndics about one job.
type syndicWatch struct {
	// Until is how long announcements are waited for. It is zero once that is over.
	Until time.Time `json:"until,omitzero"`
	// IDs are those of syndics, less any that is also announced as a minion's. Sorted.
	IDs []string `json:"ids,omitempty"`
	// Heard are the syndics that have made an announcement. Sorted.
	Heard []string `json:"heard,omitempty"`
	// ByGlob says that the target is a glob.
	ByGlob bool `json:"by_glob,omitempty"`
}

func (r *rollout) newSyndicWatch(tgtType string) *syndicWatch {
	return &syndicWatch{
		Until:  r.now.Add(r.master.syndicWait),
		IDs:    r.master.config.Syndics(),
		ByGlob: tgtType == "glob",
	}
}

// isOpen reports whether announcements are still waited for. A nil watch is not open.
func (w *syndicWatch) isOpen() bool { return w != nil && !w.Until.IsZero() }

// isSyndic reports whether, for all that is known, id is that of a syndic and of no minion.
func (w *syndicWatch) isSyndic(id string) bool { return w != nil && idset.Has(w.IDs, id) }

// isMissing reports whether a syndic whose id the target matches should have made an
// announcement. Other targets than globs match each id that the master has no grains for.
func (w *syndicWatch) isMissing(syndic string) bool { return w.ByGlob && !idset.Has(w.Heard, syndic) }

const whySyndicIsMissing = "is a syndic, and has announced no minions for the job"

func (w *syndicWatch) note(a wire.Announcement) {
	w.Heard = idset.Union(w.Heard, []string{a.Syndic})
	w.IDs = idset.Without(idset.Union(w.IDs, []string{a.Syndic}), a.Minions)
}

// awaitAnnouncements is met once count have been made for a job.
func awaitAnnouncements(jid string, count int) []sinks.Await {
	var awaits []sinks.Await
	for _, tag := range wire.AnnouncementTags(jid) {
		awaits = append(awaits, sinks.Await{Tag: tag, Count: count})
	}
	return awaits
}

func announcementIn(e sinks.Event, jid string) (a wire.Announcement, ok bool) {
	a, ok = wire.AnnouncementIn(jid, e.Tag, e.Data)
	return a, ok && hasTrustedSource(e)
}

// expectBehindSyndics returns whom j awaits at first. A minion that is named may
// be behind any syndic, so the master's not matching it says nothing.
func (r *rollout) expectBehindSyndics(j *job, matched []string) []string {
	switch {
	case !j.hasWholeTarget():
		return j.Minions
	case r.args.target.Type == "list":
		return idset.Union(r.args.target.Named())
	case !r.args.wait:
		return idset.Without(matched, r.master.config.Syndics())
	}
	j.Syndics = r.newSyndicWatch(r.args.target.Type)
	return matched
}

// acceptAnnouncement has j await the minions that a syndic has sent it to.
func (r *rollout) acceptAnnouncement(j *job, a wire.Announcement) {
	j.Syndics.note(a)
	isNoNews := func(minion string) bool {
		_, isJudged := r.Verdicts[minion]
		return isJudged || j.awaits(minion)
	}
	added := slices.DeleteFunc(slices.Clone(a.Minions), isNoNews)
	if len(added) > 0 {
		j.Minions = idset.Union(j.Minions, added)
		j.scheduleProbe(r.now.Add(r.args.silentAfter)) // one that is out has not asked them
	}
}

// readCachedAnnouncements is for those that the bus did not bring.
func (r *rollout) readCachedAnnouncements(j *job) {
	if j.Syndics == nil {
		return
	}
	for _, a := range r.master.config.CachedAnnouncements(j.JID) {
		r.acceptAnnouncement(j, a)
	}
}

// watchSyndics ends the wait for announcements when it is time. Once j awaits nothing
// but the ids of syndics, it asks at once whether a minion answers to any of them.
func (r *rollout) watchSyndics(j *job) {
	if j.Syndics == nil {
		return
	}
	if !r.now.Before(j.Syndics.Until) {
		j.Syndics.Until = time.Time{}
	}
	hasBeenProbed := j.Probe != nil || j.Probes > 0 || len(j.Idle) > 0
	if j.countExpected() == 0 && len(j.Syndics.Heard) > 0 && !hasBeenProbed {
		j.Due = r.now
	}
}

// countExpected returns how many of the awaited ids are not just those of syndics.
func (j *job) countExpected() int {
	count := 0
	for _, id := range j.Minions {
		if !j.Syndics.isSyndic(id) {
			count++
		}
	}
	return count
}
