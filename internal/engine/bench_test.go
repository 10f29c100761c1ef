package engine_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine/sim"
)

// waitAndWake has n runs wait at once, among other traffic, and then answers
// each. It returns the goroutines that they held and the events read per run.
func waitAndWake(tb testing.TB, n int) (goroutines int, reads float64) {
	tb.Helper()
	r, before := &rig{t: tb}, runtime.NumGoroutine()
	set := load(tb, rule("", `steps: [{sleep: 1m}, {wait: {on: "reply/*", if: next.minion == minion}}]`))
	r.Sim = sim.New(sim.Config{Rules: set, Start: epoch, Ephemeral: true})
	for _, tag := range []string{"go", "noise"} {
		for i := range n {
			r.Send(r.event(tag, strconv.Itoa(i)))
		}
	}
	r.Advance(time.Minute) // each wait now looks back past all that noise
	goroutines = runtime.NumGoroutine() - before
	waiting := r.Engine.Stats().Active
	for i := range n {
		r.Send(r.event("reply/x", strconv.Itoa(i)))
	}
	if left := r.Engine.Stats(); waiting != n || left.Active+left.Failed > 0 {
		tb.Fatalf("%d of %d runs waited, and then %+v were left", waiting, n, left)
	}
	return goroutines, float64(r.Reads()) / float64(n)
}

func TestWaitingRunsHoldNoGoroutineAndDoNotRescan(t *testing.T) {
	_, few := waitAndWake(t, 10)
	if goroutines, many := waitAndWake(t, 2000); goroutines > 0 || many != few {
		t.Errorf("2000 runs held %d goroutines and read %v events each; 10 runs read %v each", goroutines, many, few)
	}
}

func BenchmarkWaiting(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				goroutines, reads := waitAndWake(b, n)
				b.ReportMetric(float64(goroutines), "goroutines")
				b.ReportMetric(reads, "reads/run")
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/run")
		})
	}
}
