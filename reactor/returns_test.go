package reactor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks/salt"
)

const followRules = `
rules:
  - name: follow
    on: salt/job/*/new
    steps:
      - id: job
        follow: {silent_after: 1h}
        continue_on_error: true
      - say:
          text: ${{ summary(steps.job) }}
  - name: each
    on: salt/job/*/ret/m0
    if: data.fun == "state.apply" and job.status == "failed"
    steps:
      - say:
          text: ${{ len(job.changed) + len(job.failed) }} of ${{ len(job.return) }}
`

func newFollowRig(t *testing.T) *rig {
	config := filepath.Join(t.TempDir(), "master")
	must(t, os.WriteFile(config, []byte("interface: 127.0.0.1\nret_port: 0\nroot_dir: "+filepath.Dir(config)), 0o600))
	master, err := salt.Open(config)
	must(t, err)
	t.Cleanup(master.Close)
	return newRigWith(t, bus.Options{}, followRules, master.Sinks()...)
}

func (r *rig) sendFromSalt(tag string, data any) bus.Event {
	text, err := value.Encode(data)
	must(r.t, err)
	e, err := bus.NewEvent(bus.SourceSalt, tag, text)
	must(r.t, err)
	must(r.t, r.bus.Publish(r.t.Context(), e))
	return e
}

// playJob sends a job and its returns, with a restart halfway. It returns the result
// that judging each whole return gives.
func (r *rig) playJob(returns []value.Map) (runID string, want map[string]any) {
	var ids []any
	for i := range returns {
		ids = append(ids, fmt.Sprint("m", i))
	}
	started := r.sendFromSalt("salt/job/1/new", map[string]any{"jid": "1", "minions": ids})
	minions := map[string]any{}
	for i, data := range returns {
		if i == len(returns)/2 {
			r.restart()
		}
		e := r.sendFromSalt(fmt.Sprint("salt/job/1/ret/m", i), data)
		fields, _ := value.Part(e.Data).(map[string]any)
		minions[e.Minion] = verdict.FromReturn(fields).Value()
	}
	outlines, err := r.WaitOutlines(r.t.Context(), started.ID)
	must(r.t, err)
	return outlines[0].ID, map[string]any{"jid": "1", "ok": false, "minions": minions}
}

func encoded(t *testing.T, v any) string {
	text, err := value.Encode(v)
	must(t, err)
	return string(text)
}

// There are so many minions and changes that the lists of states are links too.
func TestLargeJobIsShownAsIfItsReturnsWereCopied(t *testing.T) {
	r := newFollowRig(t)
	var returns []value.Map
	for i := range 100 {
		mix := highstate.Mix{States: 3}
		if i < 4 {
			mix = highstate.Mix{States: 600, Changed: 1}
		}
		if i < 2 {
			mix.Failed = 0.1
		}
		returns = append(returns, mix.Return("1", fmt.Sprint("m", i), uint64(i)))
	}
	id, want := r.playJob(returns)

	summary, err := verdict.Summary(want, nil)
	must(t, err)
	run := r.show(id)
	if string(run.Steps[0].Result) != encoded(t, want) || string(run.Steps[1].Result) != encoded(t, summary) {
		t.Errorf("the result differs, or the summary:\n%s\n%s", run.Steps[1].Result, summary)
	}

	outline, err := r.Outline(t.Context(), id)
	must(t, err)
	var streamed bytes.Buffer
	must(t, outline.WriteJSON(t.Context(), &streamed))
	if streamed.String() != encoded(t, run)+"\n" {
		t.Error("the streamed JSON is not that of Show")
	}

	brief, err := outline.Summary(t.Context())
	must(t, err)
	job := brief.Steps[0]
	if len(job.Minions) != len(returns) || !strings.Contains(job.Minions[0].Detail, "No space left") || !strings.Contains(job.Minions[2].Detail, " more") {
		t.Errorf("the minions are %+v", job.Minions)
	}
	if !bytes.Contains(job.Result, []byte(`"changed":"[in event `)) || bytes.Contains(job.Result, []byte("__run_num__")) {
		t.Errorf("the summary's result is %.500s", job.Result)
	}

	r.eventually("m0's return has its run", func() bool { return len(r.list(Query{Rule: "each"})) == 1 })
	r.wantSaid(r.list(Query{Rule: "each"})[0].ID, "600 of 600")
}

func TestLinkedReturnsAreMasked(t *testing.T) {
	r := newFollowRig(t)
	secret := map[string]any{"password": "hunter2"}
	id, _ := r.playJob([]value.Map{
		{{Key: "id", Value: "m0"}, {Key: "return", Value: secret}},
		{{Key: "id", Value: "m1"}, {Key: "return", Value: secret}, {Key: "retcode", Value: 1}},
	})
	outline, err := r.Outline(t.Context(), id)
	must(t, err)
	brief, err := outline.Summary(t.Context())
	must(t, err)
	var streamed bytes.Buffer
	must(t, outline.WriteJSON(t.Context(), &streamed))

	for _, shown := range []any{brief.Steps[0].Minions, brief.Steps[0].Result, r.show(id), json.RawMessage(streamed.Bytes())} {
		if text := encoded(t, shown); strings.Contains(text, "hunter2") || !strings.Contains(text, mask.Hidden) {
			t.Errorf("got %s", text)
		}
	}
}

func TestAnAnswerToAProbeIsNotShownAsAReturn(t *testing.T) {
	r := newFollowRig(t)
	id, _ := r.playJob([]value.Map{{{Key: "id", Value: "m0"}, {Key: "return", Value: true}}})
	outline, err := r.Outline(t.Context(), id)
	must(t, err)
	answer := r.sendFromSalt("salt/job/2/ret/m0", map[string]any{"id": "m0", "fun": verdict.FindJob, "return": map[string]any{}})
	answer.Seq, err = r.bus.Last(t.Context())
	must(t, err)

	for fun, want := range map[string]int{"state.apply": 0, verdict.FindJob: 1} {
		verdicts := verdictsByMinion{}
		waiting := Step{With: fmt.Appendf(nil, `{"fun":%q}`, fun), Events: []bus.Event{answer}}
		must(t, outline.viewer.addLateReturns(t.Context(), verdicts, &waiting))
		if len(verdicts) != want {
			t.Errorf("a step that calls %s shows %v", fun, verdicts)
		}
	}
}
