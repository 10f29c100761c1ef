package verdict

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/value"
)

const (
	brokenStates = `{
		"test_|-after_|-after_|-nop": {"result": false, "comment": "One or more requisite failed: app.broken", "__run_num__": 2, "changes": {}},
		"cmd_|-broken_|-make_|-run": {"result": false, "comment": "Command \"make\" run", "__run_num__": 1, "__id__": "broken", "duration": 1500.4, "changes": {"stderr": "no rule"}},
		"file_|-motd_|-/etc/motd_|-managed": {"result": true, "comment": "updated", "__run_num__": 0, "duration": 500, "changes": {"diff": "New file"}}}`
	broken  = `{"jid": "1", "success": true, "retcode": 0, "return": ` + brokenStates + `}`
	changed = `{"jid": "1", "return": {"file_|-motd_|-/etc/motd_|-managed": {"result": true, "changes": {"diff": "x"}}}}`
	render  = `{"jid": "1", "retcode": 1, "return": ["Rendering SLS 'base:app' failed: 'x' is undefined; line 3\n\n---\nkey: hunter2\n---"]}`
)

func judge(t *testing.T, text string) Verdict {
	t.Helper()
	data, err := value.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return FromReturn(data.(map[string]any))
}

func TestStatus(t *testing.T) {
	for text, want := range map[string]Status{
		broken: Failed, changed: Changed, render: Failed,
		`{"return": false, "retcode": 0}`:                                        OK,
		`{"return": "VALUE_TRIMMED", "retcode": 2}`:                              Failed,
		`{"return": "no", "success": false}`:                                     Failed,
		`{"return": {}, "retcode": {"a.b": 0, "c.d": 1}}`:                        Failed,
		`{"return": {"a_|-b_|-c_|-d": {"result": null}}}`:                        Changed,
		`{"return": {"a_|-b_|-c_|-d": "VALUE_TRIMMED"}}`:                         OK,
		`{"return": ["The function \"state.apply\" is running as PID 7 and …"]}`: Busy,
		`{"fun": "runner.a.b", "return": "\nPassed invalid arguments: x"}`:       Failed,
		`{"fun": "runner.salt.cmd", "return": "'a.b' is not available."}`:        Failed,
		`{"fun": "cmd.run", "return": "'a.b' is not available."}`:                OK,
		`{"fun": "runner.salt.cmd", "return": {"result": false}}`:                Failed,
		`{"return": {"result": "False", "comment": "Disabled"}, "retcode": 0}`:   Failed,
		`{"return": {"result": "False"}}`:                                        OK,
		`{"return": {"result": true, "queued": true, "__no_return__": true}}`:    Running,
		`{"return": {}, "retcode": {"a.b": 0, "c.d": -9}}`:                       Failed,
	} {
		fromText, _ := Judge([]byte(text))
		if got := judge(t, text).Status; got != want || fromText.Status != want {
			t.Errorf("%s: got %s and %s, want %s", text, got, fromText.Status, want)
		}
	}
}

func TestValue(t *testing.T) {
	got := judge(t, broken).Value()
	delete(got, "return")
	want := map[string]any{"status": "failed", "jid": "1", "retcode": 0, "duration": 2.0, "changed": []any{"motd"}, "failed": []any{"broken", "after"}, "trimmed": false}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func job(minions map[string]Verdict) map[string]any {
	values := map[string]any{}
	for id, v := range minions {
		values[id] = v.Value()
	}
	return map[string]any{"jid": "1", "ok": false, "minions": values}
}

func TestSummary(t *testing.T) {
	const causes = "\n  broken: Command \"make\" run (stderr: no rule)\n  requisite failed: after"
	mixed := job(map[string]Verdict{
		"web1": judge(t, broken), "web2": judge(t, broken), "db1": {Status: Silent}, "db2": {Status: Running}, "lb1": judge(t, changed),
	})
	orchestration := judge(t, `{"return": {"outputter": "highstate", "retcode": 1, "data": {"m": {"salt_|-web_|-web_|-state":
		{"result": false, "comment": "Run failed on minions: web1", "changes": {"ret": {"web1": `+brokenStates+`}}}}}}}`).Return
	for _, c := range []struct {
		x        any
		statuses []string
		want     string
	}{
		{nil, nil, "no result"},
		{map[string]any{"token": "hunter2", "n": 1}, nil, `{"n":1,"token":"********"}`},
		{judge(t, broken).Value(), nil, "failed: 2 of 3 states" + causes},
		{judge(t, render).Value(), nil, "failed: retcode 1\n  Rendering SLS 'base:app' failed: 'x' is undefined; line 3"},
		{job(map[string]Verdict{"a": {Status: OK, Return: map[string]any{"password": "hunter2"}}}), nil, `ok on a: {"password":"********"}`},
		{judge(t, `{"return": "", "retcode": 3}`).Value(), nil, "failed: retcode 3, and no output"},
		{judge(t, `{"return": null, "success": false}`).Value(), nil, "failed: no output"},
		{job(nil), nil, "failed: no minions"},
		{mixed, nil, "2 failed, 1 silent, 1 running, 1 changed (of 5 minions)\nfailed on web1, web2: 2 of 3 states" + causes +
			"\nsilent on db1: no return, and no answer to a probe\nrunning on db2: has not returned yet\nchanged on lb1: 1 state (motd)"},
		{mixed, []string{"changed"}, "1 changed (of 5 minions)\nchanged on lb1: 1 state (motd)"},
		{mixed, []string{"busy", "ok"}, "none busy or ok (of 5 minions)"},
		{
			map[string]any{"jid": "1", "ok": false, "return": orchestration}, nil,
			"failed: 1 of 1 state\n  web: Run failed on minions: web1 (web1: broken: Command \"make\" run (stderr: no rule) (and 1 more state))",
		},
		{
			map[string]any{"jid": "1", "ok": false, "return": "Exception occurred in runner a.b: Traceback (most recent call last):\n  File x\nKeyError: 'a'\n"}, nil,
			"failed\n  Exception occurred in runner a.b: KeyError: 'a'",
		},
	} {
		if got, err := Summary(c.x, c.statuses); err != nil || got != c.want {
			t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
		}
	}
	if _, err := Summary(nil, []string{"fialed"}); err == nil || !strings.Contains(err.Error(), "fialed") {
		t.Errorf("unknown status: got %v", err)
	}
}

func TestSummaryStaysShortAndMasked(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		minions := map[string]Verdict{"the-silent-one": {Status: Silent}}
		for i := range rng.IntN(1 << rng.IntN(9)) {
			states := map[string]any{}
			for n := range 1 + rng.IntN(7) {
				comment := strings.Repeat("é", rng.IntN(200)) + " password: hunter2"
				states[fmt.Sprintf("a_|-s%d_|-c_|-d", n)] = map[string]any{"result": rng.IntN(2) == 0, "comment": comment, "changes": map[string]any{"a": 1}}
			}
			v := FromReturn(map[string]any{"return": states})
			if rng.IntN(2) == 0 {
				v = Verdict{Status: Statuses[rng.IntN(len(Statuses))]}
			}
			minions[fmt.Sprintf("x%d.%s", i, strings.Repeat("y", rng.IntN(150)))] = v
		}
		got, err := Summary(job(minions), nil)
		if err != nil || len(got) > 3000 || strings.Contains(got, "hunter") || !strings.Contains(got, "the-silent-one") {
			t.Fatalf("%v, %d bytes:\n%s", err, len(got), got)
		}
	}
}
