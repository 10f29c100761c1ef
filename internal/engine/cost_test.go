package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/sinks"
)

// wantLinear checks that ten times the work costs at most twelve times the bytes and the reads.
func wantLinear(t *testing.T, work func(n int) *rig) {
	t.Helper()
	few := work(30)
	many := work(300)
	if many.Written().Bytes > 12*few.Written().Bytes || many.Reads() > 12*few.Reads() {
		t.Errorf("30 wrote %d bytes and read %d events; 300 wrote %d and read %d",
			few.Written().Bytes, few.Reads(), many.Written().Bytes, many.Reads())
	}
}

func TestEachStepIsWrittenAFewTimesHoweverLongItsRun(t *testing.T) {
	wantLinear(t, func(n int) *rig {
		r := newRig(t, rule("", "steps: ["+strings.Repeat("{do: {what: a}}, ", n)+"]"))
		r.send("go", "a")
		r.wantRuns("succeeded")
		return r
	})
}

func TestGeneratedStepsAreNotWrittenAgainWhileTheyQueue(t *testing.T) {
	wantLinear(t, func(n int) *rig {
		r := newRig(t, rule("", "steps: [do: {what: many}]"))
		r.on["many"] = func(sinks.Call) (outcome sinks.Outcome, _ error) {
			for i := range n {
				outcome.Then = append(outcome.Then, sinks.Step{ID: fmt.Sprint("s", i), Kind: "do", Args: sinks.Args{"what": "a"}})
			}
			return outcome, nil
		}
		r.send("go", "a")
		r.wantRuns("succeeded")
		return r
	})
}

func TestAStepThatParksOftenWritesEachJobAndEventOnce(t *testing.T) {
	wantLinear(t, func(n int) *rig {
		r := newRig(t, rule("", "steps: [do: {what: roll}]"))
		r.on["roll"] = func(sinks.Call) (sinks.Outcome, error) {
			park := &sinks.Park{State: json.RawMessage("{}"), Await: []sinks.Await{{Tag: "reply"}}}
			return sinks.Outcome{Park: park, Jobs: []string{fmt.Sprintf("%020d", len(r.calls))}}, nil
		}
		r.send("go", "a")
		r.send("reply", slices.Repeat([]string{"a"}, n)...)
		r.Crash()
		if s := r.Runs()[0].Steps[0]; len(s.Jobs) != n+1 || len(s.Handed) != n {
			t.Errorf("after %d replies and a crash, the step has %d jobs and %d events", n, len(s.Jobs), len(s.Handed))
		}
		return r
	})
}

func TestWindowsAreWrittenEventByEvent(t *testing.T) {
	for _, keys := range []string{"debounce: {quiet: 1m}, ", "threshold: {count: 9000, within: 1h}, ", "throttle: {limit: 9000, per: 1h}, "} {
		wantLinear(t, func(n int) *rig {
			r := newRig(t, rule(keys, "steps: [do: {what: a}]"))
			r.send("go", slices.Repeat([]string{"a"}, n)...)
			r.pass(2 * time.Minute)
			return r
		})
	}
}

func TestNoCommitOrSnapshotPartIsMuchLargerThanTheBound(t *testing.T) {
	r := newRig(t, rule("", `steps: [{do: {what: "${{ data.id }}"}}, {sleep: 1h}]`))
	for i := range 1500 {
		r.Store(r.event("go", strings.Repeat("x", 3000)+strconv.Itoa(i)))
	}
	r.Settle()
	r.Compact()
	if written := r.Written(); written.Bytes < 20<<20 || written.Largest > 4<<20 {
		t.Errorf("of %d bytes, one commit took %d", written.Bytes, written.Largest)
	}
}

func (r *rig) storeData(tag, data string) {
	r.sent++
	r.Store(event.Event{ID: "e" + strconv.Itoa(r.sent), Tag: tag, Data: []byte(data), Source: event.SourceSalt})
}

func TestWaitsOnAnEqualityAreLookedUp(t *testing.T) {
	const steps = `steps: [{sleep: 1m}, {wait: {on: "reply/*", if: next.payload.ok and next.payload.n == payload.n}}]`
	answer := func(r *rig, from, to int) {
		for i := from; i < to; i++ {
			r.storeData("reply/x", fmt.Sprintf(`{"ok":true,"n":%d}`, i))
			r.Settle()
		}
	}
	wantLinear(t, func(n int) *rig {
		r := newRig(t, rule("", steps))
		for i := range n {
			r.storeData("go", fmt.Sprintf(`{"n":%d}`, i))
		}
		r.Settle()
		answer(r, 0, n/3) // these are found by looking back
		r.Advance(time.Minute)
		answer(r, n/3, 2*n/3)
		r.Crash() // and the rest must not try all of those again
		answer(r, 2*n/3, n)
		r.wantRuns(slices.Repeat([]string{"succeeded"}, n)...)
		return r
	})
}

func TestAnEventThatEndsNoWaitWritesNothingForIt(t *testing.T) {
	written := func(waits int) int {
		r := newRig(t, rule("", `steps: [{wait: {on: reply, if: next.payload.n > 100}}]`))
		for range waits {
			r.storeData("go", "{}")
		}
		r.Settle()
		before := r.Written().Bytes
		r.storeData("reply", `{"n":1}`)
		r.Settle()
		cost := r.Written().Bytes - before

		r.Crash()
		r.storeData("reply", `{"n":101}`)
		r.Settle()
		r.wantRuns(slices.Repeat([]string{"succeeded"}, waits)...)
		return cost
	}
	if few, many := written(10), written(90); many != few {
		t.Errorf("it wrote %d bytes with 10 waits, and %d with 90", few, many)
	}
}

// The measure is the same condition in a form that cannot be looked up.
func TestLookingUpChangesNoOutcome(t *testing.T) {
	values := []string{
		"1", "1.0", "2", "1e6", "1000000", "0", "-0.0", `"1"`, `"a"`, `""`, "null", "true", "[1]", "[1.0]", `{"a":1}`,
	}
	times := []string{`"2026-01-05T12:00:00Z"`, `"2026-01-05T13:00:00+01:00"`, `"2026-01-05T13:00:00Z"`}
	conditions := []string{
		"next.payload.v == payload.v",
		"payload.v == next.payload.v and next.payload.w == 1",
		"next.payload.missing == payload.v",
		"next.payload.v + 1 == payload.v", // which fails on most values
		"next.payload.v == null and next.payload.w == payload.w",
		"date(next.payload.t) == date(payload.t)",
	}
	outcomes := func(seed uint64, condition string) (all []string, answered int) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		r := newRig(t, rule("", fmt.Sprintf(`steps: [{sleep: 2s}, {wait: {on: reply, if: %q}, timeout: 20s}]`, condition)))
		for range 60 {
			r.storeData(pick("go", "reply", "reply"), fmt.Sprintf(`{"v":%s,"w":%s,"t":%s}`, pick(values...), pick("0", "1"), pick(times...)))
			[]func(){r.Crash, r.Compact, r.Settle, func() { r.Advance(time.Second) }}[random.IntN(4)]()
		}
		r.pass(time.Hour)
		for _, run := range r.Runs() {
			wait := run.Steps[1]
			all = append(all, fmt.Sprint(run.ID, wait.Status, wait.Links, wait.Ended.Sub(epoch)))
			if wait.Status == engine.Succeeded {
				answered++
			}
		}
		return all, answered
	}
	total := 0
	for seed := range *seeds / 2 {
		condition := conditions[int(seed)%len(conditions)]
		lookedUp, answered := outcomes(seed, condition)
		tried, _ := outcomes(seed, "("+condition+") or false")
		if !slices.Equal(lookedUp, tried) {
			t.Fatalf("seed %d, %s:\nlooked up %v\n    tried %v", seed, condition, lookedUp, tried)
		}
		total += answered
	}
	if total == 0 {
		t.Error("no wait was ever answered")
	}
}
