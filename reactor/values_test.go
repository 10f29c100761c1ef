package reactor

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/noise"
	"github.com/natron/natron/sinks"
)

// A funcSink is a kind of step named call, which takes no keys.
type funcSink func(context.Context, sinks.Call) (sinks.Outcome, error)

func (funcSink) Kind() sinks.Kind { return sinks.Kind{Name: "call"} }

func (f funcSink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	return f(ctx, call)
}

func returning(result string) funcSink {
	return func(context.Context, sinks.Call) (sinks.Outcome, error) { return sinks.Outcome{Result: result}, nil }
}

func TestLargeResultsAreStoredOnceAndApart(t *testing.T) {
	result := noise.Text(600 << 10)
	text := `rules: [{name: r, on: go, steps: [` + strings.Repeat("call: {}, ", 10) + `say: {text: "${{ steps.call_1[-9:] }}"}]}]`
	r := newRigWith(t, bus.Options{}, text, returning(result))
	id := r.reach("succeeded", "go", "")
	r.filed()
	r.wantSaid(id, result[len(result)-9:])
	if got := string(r.show(id).Steps[9].Result); got != `"`+result+`"` {
		t.Errorf("the shown result has %d bytes", len(got))
	}
	stored := r.state(r.store.Values).Bytes
	records := r.state(r.store.Journal).Bytes + r.state(r.store.History).Bytes
	if stored > int64(11*len(result)) || records > 64<<10 {
		t.Errorf("ten results of %d bytes took %d, and the records %d", len(result), stored, records)
	}
}

const keepsALargeResult = `
rules:
  - {name: filler, on: fill, steps: [call: {}]}
  - name: r
    on: go
    steps:
      - call: {}
      - say: {text: "${{ steps.call_1[-9:] }}", fragile: true}
`

func TestLargeResultOfAFailedRunOutlastsRetentionAndABackup(t *testing.T) {
	result := noise.Text(100 << 10)
	r := newRigWith(t, bus.Options{MaxSize: 1 << 20}, keepsALargeResult, returning(result))
	dropped := r.reach("succeeded", "fill", "")
	failed := r.reach("failed", "go", "")
	r.eventually("both results are dropped", func() bool {
		r.reach("succeeded", "fill", "")
		return r.state(r.store.Values).First > 2
	})
	newest := r.reach("succeeded", "fill", "")
	r.stop()

	var backup bytes.Buffer
	must(t, r.store.Backup(t.Context(), &backup))
	r.openBus(bus.Options{})
	must(t, store.Of(r.bus).Restore(t.Context(), &backup))
	r.start()
	if got := string(r.show(dropped).Steps[0].Result); !strings.Contains(got, "no longer stored") {
		t.Errorf("a result that was dropped shows as %.80s", got)
	}
	r.wantSaid(newest, result)
	r.mended.Store(true)
	must(t, r.Retry(t.Context(), failed, ""))
	r.wantSaid(failed, result[len(result)-9:])
}

func TestSlowStepDoesNotFillTheStore(t *testing.T) {
	hang := funcSink(func(ctx context.Context, _ sinks.Call) (sinks.Outcome, error) {
		<-ctx.Done()
		return sinks.Outcome{}, ctx.Err()
	})
	r := newRigWith(t, bus.Options{MaxSize: 1 << 20}, "rules: [{name: r, on: go, steps: [call: {}]}]", hang)
	id := r.reach("running", "go", "")
	accepted := 0
	r.eventually("three times the store's size is accepted", func() bool {
		if r.bus.Publish(t.Context(), r.event("noise", noise.Text(32<<10))) == nil {
			accepted++
		}
		return accepted > 128
	})
	must(t, r.Cancel(t.Context(), id, ""))
}

// A turnstile gives a call its turn only once that call's deadline has passed.
type turnstile struct {
	funcSink
	released atomic.Int64
}

func (s *turnstile) Acquire(ctx context.Context, call sinks.Call) (func(), error) {
	late, cancel := context.WithDeadline(ctx, call.Deadline)
	defer cancel()
	<-late.Done()
	return func() { s.released.Add(1) }, ctx.Err()
}

func TestWaitingForATurnUsesUpNoTimeToAct(t *testing.T) {
	sink := &turnstile{funcSink: func(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
		if left := call.Deadline.Sub(call.Now); left <= 0 || time.Since(call.Now) >= call.Timeout {
			return sinks.Outcome{}, errors.New("no time is left")
		}
		return sinks.Outcome{Result: "done"}, nil
	}}
	r := newRigWith(t, bus.Options{}, "rules: [{name: r, on: go, steps: [{call: {}, timeout: 3s}]}]", sink)
	r.send("go", "")
	r.eventually("the run has ended", func() bool { return sink.released.Load() == 1 })
	r.wantSaid("1-1", "done")
}

func TestStepThatTimesOutKeepsTheCauseOfItsWait(t *testing.T) {
	var calls atomic.Int64
	refusedThenHanging := funcSink(func(ctx context.Context, _ sinks.Call) (sinks.Outcome, error) {
		if calls.Add(1) == 1 {
			return sinks.Outcome{}, sinks.Unreachable(errors.New("connection refused"))
		}
		<-ctx.Done()
		return sinks.Outcome{}, ctx.Err()
	})
	r := newRigWith(t, bus.Options{}, "rules: [{name: r, on: go, steps: [{call: {}, timeout: 1s}]}]", refusedThenHanging)
	if run := r.show(r.reach("failed", "go", "")); !strings.Contains(run.Reason, "connection refused") {
		t.Errorf("the reason is %q", run.Reason)
	}
}

func TestJumpOfTheClockIsLoggedAndEndsNoSleep(t *testing.T) {
	r := newRigWith(t, bus.Options{Retain: time.Hour}, "rules: [{name: r, on: go, steps: [sleep: 1h]}, {name: e, on: echo, steps: [say: {}]}]")
	id := r.reach("waiting", "go", "")
	r.store.Clock.Jump(24 * time.Hour)
	r.reach("succeeded", "echo", "")
	if run := r.show(id); run.Status != "waiting" || !strings.Contains(r.logged.String(), "the clock has jumped") {
		t.Errorf("the run is %s, and the log is:\n%s", run.Status, r.logged.String())
	}
}
