package saltfeed

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

const (
	// announcementLife is how long after an announcement its job may be published.
	announcementLife = time.Minute
	// maxTargetSize bounds the memory of announcements, which are kept by their targets.
	maxTargetSize = 4 << 10
)

// A lineage works out which job fired an event, so that the reactor can tell when
// a rule is reacting to its own work.
//
// An orchestration's jobs do not name it, so they are matched by their targets:
//
//  1. The orchestration announces a step, with its target, as salt/run/<jid>/args.
//  2. It publishes the job, and the master fires salt/job/<jid>/new with that target.
//  3. The first such job that is not Natron's is taken as the orchestration's own.
type lineage struct {
	masterUser string
	announced  recent[announcement] // by target
	parents    recent[string]       // by jid
}

type announcement struct {
	parent string // the orchestration's jid
	at     time.Time
}

// An origin is what an event tells of the work that fired it.
type origin struct {
	jobs  []string   // for bus.Event.Jobs
	cause *bus.Cause // if the event carries one
}

// originOf must see each event once, and in order.
func (l *lineage) originOf(e wire.Event, minion string) origin {
	if job, ok := sendingJob(e); ok {
		return l.originInJob(job.JID, minion, job.Metadata)
	}
	if wire.IsJID(e.Tag) { // older masters announce each job this way too
		return l.originWithoutMetadata(e.Tag, minion)
	}
	tag := wire.ParseJobTag(e.Tag)
	switch {
	case !wire.IsJID(tag.JID):
		return origin{}
	case tag.IsOnMaster():
		if tag.Rest == "args" {
			l.noteAnnouncement(tag.JID, e)
		}
		return origin{jobs: append([]string{tag.JID}, l.callNames(e)...)}
	case tag.IsNewJob():
		l.matchAnnouncement(tag.JID, e)
		if !l.mayBeNatron(e.Text("user")) {
			return origin{jobs: l.withParent(tag.JID)}
		}
	}
	metadata := e.Field("metadata")
	if _, isReturn := tag.Returner(); isReturn || metadata != nil {
		return l.originInJob(tag.JID, minion, metadata)
	}
	return l.originWithoutMetadata(tag.JID, minion)
}

// originInJob is for an event that repeats its job's metadata, if there is any.
func (l *lineage) originInJob(jid, minion string, metadata json.RawMessage) origin {
	switch {
	case metadata == nil:
		return origin{jobs: l.withParent(jid)}
	case wire.IsMerged(metadata):
		return origin{jobs: []string{wire.ShareName(jid, minion)}, cause: wire.CauseIn(metadata)}
	}
	return origin{jobs: l.withParent(jid), cause: wire.CauseIn(metadata)}
}

// originWithoutMetadata is for a job's announcement, and its news of single states.
// Those do not tell whether the job is a merged one, so they get a name for either case.
func (l *lineage) originWithoutMetadata(jid, minion string) origin {
	return origin{jobs: append(l.withParent(jid), wire.ShareName(jid, minion))}
}

// A minionJob is what a minion adds to an event that it sends from within a job.
type minionJob struct {
	JID      string          `json:"__pub_jid"`
	Metadata json.RawMessage `json:"__pub_metadata"`
}

// sendingJob returns the job in which a minion sent e, if one did.
func sendingJob(e wire.Event) (job minionJob, ok bool) {
	if !verdict.SentByMinion(e.Text("cmd")) {
		return minionJob{}, false
	}
	data := e.Field("data")
	if !bytes.Contains(data, []byte(`"__pub_jid"`)) { // spares most events the decoding
		return minionJob{}, false
	}
	if json.Unmarshal(data, &job) != nil {
		return minionJob{}, false
	}
	return job, wire.IsJID(job.JID)
}

func (l *lineage) noteAnnouncement(orchestration string, e wire.Event) {
	target := e.Field("tgt")
	if target != nil && len(target) < maxTargetSize {
		l.announced.put(string(target), announcement{parent: orchestration, at: time.Now()})
	}
}

// matchAnnouncement gives a new job its parent, if an orchestration has just announced it.
func (l *lineage) matchAnnouncement(jid string, e wire.Event) {
	if e.Text("user") == wire.User {
		return
	}
	target := string(e.Field("tgt"))
	announced := l.announced.get(target)
	if time.Since(announced.at) >= announcementLife {
		return
	}
	l.parents.put(jid, announced.parent)
	l.announced.put(target, announcement{}) // it stands for one job only
}

func (l *lineage) withParent(jid string) []string {
	if parent := l.parents.get(jid); parent != "" {
		return []string{jid, parent}
	}
	return []string{jid}
}

// callNames gives the name that a step put on record before the master chose the jid.
func (l *lineage) callNames(e wire.Event) []string {
	if !l.mayBeNatron(e.Text("user")) {
		return nil
	}
	client, fun, _ := strings.Cut(e.Text("fun"), ".")
	switch client {
	case "runner":
		return []string{wire.RunnerNameOf(fun, e.Field("fun_args"))}
	case "wheel":
		return []string{wire.WheelName(fun)}
	}
	return nil
}

// mayBeNatron allows for Salt showing Natron's calls as its own user's, or in a
// wheel's second pair of events as nobody's.
func (l *lineage) mayBeNatron(user string) bool {
	return user == wire.User || user == l.masterUser || user == "UNKNOWN"
}
