package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/reactor"
)

func (r *rig) start(rule, body string) reactor.Run {
	r.Helper()
	var started control.Started
	got := r.want(http.StatusAccepted, "POST /api/v1/rules/"+rule+"/run", body)
	if err := json.Unmarshal([]byte(got.body), &started); err != nil || len(started.Runs) != 1 {
		r.Fatalf("got %s and error %v, want one run", got.body, err)
	}
	return started.Runs[0]
}

// watch returns the run once it has ended, or asks for approval.
func (r *rig) watch(id string) (last reactor.Run) {
	r.Helper()
	for run, err := range r.client.Watch(r.Context(), id) {
		last = must(run, err)
		if len(run.Steps) > 0 && run.Steps[0].Progress != nil && run.Steps[0].Progress.Asking > 0 {
			break
		}
	}
	return last
}

func TestABadStartStoresNothing(t *testing.T) {
	r := newRig(t)
	for _, route := range []string{"run", "plan"} {
		r.want(http.StatusNotFound, "POST /api/v1/rules/rol/"+route, "", `did you mean \"roll\"`)
		r.want(http.StatusNotFound, "POST /api/v1/rules/visit/"+route, "", "is a flow")
		for body, want := range map[string]string{
			``: "input hosts is missing",
			`{"inputs": {"hosts": ["a"], "build": "new"}}`:  "want a number",
			`{"inputs": {"hosts": ["a"], "host": "a"}}`:     "there is no input",
			`{"inputs": {"hosts": ["a"]}, "minion": "a"}`:   "never uses minion",
			`{"inputs": {"hosts": ["a"]}, "dry_run": true}`: "unknown field",
		} {
			r.want(http.StatusBadRequest, "POST /api/v1/rules/roll/"+route, body, want)
		}
	}
	r.want(http.StatusOK, "POST /api/v1/rules/roll/plan", `{"inputs": {"hosts": "a, b"}}`, `"waves":[["a"],["b"]]`)
	if last := must(r.bus.Last(r.Context())); last != 0 {
		t.Errorf("%d events were stored", last)
	}
}

func TestAKeyStartsARequestOnce(t *testing.T) {
	r := newRig(t)
	const request = `{"inputs": {"hosts": ["a"], "build": 9007199254740993}, "key": "k", "by": "ada"}`
	first := r.start("roll", request)
	if again := r.start("roll", request); again.ID != first.ID {
		t.Errorf("the repeat started %s beside %s", again.ID, first.ID)
	}
	if other := r.start("roll", strings.Replace(request, `"a"`, `"b"`, 1)); other.ID == first.ID {
		t.Error("a request with other inputs was taken for a repeat")
	}
	r.want(http.StatusOK, "GET /api/v1/runs/"+first.ID, "", `"by":"ada"`, `"build":9007199254740993`, `"source":"manual"`)
}

func TestTheClientOutlastsALostAnswer(t *testing.T) {
	r := newRig(t)
	mux := http.NewServeMux()
	r.server.Register(mux)
	var requests atomic.Int32
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if requests.Add(1) > 1 {
			mux.ServeHTTP(w, req)
			return
		}
		mux.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	}))
	defer lossy.Close()
	client := &Client{URL: lossy.URL, Token: r.client.Token, HTTP: lossy.Client()}

	started := must(client.StartRule(r.Context(), "asks", Start{}))
	if last := must(r.bus.Last(r.Context())); requests.Load() != 2 || len(started.Runs) != 1 || started.Runs[0].ID != "1-1" {
		t.Errorf("after %d requests and %d events, got %+v", requests.Load(), last, started)
	}
	if lines := r.want(http.StatusOK, "GET /api/v1/runs?rule=asks", "").body; strings.Count(lines, "\n") != 1 {
		t.Errorf("want one run:\n%s", lines)
	}

	lossy.Close()
	_, err := client.StartRule(r.Context(), "asks", Start{})
	if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "may have started") {
		t.Errorf("with nobody listening, got %v", err)
	}
}

func TestARolloutThroughTheAPI(t *testing.T) {
	r := newRig(t)
	id := r.start("roll", `{"inputs": {"hosts": ["a", "shy", "bad", "d"]}}`).ID
	r.watch(id)
	asker := id + "-roll-2-call_1-1"
	r.want(http.StatusOK, "GET /api/v1/runs/"+id+"?summary=true", "",
		`"counts":{"queued":2,"succeeded":1,"waiting":1},"wave":2,"waves":4`, `{"run":"`+asker+`","label":"shy","text":"Sure?","question":{"id":"`+asker+`~`)
	r.want(http.StatusOK, "GET /api/v1/runs?minion=shy", "", `"parent":"`+id+`-roll-2"`)
	r.want(http.StatusBadRequest, "POST /api/v1/runs/"+asker+"/approve", `{"all": true}`, "only retry")
	r.want(http.StatusOK, "POST /api/v1/runs/"+asker+"/approve", "")
	r.watch(id)
	r.want(http.StatusOK, "GET /api/v1/runs/"+id+"?brief=true", "", `"counts":{"failed":1,"skipped":1,"succeeded":2}`)
	r.want(http.StatusOK, "GET /api/v1/runs?status=failed&parent="+id, "", `"label":"bad"`)
	r.want(http.StatusNotFound, "GET /api/v1/runs?parent=99-1", "")

	r.want(http.StatusOK, "POST /api/v1/runs/"+id+"/retry", `{"all": true}`)
	if again := r.watch(id); again.Over() {
		t.Errorf("the retry did not repeat the item that asks: %s", again.Reason)
	}
}

func TestAWindowThroughTheAPI(t *testing.T) {
	r := newRig(t)
	if held := r.start("never", ""); held.Status != "queued" || held.HeldUntil.Format("01-02") != "02-29" {
		t.Errorf("got %s until %s", held.Status, held.HeldUntil)
	}
	r.want(http.StatusOK, "GET /api/v1/status", "", `"held":1`)
	id := r.start("never", `{"now": true}`).ID
	r.watch(id)
	r.want(http.StatusOK, "POST /api/v1/runs/"+id+"/retry", `{"now": true}`)
	r.watch(id)
	r.want(http.StatusOK, "POST /api/v1/runs/"+id+"/retry", "", `"held_until":`, "window: closed until")
}

func TestRulesAndFlowsAreDescribed(t *testing.T) {
	r := newRig(t)
	r.want(http.StatusOK, "GET /api/v1/rules", "",
		`"name":"roll","on":[]`, `"description":"Roll it out."`, `"run_by":["sre"],"flows":["visit"],"startable":true`,
		`{"name":"hosts","type":"list"},{"name":"build","type":"number","default":1},{"name":"token","type":"text","default":"********"}`,
		`"window":{"cron":"0 0 29 2 *","for":"1m","tz":"UTC","closed_until":`)
	r.want(http.StatusOK, "GET /api/v1/flows", "", `"description":"Visit one host.","inputs":[{"name":"host","type":"minion"}]`)
}
