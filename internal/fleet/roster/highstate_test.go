package roster

import (
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/saltevent"
)

func with(job saltevent.Job, arg any) saltevent.Job {
	job.Args = append([]any{arg}, job.Args...)
	return job
}

func TestFailedTestsAndPartialRuns(t *testing.T) {
	type standing struct {
		outcome             Outcome
		failures            int
		drifted, failedTest bool
		sent                string
	}
	const exclude = "exclude=disk"
	whitelist := map[string]any{"whitelist": []string{"web"}}
	other := saltevent.State{ID: "ntp", Failure: "no server"}
	w := newWorld(t)
	for i, step := range []struct {
		job  saltevent.Job
		want standing
	}{
		{passes, standing{OK, 0, false, false, ""}},
		{saltevent.TestRun(broken), standing{OK, 0, false, true, ""}},
		{with(saltevent.TestRun(fine), exclude), standing{OK, 0, false, true, ""}},
		{with(refused, "test=True"), standing{OK, 0, false, true, ""}},
		{drifts, standing{OK, 0, true, false, "drifted"}},
		{with(saltevent.TestRun(fine), exclude), standing{OK, 0, true, false, ""}},
		{with(misspelt, "test=True"), standing{OK, 0, true, true, ""}},
		{with(passes, exclude), standing{OK, 0, true, true, ""}},
		{with(fails, whitelist), standing{Failed, 1, true, true, "failing"}},
		{with(passes, exclude), standing{Failed, 1, true, true, ""}},
		{with(passes, whitelist), standing{Failed, 1, true, true, ""}},
		{with(saltevent.Highstate(other), exclude), standing{Failed, 2, true, true, ""}},
		{passes, standing{OK, 0, false, false, "recovered"}},
		{with(drifts, exclude), standing{OK, 0, true, false, "drifted"}},
	} {
		w.store(step.job.From("web1"))
		m := w.minion("web1")
		if got := (standing{m.Outcome(), len(m.Failures), m.Drift != nil, m.FailedTest != nil, w.send()}); got != step.want {
			t.Fatalf("step %d gave %+v, want %+v", i, got, step.want)
		}
	}
}

func TestALongIDIsNotLeftOutInSilence(t *testing.T) {
	w := newWorld(t)
	longest := strings.Repeat("x", MaxID)
	w.store(pong.From(longest), saltevent.New("salt/beacon/web1/load/", map[string]any{"id": longest + "x"}))
	if w.HasMetLongID() {
		t.Error("no minion is left out, but the roster says so")
	}
	w.store(pong.From(longest + "x"))
	restored := New()
	restored.Restore(w.TakeWhole())
	if !restored.HasMetLongID() || len(w.everyone()) != 1 {
		t.Errorf("nothing tells of the long id, among %d minions", len(w.everyone()))
	}
	restored.Expire(w.now.Add(Remembered + time.Second))
	if restored.HasMetLongID() {
		t.Error("the long id is never forgotten")
	}
}
