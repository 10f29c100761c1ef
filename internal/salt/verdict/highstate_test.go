package verdict

import (
	"fmt"
	"reflect"
	"testing"
)

func TestHighstateInAReturn(t *testing.T) {
	const (
		passed  = `"pkg_|-nginx_|-nginx_|-installed":{"result":true,"changes":{},"__run_num__":0}`
		changed = `"file_|-motd_|-/etc/motd_|-managed":{"result":true,"changes":{"diff":"x"},"__run_num__":1}`
		pending = `"file_|-motd_|-/etc/motd_|-managed":{"result":null,"changes":{},"__run_num__":1}`
		failed  = `"cmd_|-a: b_|-x_|-run":{"result":false,"comment":"no disk","__run_num__":2}`
		fallout = `"cmd_|-next_|-y_|-run":{"result":false,"comment":"One or more requisite failed: a","__run_num__":3}`
		trimmed = `"cmd_|-big_|-z_|-run":"VALUE_TRIMMED"`
		refusal = `["The function \"state.apply\" is running as PID 7 and was started at noon"]`
	)
	states := func(first, second string) string { return "{" + first + "," + second + "}" }
	ok := "{" + passed + "}"
	noDisk := []Failure{{State: "a: b", Cause: "no disk"}}
	for _, c := range []struct {
		name, fun, args, returned string
		retcode                   int
		want                      *Highstate
	}{
		{"another function", "test.ping", `[]`, `true`, 0, nil},
		{"named states", "state.apply", `["nginx"]`, ok, 0, nil},
		{"states named by keyword", "state.apply", `[{"mods":["nginx"]}]`, ok, 0, nil},
		{"states named by a word", "state.apply", `["mods=nginx"]`, ok, 0, nil},
		{"a mock", "state.highstate", `["mock=True"]`, ok, 0, nil},
		{"no change", "state.apply", `[]`, ok, 0, &Highstate{Status: OK}},
		{"other keywords", "state.apply", `["pillar={\"a\": 1}",{"queue":true}]`, ok, 0, &Highstate{Status: OK}},
		{"a change", "state.highstate", `["test=False"]`, states(passed, changed), 0, &Highstate{Status: Changed}},
		{"a failure", "state.highstate", `null`, states(failed, fallout), 2, &Highstate{Status: Failed, Failures: noDisk}},
		{"a test by keyword", "state.apply", `[{"test":true,"__kwarg__":true}]`, ok, 0, &Highstate{Status: OK, IsTest: true}},
		{"a test by word", "state.apply", `["test=1"]`, ok, 0, &Highstate{Status: OK, IsTest: true}},
		{"a test by position", "state.highstate", `[true]`, ok, 0, &Highstate{Status: OK, IsTest: true}},
		{"a test by name", "state.test", `[]`, ok, 0, &Highstate{Status: OK, IsTest: true}},
		{"a test by config", "state.apply", `[]`, states(passed, pending), 0, &Highstate{Status: Changed, IsTest: true}},
		{"a failure beside a tested state", "state.apply", `[]`, states(pending, failed), 2, &Highstate{Status: Failed, Failures: noDisk}},
		{"a render error", "state.apply", `[]`, `["Rendering failed"]`, 1, &Highstate{Status: Failed, Failures: []Failure{{Cause: "Rendering failed"}}}},
		{"an error with no code", "state.apply", `[]`, `["Rendering failed"]`, 0, &Highstate{Status: Unknown}},
		{"no states", "state.apply", `[]`, `{}`, 0, &Highstate{Status: Unknown}},
		{"all trimmed", "state.apply", `[]`, `"VALUE_TRIMMED"`, 0, &Highstate{Status: Unknown}},
		{"one trimmed", "state.apply", `[]`, states(passed, trimmed), 0, &Highstate{Status: Unknown}},
		{"refused", "state.apply", `[]`, refusal, 1, &Highstate{Status: Busy}},
	} {
		const form = `{"fun":%q,"fun_args":%s,"return":%s,"retcode":%d,"success":true}`
		alone, _ := Judge(fmt.Appendf(nil, form, c.fun, c.args, c.returned, c.retcode))
		if !reflect.DeepEqual(alone.Highstate, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.name, alone.Highstate, c.want)
		}

		const several = `{"fun":["a.b",%[1]q],"fun_args":[["x"],%[2]s],"return":{"a.b":1,%[1]q:%[3]s},` +
			`"retcode":{"a.b":1,%[1]q:%[4]d},"success":{"a.b":false,%[1]q:true}}`
		among, _ := Judge(fmt.Appendf(nil, several, c.fun, c.args, c.returned, c.retcode))
		if !reflect.DeepEqual(among.Highstate, c.want) {
			t.Errorf("%s, after a function that failed: got %+v, want %+v", c.name, among.Highstate, c.want)
		}
	}
}
