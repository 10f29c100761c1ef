package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

const driftRules = `
rules:
  - name: drift
    on: drift/*
    steps:
      - id: job
        salt: {fun: state.apply, tgt: "*", arg: [drift], kwarg: "${{ data.kwarg }}"}
      - slack: {text: "${{ tag }}: ${{ summary(steps.job) }}"}
  - name: by-arg
    on: arg
    steps:
      - id: job
        salt: {fun: state.apply, tgt: "*", arg: [drift, test=True], kwarg: {pillar: {careless: true}}}
      - slack: {text: "${{ tag }}: ${{ summary(steps.job) }}"}
`

// In a test run, the state "says" reports a change as if it had made one.
const driftStates = `
fine: test.nop
motd: {file.managed: [name: "{{ opts.root_dir }}/drift", contents: hello]}
{% if grains.id == "db01" %}
tuning: test.succeed_with_changes
{% endif %}
{% if pillar.get("careless") %}
says: careless.done
{% endif %}
`

const carelessState = `
def done(name):
    return {"name": name, "result": True, "changes": {"a": 1}, "comment": ""}
`

func (f fleet) drift(t *testing.T) {
	s := newSite(t, "{}")
	s.Write("rules/a.yaml", driftRules)
	s.attach(f.Master)
	s.Start()
	f.WriteState("drift.sls", driftStates)
	f.WriteState("_states/careless.py", carelessState)
	output(t, f.Salt, "*", "saltutil.sync_states")
	wantReport := func(tag, data, want string) {
		t.Helper()
		s.MustRun("send", tag, data, "--wait")
		wantEqual(t, "the report", s.awaitMessage(tag+": ").Text, tag+": "+want)
	}

	wantReport("arg", "{}", "3 would change (of 3 minions)\n"+
		"would change on web01, web02: 2 states (motd, says)\nwould change on db01: 3 states (motd, tuning, says)")
	const onDB = "\nwould change on db01: 2 states (motd, tuning)"
	wantReport("drift/kwarg", `{"kwarg": {"test": true}}`, "3 would change (of 3 minions)\nwould change on web01, web02: 1 state (motd)"+onDB)

	config := f.db01.WriteFile("etc/minion.d/test.conf", "test: True")
	f.db01.Restart()
	wantReport("drift/config", `{"kwarg": {}}`, "2 changed, 1 would change (of 3 minions)\nchanged on web01, web02: 1 state (motd)"+onDB)
	_, err := os.Stat(filepath.Join(f.db01.Dir, "drift"))
	wantEqual(t, "db01 was left alone", os.IsNotExist(err), true)
	must(t, os.Remove(config))
	f.db01.Restart()
}
