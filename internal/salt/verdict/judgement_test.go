package verdict

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/value"
)

func TestJudgeAgreesWithFromReturn(t *testing.T) {
	large, err := value.Encode(highstate.Mix{States: 200, Changed: 0.3, Failed: 0.1}.Return("1", "web1", 1))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		broken, changed, render, string(large), `{}`, `{"return": null}`, `{"return": {}}`,
		`{"return": "no", "success": false}`,
		`{"return": {"a": 1, "password": "hunter2"}, "retcode": {"a.b": 0, "c.d": 1}}`,
		`{"return": {"a_|-b_|-c_|-d": {"result": null}, "e_|-f_|-g_|-h": "VALUE_TRIMMED", "i": {"result": false}}}`,
		`{"return": {"a_|-\u00e9_|-c_|-d": {"result": false, "comment": ["one", "two"], "changes": { }}}}`,
		`{"return": {"a_|-b_|-c_|-d": {"result": true}}, "retcode": 2}`,
		`{"return": ["The function \"state.apply\" is running as PID 7"]}`,
		`{"fun": "runner.a.b", "return": {"retcode": 1, "why": "no"}}`,
		`{"fun": "runner.state.orch", "return": {"data": {"master": ` + brokenStates + `}, "outputter": "highstate"}}`,
	} {
		want := judge(t, text)
		judgement, ids := Judge([]byte(text))
		got := judgement.Verdict(ids)
		got.Return = want.Return
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%.200s: got %+v", text, judgement)
		}
		if !reflect.DeepEqual(judgement.Explanation, want.explain()) || judgement.Why() != want.Why() {
			t.Errorf("%.200s: got %+v, want %+v", text, judgement.Explanation, want.explain())
		}
		if judgement.HasReturn != (want.Return != nil) {
			t.Errorf("%.200s: HasReturn is %t", text, judgement.HasReturn)
		}
	}
}

func TestSeveralFunctions(t *testing.T) {
	const (
		motd     = `{"file_|-motd_|-/etc/motd_|-managed": {"result": true, "duration": 500, "changes": {"diff": "x"}}}`
		missing  = `"Traceback (most recent call last):\n  File x\nTypeError: 'str' object is not callable"`
		disabled = `{"name": "…", "result": "False", "comment": "Disabled"}`
	)
	for text, want := range map[string]string{
		`{"success": {"state.apply": true, "a.b": true}, "retcode": {"state.apply": 0, "a.b": 0}, "return": {"state.apply": ` + motd + `, "a.b": 1}}`:      "changed [motd] [] 0.5 ",
		`{"success": {"state.apply": true, "a.b": false}, "retcode": {"state.apply": 0}, "return": {"state.apply": ` + motd + `, "a.b": ` + missing + `}}`: "failed [motd] [] 0.5 a.b: TypeError: 'str' object is not callable",
		`{"fun": ["a.b", "c.d"], "success": [true, false], "retcode": [0, null], "return": [1, ` + missing + `]}`:                                          "failed [] [] 0 c.d: TypeError: 'str' object is not callable",
		`{"success": [true, false], "retcode": [0, 2], "return": [` + motd + `, ` + brokenStates + `]}`:                                                    `failed [motd] [broken after] 2.5 function 2: broken: Command "make" run (stderr: no rule) (and 1 more state)`,
		`{"success": {"state.apply": true}, "return": {"state.apply": ` + disabled + `}}`:                                                                  "failed [] [] 0 state.apply: highstate is disabled on the minion: run state.enable highstate",
		`{"success": [true, true], "return": [1, 2]}`:                                                                                                      "ok [] [] 0 ",
	} {
		judgement, ids := Judge([]byte(text))
		got := fmt.Sprint(judgement.Status, " ", ids.Changed, " ", ids.Failed, " ", judgement.Duration, " ", judgement.Why())
		if got != want || judge(t, text).Status != judgement.Status {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestTrimmedReturnsSaySo(t *testing.T) {
	shortened, err := value.Trim(map[string]any{"return": strings.Repeat("x", 5000)}, 1000)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		`{"return": "VALUE_TRIMMED"}`: true,
		`{"return": {"a_|-b_|-c_|-d": {"result": true, "changes": {"stdout": "VALUE_TRIMMED"}}}}`: true,
		string(shortened):                            true,
		`{"return": "grep found VALUE_TRIMMED"}`:     false,
		`{"return": "[hedge trimmed]"}`:              false,
		`{"return": 1, "fun_args": "VALUE_TRIMMED"}`: false,
	} {
		judgement, _ := Judge([]byte(text))
		v := judge(t, text)
		if judgement.Trimmed != want || v.Trimmed != want {
			t.Errorf("%.100s: got %t and %t", text, judgement.Trimmed, v.Trimmed)
		}
		for _, x := range []any{v.Value(), job(map[string]Verdict{"a": v, "b": {Status: OK}})} {
			if summary, err := Summary(x, nil); err != nil || strings.Contains(summary, "the return is trimmed") != want {
				t.Errorf("%.100s: the summary is %q, %v", text, summary, err)
			}
		}
	}
}
