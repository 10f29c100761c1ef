package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/reactor"
)

const applyToDB = `
rules:
  - name: apply
    on: test/apply
    steps:
      - salt: {fun: state.apply, arg: [gated], tgt: db01}
`

// posing has web01 send events in the name of db01. It holds docs/security.md to
// what the master passes on, and to what Natron can and cannot make of that.
func (f fleet) posing(t *testing.T) {
	s := newSite(t, "")
	s.Write("rules/a.yaml", applyToDB)
	s.attach(f.Master)
	s.Start()
	gateDir := t.TempDir()
	f.WriteState("gated.sls", gate(gateDir))
	s.MustRun("send", "test/apply")
	s.awaitFile(filepath.Join(gateDir, "ran"), "ran\n")
	var job struct{ JID string }
	must(t, json.Unmarshal(s.Events("salt/job/*/new")[0].Data, &job))

	type object = map[string]any
	tag := "salt/job/" + job.JID + "/ret/db01"
	state := object{"result": true, "changes": object{}, "comment": "", "__run_num__": 0}
	success := object{
		"cmd": "_return", "id": "db01", "jid": job.JID, "fun": "state.apply", "fun_args": []any{},
		"retcode": 0, "success": true, "return": object{"test_|-a_|-a_|-nop": state},
	}

	// A plain event has the master's mark, and its sender's id.
	output(t, f.web01.Call, "event.send", tag, encode(t, success))
	s.awaitEvents(tag, 1)
	wantEqual(t, "the minion of the plain event", s.Events(tag)[0].Minion, "web01")
	s.awaitRecord("db01", "accepted never")
	s.AwaitRuns(reactor.Query{Rule: "apply", Status: "waiting"}, 1)

	// The entries of a batch have neither. Keys are read from the master's folders, but a return is believed.
	batch := []object{
		{"tag": "salt/auth", "data": object{"id": "db01", "act": "reject"}},
		{"tag": tag, "data": success},
	}
	output(t, f.web01.Call, "event.send", "unused", "preload="+encode(t, object{"events": batch}))
	s.awaitRecord("db01", "accepted ok")
	s.AwaitRuns(reactor.Query{Rule: "apply", Status: "succeeded"}, 1)

	must(t, os.WriteFile(filepath.Join(gateDir, "open"), nil, 0o600))
	s.awaitEvents(tag, 3) // so that db01 is idle again
}

func (s *site) awaitEvents(tag string, count int) {
	s.Eventually(func() error {
		if got := len(s.Events(tag)); got != count {
			return fmt.Errorf("there are %d events %s, not %d", got, tag, count)
		}
		return nil
	})
}

// awaitRecord waits for a minion's key and the outcome of its last highstate.
func (s *site) awaitRecord(id, want string) {
	s.Eventually(func() error {
		got := "missing"
		for m, err := range s.Client().Minions(s.t.Context(), roster.Filter{}) {
			if err != nil {
				return err
			}
			if m.ID == id {
				got = fmt.Sprint(m.Key, " ", m.Outcome())
			}
		}
		if got != want {
			return fmt.Errorf("%s is %s, not %s", id, got, want)
		}
		return nil
	})
}
