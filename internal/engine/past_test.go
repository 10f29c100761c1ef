package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
)

func (r *rig) wantHistory(run string, want ...string) {
	r.t.Helper()
	var got []string
	for _, deed := range r.Run(id(run)).History {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", deed.Action, deed.By, deed.Reason), ": "))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the history of %s:\n got %q\nwant %q", run, got, want)
	}
}

func (r *rig) wantTries(run string, want ...string) {
	r.t.Helper()
	var got []string
	for _, try := range r.Run(id(run)).Tries {
		got = append(got, strings.TrimSpace(fmt.Sprint(try.ID, " ", try.Attempts, " ", try.Status, " ", try.Error)))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the earlier attempts of %s:\n got %q\nwant %q", run, got, want)
	}
}

func TestARetryWipesNothingOut(t *testing.T) {
	const steps = `steps: [{id: ok, approve: {text: Go}}, {id: job, do: {what: job}, retry: {attempts: 2, backoff: 1s}}], on_failure: [{id: sorry, do: {}}]`
	eachWay(t, rule("", steps), func(r *rig) {
		r.breaks("job")
		r.send("go", "a")
		r.deny("1-1", "Go")
		r.must(r.retry("1-1"))
		r.approve("1-1", "Go")
		r.pass(time.Second)
		r.mend()
		r.must(r.retry("1-1"))
		r.wantRuns("succeeded")
		r.wantHistory("1-1", "deny bob: no way", "retry admin", "approve ann", "retry admin")
		r.wantTries("1-1", "ok 1 failed denied by bob: no way", "sorry 1 succeeded", "job 1 failed broken", "job 2 failed broken", "sorry 2 succeeded")
		if got := r.Run(id("1-1")).History[3].Failure; got != "step job: broken" {
			r.t.Errorf("the retry says that it followed %q", got)
		}
	})
}

func TestAChildThatStartsOverKeepsItsPast(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: roll, each: {items: [x], steps: [{id: ok, approve: {text: Go}}]}, retry: {attempts: 2, backoff: 1s}}]`), func(r *rig) {
		r.send("go", "a")
		r.deny("1-1-roll-1", "Go")
		r.pass(time.Second)
		r.approve("1-1-roll-1", "Go")
		r.wantHistory("1-1-roll-1", "deny bob: no way", "approve ann")
		r.wantTries("1-1-roll-1", "ok 1 failed denied by bob: no way")
	})
}

func TestThePastOfARunIsBounded(t *testing.T) {
	r := newRig(t, rule("", `steps: [{id: job, do: {what: fail}}]`))
	r.send("go", "a")
	cost := func(retries int) int {
		before := r.Written().Bytes
		for range retries {
			r.must(r.retry("1-1"))
		}
		return r.Written().Bytes - before
	}
	cost(100)
	if early, late := cost(100), cost(100); late > early*11/10 {
		t.Errorf("a hundred retries wrote %d bytes, and the next hundred %d", early, late)
	}
	run := r.Run(id("1-1"))
	var numbers []int
	for _, try := range run.Tries {
		numbers = append(numbers, try.Attempts)
	}
	if got := fmt.Sprint(len(run.History), run.HistoryLeftOut, numbers); got != "100 200 [1 2 3 4 5 296 297 298 299 300]" {
		t.Errorf("the history, what it leaves out, and the attempts are %s", got)
	}
}

func TestAFloodOfSendsIsRecordedOnceAndCheaply(t *testing.T) {
	const count = 5000
	r := newRig(t, rule("", `steps: [sleep: 0s]`))
	for range count {
		r.Store(event.SentBy(r.event("other", "a"), sim.Person("ann")))
	}
	r.Step()
	r.Commit()
	r.Crash()
	r.Settle()
	r.Commit()
	r.Settle()
	if got, bytes := len(r.Audited()), r.Written().Bytes; got != count || bytes > 80*count {
		t.Errorf("%d of %d are recorded, and the journal took %d bytes", got, count, bytes)
	}
}
