package fleet

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/salt/wire"
)

const (
	// At most one ping, to pingBatch minions, goes out every pingEvery.
	pingBatch = 200
	pingEvery = time.Second
	// pingTries is how many pings a minion must miss. The second proves that no answer
	// to the first is still on its way to the bus, since its announcement would be behind that.
	pingTries = 2
	// pingTimeout bounds a publish, and announcedWithin the wait for its announcement.
	pingTimeout     = 10 * time.Second
	announcedWithin = time.Minute

	// Minions get from minGrace to maxGrace, by lost_after, to find a master that was away.
	minGrace = 30 * time.Second
	maxGrace = 3 * time.Minute

	// If none of minCutOff or more minions is heard, the master is taken to be cut off.
	minCutOff = 20
	// witnesses is how many minions that were heard of late are pinged too, to tell.
	witnesses = 5
)

// A watcher pings silent minions, and says which are lost. It stores nothing: after a
// takeover it only asks again. It is for one goroutine.
type watcher struct {
	master    Master
	lostAfter time.Duration
	log       *slog.Logger

	probes []*probe
	// askedAt says when each minion was last put in a probe.
	askedAt map[string]time.Time
	tickAt  time.Time
	// absentAt is when the master was last found away or cut off.
	absentAt time.Time
	// cutOffAt is set while nobody answers.
	cutOffAt time.Time
	// trouble is why pings do not go out. It lasts until one is announced.
	trouble string
}

// A probe is the pings of one batch of minions.
type probe struct {
	minions []string // those that have not answered
	began   time.Time
	tries   int

	// These are of the latest ping.
	announcement string // its tag
	sentAt       time.Time
	announcedAt  time.Time // zero until the announcement is on the bus
	wait         time.Duration
}

func newWatcher(master Master, lostAfter time.Duration, log *slog.Logger) *watcher {
	return &watcher{master: master, lostAfter: lostAfter, log: log, askedAt: map[string]time.Time{}}
}

func (w *watcher) isCutOff() bool { return !w.cutOffAt.IsZero() }

// see is told of each event before the roster is.
func (w *watcher) see(e event.Event, now func() time.Time) {
	if e.Source == event.SourceNatron && e.Tag == wire.GapTag { // answers may have been missed
		w.abandon()
	}
	for _, p := range w.probes {
		if e.Tag == p.announcement && e.Source == event.SourceSalt {
			p.announcedAt = now()
			w.endTrouble(p.announcedAt)
		}
	}
}

// abandon has the minions of all probes asked anew.
func (w *watcher) abandon() {
	for _, p := range w.probes {
		for _, id := range p.minions {
			delete(w.askedAt, id)
		}
	}
	w.probes = nil
}

// advance sends the ping that is due, and returns the notices of those that are lost.
// The roster must have reached the end of the bus.
func (w *watcher) advance(ctx context.Context, r *roster.Roster, now time.Time) []roster.Notice {
	if now.Sub(w.tickAt).Abs() < pingEvery {
		return nil
	}
	w.tickAt = now
	if w.isCutOff() && r.HasHeardAnySince(w.cutOffAt) {
		w.log.Info("minions are heard again")
		w.cutOffAt = time.Time{}
		w.absentAt = now
	}
	if !w.isMasterSteady(now) {
		w.abandon()
		return nil
	}
	lost := w.judge(r, now)
	if p := w.nextProbe(r, now); p != nil {
		w.ping(ctx, p, r, now)
	}
	return lost
}

// isMasterSteady reports whether the master is heard, and minions have had the time to find it.
func (w *watcher) isMasterSteady(now time.Time) bool {
	grace := min(max(w.lostAfter, minGrace), maxGrace)
	return w.master.IsHeard() && now.Sub(duration.Later(w.master.StartTime(), w.absentAt)) >= grace
}

func (p *probe) hasWaited(now time.Time) bool {
	return !p.announcedAt.IsZero() && now.Sub(p.announcedAt) >= p.wait
}

// judge ends the probes that have had their answer.
func (w *watcher) judge(r *roster.Roster, now time.Time) []roster.Notice {
	var lost []roster.Notice
	var open []*probe
	away := w.master.Away()
	isOutOfReach := func(id string) bool { // it may be connected to no other
		master := r.MasterOf(id)
		return slices.Contains(away, master) || master == "" && len(away) > 0
	}
	for _, p := range w.probes {
		p.minions = slices.DeleteFunc(p.minions, isOutOfReach)
		notices := p.narrow(r)
		switch {
		case len(notices) == 0:
		case p.announcedAt.IsZero() && now.Sub(p.sentAt) > announcedWithin:
			w.noteTrouble("the master has not announced a ping")
		case p.tries < pingTries || !p.hasWaited(now):
			open = append(open, p)
		case !r.HasHeardAnySince(p.began) && len(r.Expected()) >= minCutOff:
			w.noteCutOff(now)
		default:
			lost = append(lost, notices...)
		}
	}
	w.probes = open
	return lost
}

// narrow leaves in the probe only those that would be lost if it ended now, and returns their notices.
func (p *probe) narrow(r *roster.Roster) []roster.Notice {
	var notices []roster.Notice
	p.minions = slices.DeleteFunc(p.minions, func(id string) bool {
		notice, isLost := r.LossOf(id, p.began)
		if isLost {
			notices = append(notices, notice)
		}
		return !isLost
	})
	return notices
}

func (w *watcher) noteCutOff(now time.Time) {
	if !w.isCutOff() {
		w.log.Warn("no minion at all answers, so the master is taken to be cut off, and none is found lost")
		w.cutOffAt = now
	}
}

// nextProbe returns one that is due for another ping, or else a new one, or nil.
// A minion that is lost is asked every lostAfter, as it may come back without a word.
func (w *watcher) nextProbe(r *roster.Roster, now time.Time) *probe {
	for _, p := range w.probes {
		if p.hasWaited(now) {
			return p
		}
	}
	maps.DeleteFunc(w.askedAt, func(_ string, at time.Time) bool { return now.Sub(at).Abs() >= w.lostAfter })
	for _, p := range w.probes {
		for _, id := range p.minions {
			w.askedAt[id] = now
		}
	}
	due := slices.DeleteFunc(r.Silent(w.lostAfter, now), func(id string) bool { return !w.askedAt[id].IsZero() })
	if len(due) == 0 {
		return nil
	}
	p := &probe{minions: due[:min(len(due), pingBatch)], began: now}
	for _, id := range p.minions {
		w.askedAt[id] = now
	}
	w.probes = append(w.probes, p)
	return p
}

func (w *watcher) ping(ctx context.Context, p *probe, r *roster.Roster, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()

	p.tries++
	targets := slices.Clone(p.minions)
	if p.tries == pingTries && !r.HasHeardAnySince(p.began) {
		targets = append(targets, witnessesFor(p, r)...)
	}
	jid := wire.NewJID()
	reached, wait, err := w.master.Ping(ctx, jid, targets)
	if err != nil {
		w.noteTrouble(err.Error())
		w.absentAt = now
		return
	}
	p.minions = slices.DeleteFunc(p.minions, func(id string) bool { return !slices.Contains(reached, id) })
	p.announcement = "salt/job/" + jid + "/new"
	p.sentAt = now
	p.announcedAt = time.Time{}
	p.wait = wait
}

func (w *watcher) noteTrouble(cause string) {
	if cause != w.trouble {
		w.log.Warn("cannot ping silent minions, so none is found lost", "error", cause)
	}
	w.trouble = cause
}

// endTrouble takes the master to have been away until now.
func (w *watcher) endTrouble(now time.Time) {
	if w.trouble != "" {
		w.trouble = ""
		w.absentAt = now
	}
}

func witnessesFor(p *probe, r *roster.Roster) []string {
	expected := r.Expected()
	if len(expected) < minCutOff {
		return nil
	}
	others := slices.DeleteFunc(expected, func(id string) bool { return slices.Contains(p.minions, id) })
	return others[:min(len(others), witnesses)]
}
