package verdict

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/natron/natron/internal/value"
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
		{"excluded by a word", "state.apply", `["exclude=web"]`, ok, 0, &Highstate{Status: OK, IsPartial: true}},
		{"a whitelist by keyword", "state.highstate", `[{"whitelist":["web"]}]`, ok, 0, &Highstate{Status: OK, IsPartial: true}},
		{"nothing excluded", "state.apply", `[{"exclude":null}]`, ok, 0, &Highstate{Status: OK}},
		{"only a code", "state.apply", `[]`, ok, 2, &Highstate{Status: Failed, Failures: []Failure{{Cause: "the return code was 2, though every state passed"}}}},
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

		for _, form := range []string{
			`{"fun":["a.b",%[1]q],"fun_args":[[],%[2]s],"return":{"a.b":1,%[1]q:%[3]s},"retcode":{"a.b":0,%[1]q:%[4]d}}`,
			`{"fun":["a.b",%[1]q],"fun_args":[[],%[2]s],"return":[1,%[3]s],"retcode":[0,%[4]d],"success":true}`,
		} {
			text := fmt.Appendf(nil, form, c.fun, c.args, c.returned, c.retcode)
			if got, _ := Judge(text); !reflect.DeepEqual(got.Highstate, c.want) {
				t.Errorf("%s: got %+v, want %+v", text, got.Highstate, c.want)
			}
		}
	}
}

func TestTheWorstOfSeveralHighstatesCounts(t *testing.T) {
	got, _ := Judge([]byte(`{"fun":["state.apply","state.highstate"],"retcode":[0,1],"return":[{"a_|-b_|-c_|-d":{"result":true}},["no"]]}`))
	if got.Highstate.Status != Failed {
		t.Errorf("got %+v", got.Highstate)
	}
}

func TestAStateInDoubtHasFailed(t *testing.T) {
	const passed = `"pkg_|-a_|-a_|-installed":{"result":true},`
	for entry, want := range map[string]string{
		`"cmd_|-x_|-x_|-run":{"result":"False"}`:          `x: its result is "False", and not true or false`,
		`"cmd_|-x_|-x_|-run":{"result":0,"comment":"hm"}`: "x: its result is 0, and not true or false: hm",
		`"cmd_|-x_|-x_|-run":{"result":[]}`:               "x: its result is [], and not true or false",
		`"cmd_|-x_|-x_|-run":{"changes":{}}`:              "x: it has no result",
		`"cmd_|-x_|-x_|-run":"oops"`:                      "x: it has no result",
		`"x":{"result":false,"comment":"no"}`:             "x: no",
	} {
		for _, returned := range []string{"{" + entry + "}", "{" + passed + entry + "}"} {
			text := []byte(`{"fun":"state.apply","retcode":0,"return":` + returned + `}`)
			judged, _ := Judge(text)
			if judged.Why() != want || judged.Highstate.Status != Failed {
				t.Errorf("%s gave %q and %+v, want %q", returned, judged.Why(), judged.Highstate, want)
			}
			data, _ := value.Part(text).(map[string]any)
			if v := FromReturn(data); v.Status != Failed {
				t.Errorf("%s is %s once decoded", returned, v.Status)
			}
		}
		if listed := ListStates([]byte("{" + passed + entry + "}")); len(listed) != 2 {
			t.Errorf("%s is listed as %+v", entry, listed)
		}
	}
	if other, _ := Judge([]byte(`{"fun":"pillar.items","return":{"x":{"result":false}}}`)); other.Status != OK {
		t.Errorf("data that is no state run is %s", other.Status)
	}
}
