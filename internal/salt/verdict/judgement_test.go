package verdict

import (
	"reflect"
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
