// Package saltevent makes events as a master fires them, for tests of a fleet that
// need more minions or more history than real ones give.
package saltevent

import (
	"encoding/json"
	"fmt"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
)

// New returns an event from Salt.
func New(tag string, data map[string]any) event.Event {
	text, err := json.Marshal(data)
	if err != nil {
		panic(err)
	}
	e, err := event.New(event.SourceSalt, tag, text)
	if err != nil {
		panic(err)
	}
	return e
}

// Sent returns what a minion's event.send gives.
func Sent(minion, tag string, data map[string]any) event.Event {
	return New(tag, map[string]any{"id": minion, "cmd": "_minion_event", "tag": tag, "data": data})
}

// Key returns the master's word that it has done act, such as accept or delete, with a key.
func Key(minion, act string) event.Event {
	return New("salt/key", map[string]any{"id": minion, "act": act, "result": true})
}

// Announcement returns the master's word that it has sent a job.
func Announcement(jid, fun string, minions ...string) event.Event {
	e := New("salt/job/"+jid+"/new", map[string]any{"jid": jid, "fun": fun, "minions": minions})
	e.Jobs = []string{jid}
	return e
}

// A Job is what a minion has run.
type Job struct {
	JID     string // a new one if it is empty
	Fun     string
	Args    []any
	Return  any
	Retcode int
	// Metadata is that of the job's publisher.
	Metadata map[string]any
}

// From returns a minion's return.
func (j Job) From(minion string) event.Event {
	if j.JID == "" {
		j.JID = wire.NewJID()
	}
	e := New("salt/job/"+j.JID+"/ret/"+minion, map[string]any{
		"cmd":      "_return",
		"id":       minion,
		"jid":      j.JID,
		"fun":      j.Fun,
		"fun_args": j.Args,
		"return":   j.Return,
		"retcode":  j.Retcode,
		"success":  true,
		"metadata": j.Metadata,
	})
	e.Jobs = []string{j.JID}
	return e
}

// A State is the outcome of one. With only an ID, it was as it should be.
type State struct {
	ID string
	// Changed says that it was changed or, in a test run, that it would be.
	Changed bool
	// Failure, if set, is the comment with which it failed.
	Failure string
}

// Highstate returns a real one.
func Highstate(states ...State) Job { return stateRun(states, true) }

// TestRun returns a highstate with test=True.
func TestRun(states ...State) Job {
	job := stateRun(states, nil)
	job.Args = []any{"test=True"}
	return job
}

func stateRun(states []State, resultOfChange any) Job {
	job := Job{Fun: "state.apply"}
	entries := map[string]any{}
	for i, s := range states {
		entry := map[string]any{"__id__": s.ID, "__run_num__": i, "result": true, "changes": map[string]any{}, "comment": s.Failure}
		switch {
		case s.Failure != "":
			entry["result"] = false
			job.Retcode = 2
		case s.Changed:
			entry["result"] = resultOfChange
			entry["changes"] = map[string]any{"diff": "-old\n+new\n"}
		}
		entries[fmt.Sprintf("file_|-%[1]s_|-%[1]s_|-managed", s.ID)] = entry
	}
	job.Return = entries
	return job
}
