package durability

import (
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
)

func TestSoakIsFlat(t *testing.T) {
	t.Parallel()
	length, retain := natrontest.Length(9*time.Second, 30*time.Minute), natrontest.Length("1s", "1m")
	const samples = 90
	r := newReceiver(t)
	n := alone(r, "bus: {retain: "+retain+"}")
	n.Start()
	l := startLoad(r, 500*time.Millisecond, n) // some 50 events a second
	figures := map[string][]int{}
	tick := time.Tick(length / samples)
	for range samples {
		<-tick
		for name, figure := range map[string]int{"memory in MB": memory(t, n, "VmRSS"), "goroutines": goroutines(t, n), "disk in MB": disk(n)} {
			figures[name] = append(figures[name], figure)
		}
	}
	l.finish(n)
	for name, series := range figures {
		t.Logf("%s: %v", name, series)
		// Each rises and falls with collections, so a leak shows in its lows. The
		// first third is for warming up, which a short soak never gets past.
		middle, last := slices.Min(series[samples/3:samples/3*2]), slices.Min(series[samples/3*2:])
		if (fullLength || name == "goroutines") && last > middle+middle/10+10 {
			t.Errorf("%s: the low rose from %d to %d", name, middle, last)
		}
	}
	if !fullLength {
		awaitStatus(n, func(s api.Status) bool { return s.Storage["events"]+s.Storage["history"]+s.Storage["kept"] == 0 })
	}
}
