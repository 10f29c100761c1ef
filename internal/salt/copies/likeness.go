// Package copies tells which events that several masters have heard are copies of one.
//
// A minion gives its events no id, and each master stamps its own copy. So copies are
// known by their likeness, and counted for each master: the second event of a likeness
// from one master is the second from another, and never the first again.
package copies

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// A Sighting says that a master has heard an event of which others may have copies.
type Sighting struct {
	// Frame is the event's id as that master has it.
	Frame    string `json:"frame"`
	Likeness string `json:"like"`
	// Receiver is the master to which the minion sent it. That is another than Master
	// if a master cluster has passed it on.
	Receiver string    `json:"to"`
	Master   string    `json:"master"`
	Heard    time.Time `json:"at"`
	Minion   string    `json:"minion,omitempty"`
	// Started is set if the minion's link to the receiver has just come up. It is by the minion's clock.
	Started time.Time `json:"started,omitzero"`
	// MasterStart goes with Started. It is when Master last started.
	MasterStart time.Time `json:"-"`

	// FollowsOutage is set for a link that has come up because its master is back.
	FollowsOutage bool `json:"back,omitempty"`
	// Of is set for a copy.
	Of *Identity `json:"of,omitempty"`
}

// An Identity is what an event is stored as.
type Identity struct {
	ID string `json:"id"`
	// Master is the first that heard it.
	Master string    `json:"master"`
	Heard  time.Time `json:"at"`
}

func (s Sighting) isStart() bool { return !s.Started.IsZero() }

func (s Sighting) link() link { return link{minion: s.Minion, receiver: s.Receiver} }

func (s Sighting) identity() Identity {
	if s.Of != nil {
		return *s.Of
	}
	return Identity{ID: s.Frame, Master: s.Master, Heard: s.Heard}
}

// perMaster are the keys whose values differ between copies.
var perMaster = []string{"_stamp", "ts", "nonce", "tok", wire.PeerKey, "traceparent", "tracestate", "baggage"}

// Sight describes an event with the id frame, but for who heard it and when. It reports
// false for an event that belongs to one master, such as salt/auth or a job's return.
func Sight(e wire.Event, frame string) (s Sighting, mayHaveCopies bool) {
	s = Sighting{Frame: frame, Minion: e.Text("id"), Started: startTimeOf(e)}
	if len(s.Minion) > wire.MaxMinionID { // no key has it, and it would be remembered
		s.Minion = event.DeriveID(s.Minion)
	}
	switch {
	case s.isStart():
		s.Likeness = event.DeriveID(e.Tag, s.Minion)
	case verdict.SentByMinion(e.Text("cmd")):
		s.Likeness = event.DeriveID(e.Tag, s.Minion, string(e.Field("data")))
		if isSentBySaltCall(e) {
			s.Frame = s.Likeness
		}
	case strings.HasPrefix(e.Tag, "salt/beacon/"):
		s.Likeness = event.DeriveID(e.Tag, e.Digest(perMaster...))
	case isOfSchedule(e):
		tag := strings.Replace(e.Tag, e.Text("jid"), "", 1) // each master makes its own
		s.Likeness = event.DeriveID(tag, e.Digest(append(perMaster, "jid")...))
	case announcesJob(e):
		s.Likeness = event.DeriveID(e.Tag) // each master lists the minions that it knows
	default:
		return Sighting{}, false
	}
	return s, true
}

// startTimeOf returns the zero time unless e is a minion's start.
func startTimeOf(e wire.Event) time.Time {
	minion := e.Text("id")
	if e.Tag != "minion_start" && e.Tag != "salt/minion/"+minion+"/start" {
		return time.Time{}
	}
	started, _ := time.Parse(time.ANSIC, strings.TrimPrefix(e.Text("data"), "Minion "+minion+" started at "))
	return started
}

// isSentBySaltCall reports whether e is from `salt-call event.send`. That sends one event,
// under a jid of its own, and may give all its copies to the same master.
func isSentBySaltCall(e wire.Event) bool {
	var sender struct {
		Fun    string `json:"__pub_fun"`
		Target string `json:"__pub_tgt"`
		JID    string `json:"__pub_jid"`
	}
	err := json.Unmarshal(e.Field("data"), &sender)
	return err == nil && sender.Target == "salt-call" && sender.Fun == "event.send" && sender.JID != ""
}

// isOfSchedule reports whether e is a scheduled job's return, or what a master makes of
// a failed state in a return. The latter has the state's time, so is like no other.
func isOfSchedule(e wire.Event) bool {
	isFailedState := e.Field("__run_num__") != nil
	return e.Text("jid") != "" && (e.Field("schedule") != nil || isFailedState)
}

func announcesJob(e wire.Event) bool {
	return e.Field("minions") != nil && (wire.IsJID(e.Tag) || wire.ParseJobTag(e.Tag).IsNewJob())
}
