package reactor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
)

func TestQueries(t *testing.T) {
	r := newRig(t, bus.Options{})
	waiting, queued := r.reach("waiting", "gate", "a"), r.reach("queued", "gate", "b")
	done, failed := r.reach("succeeded", "echo", "c"), r.reach("failed", "fragile", "d")
	r.filed()
	for range 2 {
		for q, want := range map[Query][]string{
			{}:                                 {queued, waiting, failed, done},
			{Rule: "gate"}:                     {queued, waiting},
			{Rule: "ech"}:                      nil,
			{Status: "queued"}:                 {queued},
			{Status: "failed"}:                 {failed},
			{Status: "succeeded"}:              {done}, // a step of the failed run succeeded too
			{Status: "failed", Rule: "echo"}:   nil,
			{Event: r.show(done).Events[0]}:    {done},
			{Event: r.show(queued).Events[0]}:  {queued},
			{Status: "waiting", Results: true}: {waiting},
		} {
			var got []string
			for _, run := range r.list(q) {
				got = append(got, run.ID)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%+v picks %v, want %v", q, got, want)
			}
		}
		if s, err := r.Status(t.Context()); err != nil || s.Queued != 1 || s.Active != 1 || s.Failed != 1 {
			t.Errorf("the status is %+v, %v", s, err)
		}
		r.restart()
	}
	for _, err := range r.Runs(t.Context(), Query{Status: "faild"}) {
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "failed") {
			t.Errorf("a mistyped status gave %v", err)
		}
	}
	for _, id := range []string{"99-1", "0-0", "latest"} {
		if _, err := r.Show(t.Context(), id); !errors.Is(err, ErrNoRun) {
			t.Errorf("showing %s gave %v", id, err)
		}
	}
}

func TestWaitReturnsEveryRunOfManyEvents(t *testing.T) {
	r := newRig(t, bus.Options{})
	var events []bus.Event
	var ids []string
	for range history.BucketSize + 200 {
		e := r.event("echo", "a")
		events, ids = append(events, e), append(ids, e.ID)
	}
	must(t, r.bus.Publish(t.Context(), events...))
	runs, err := r.Wait(t.Context(), append(ids, r.send("unmatched", ""))...)
	must(t, err)
	if !slices.EqualFunc(runs, ids, func(run Run, id string) bool { return run.Events[0] == id && string(run.Steps[0].Result) == `"a"` }) {
		t.Errorf("%d events gave %d runs, or the wrong ones", len(ids), len(runs))
	}
	if got := len(r.list(Query{})); got != len(ids) {
		t.Errorf("%d runs are listed", got)
	}
}

func TestShowTracesWhatARunCaused(t *testing.T) {
	r := newRig(t, bus.Options{})
	id := r.reach("succeeded", "chain", "")
	r.eventually("the caused run is over", func() bool { return len(r.list(Query{Rule: "echo", Status: "succeeded"})) == 1 })
	run := r.show(id)
	if len(run.Triggers) != 1 || run.Triggers[0].Tag != "chain" || len(run.Caused) != 1 || run.Caused[0].Cause.Run != id {
		t.Errorf("got %+v", run)
	}
}

func TestFiledRunIsRetriedFromItsFailedStep(t *testing.T) {
	r := newRig(t, bus.Options{})
	retried, dismissed := r.reach("failed", "fragile", "a"), r.reach("failed", "fragile", "b")
	r.filed()
	r.restart()
	r.mended.Store(true)
	calls := r.calls.Load()
	must(t, r.Retry(t.Context(), retried, "ada"))
	must(t, r.Dismiss(t.Context(), dismissed, "ada"))
	r.wantSaid(retried, "a")
	r.filed()
	if got := r.calls.Load() - calls; got != 1 {
		t.Errorf("the retry made %d calls", got)
	}
	if failed, all := r.list(Query{Status: "failed"}), r.list(Query{}); len(failed) != 0 || len(all) != 2 || r.show(dismissed).Status != "cancelled" {
		t.Errorf("the runs are %+v", all)
	}
	for _, id := range []string{retried, dismissed} {
		if err := r.Retry(t.Context(), id, "ada"); !errors.Is(err, ErrRefused) {
			t.Errorf("retrying %s again gave %v", id, err)
		}
	}
}

func TestCompactionKeepsWhatIsOpen(t *testing.T) {
	r := newRig(t, bus.Options{})
	waiting, queued, failed := r.reach("waiting", "gate", "a"), r.reach("queued", "gate", "b"), r.reach("failed", "fragile", "c")
	_, err := r.AddSilence(t.Context(), Silence{Rule: "chain", Until: time.Now().Add(time.Hour)})
	must(t, err)
	r.eventually("the journal is compacted", func() bool {
		r.reach("succeeded", "shout", strings.Repeat("x ", 512<<10))
		return r.state(r.store.Journal).First > 1
	})
	r.restart()
	r.reach("skipped", "chain", "")
	r.mended.Store(true)
	must(t, r.Retry(t.Context(), failed, ""))
	r.wantSaid(failed, "c")
	r.approve(waiting)
	r.approve(queued)
	r.wantSaid(waiting, "a")
	r.wantSaid(queued, "b")
}

func (r *rig) approve(id string) {
	r.t.Helper()
	r.eventually("run "+id+" waits", func() bool { return r.show(id).Status == "waiting" })
	must(r.t, r.Approve(r.t.Context(), id, ""))
}

// Both of two standbys may see the journal released. The slower must leave it to the other.
func TestStandbyDoesNotTakeOverFromANewOwner(t *testing.T) {
	r := newRig(t, bus.Options{Shared: true})
	r.stop()
	slower, journal := New(r.cfg), store.NewJournal(r.store.Journal, "slower")
	leftAt, err := slower.standBy(t.Context(), journal)
	must(t, err)
	r.start()
	if err := slower.own(t.Context(), journal, leftAt); !errors.Is(err, store.ErrFenced) {
		t.Errorf("got %v", err)
	}
}
