package saltfeed

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
)

// A lineage works out which job fired an event, so that the reactor can tell when
// a rule is reacting to its own work.
type lineage struct {
	masterUser string
	// An orchestration's jobs do not name it. But it announces each step, with its
	// target, just before publishing; the next job for that target is taken as its own.
	announced recent[announcement] // by target
	parents   recent[string]       // by jid
}

type announcement struct {
	parent string
	at     time.Time
}

// of returns the names for bus.Event.Jobs, and the cause if the event carries one.
func (l *lineage) of(e wire.Event) (jobs []string, cause *bus.Cause) {
	if e.Text("cmd") == "_minion_event" {
		var sent struct {
			JID      string          `json:"__pub_jid"`
			Metadata json.RawMessage `json:"__pub_metadata"`
		}
		if data := e.Field("data"); bytes.Contains(data, []byte(`"__pub_jid"`)) && json.Unmarshal(data, &sent) == nil && isJID(sent.JID) {
			return l.withParent(sent.JID), wire.CauseIn(sent.Metadata)
		}
	}
	if isJID(e.Tag) { // older masters announce each job this way too
		return l.withParent(e.Tag), nil
	}
	parts := strings.SplitN(e.Tag, "/", 4)
	if len(parts) < 4 || parts[0] != "salt" || !isJID(parts[2]) {
		return nil, nil
	}
	kind, jid, rest := parts[1], parts[2], parts[3]
	switch kind {
	case "job":
		if target := string(e.Field("tgt")); rest == "new" && e.Text("user") != wire.User {
			if a := l.announced.get(target); time.Since(a.at) < time.Minute {
				l.parents.put(jid, a.parent)
				l.announced.put(target, announcement{})
			}
		}
		if metadata := e.Field("metadata"); metadata != nil {
			cause = wire.CauseIn(metadata)
		}
		return l.withParent(jid), cause
	case "run", "wheel":
		if target := e.Field("tgt"); rest == "args" && target != nil && len(target) < 4<<10 {
			l.announced.put(string(target), announcement{jid, time.Now()})
		}
		return append([]string{jid}, l.callNames(e)...), nil
	}
	return nil, nil
}

func (l *lineage) withParent(jid string) []string {
	if parent := l.parents.get(jid); parent != "" {
		return []string{jid, parent}
	}
	return []string{jid}
}

// callNames gives the name that a step put on record before the master chose the
// jid. Salt shows Natron's calls as its own user's, or in a wheel's second pair of
// events as nobody's.
func (l *lineage) callNames(e wire.Event) []string {
	if user := e.Text("user"); user != l.masterUser && user != wire.User && user != "UNKNOWN" {
		return nil
	}
	switch client, fun, _ := strings.Cut(e.Text("fun"), "."); client {
	case "runner":
		return []string{wire.RunnerNameOf(fun, e.Field("fun_args"))}
	case "wheel":
		return []string{wire.WheelName(fun)}
	}
	return nil
}

// isJID allows for the process id that `unique_jid` appends.
func isJID(s string) bool {
	return len(s) >= 20 && len(s) <= 32 && strings.Trim(s, "0123456789_") == ""
}

// A recent is a map that keeps at least its last 4,096 keys, and at most twice that.
type recent[V any] struct{ young, old map[string]V }

func (r *recent[V]) get(key string) V {
	if v, ok := r.young[key]; ok {
		return v
	}
	return r.old[key]
}

func (r *recent[V]) put(key string, v V) {
	if r.young == nil || len(r.young) >= 4096 {
		r.young, r.old = map[string]V{}, r.young
	}
	r.young[strings.Clone(key)] = v
}
