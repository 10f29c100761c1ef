package durability

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
)

func TestKillsLoseNothing(t *testing.T) {
	keepsBusy(t, &crashQueue)
	// After a kill JetStream reads all its files again, so one store for all
	// the kills would take ever longer to start.
	for seed := range natrontest.Length[uint64](1, 10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			killUnderLoad(t, natrontest.Length(10, 100), rand.New(rand.NewPCG(9, 9+seed)))
		})
	}
}

func killUnderLoad(t *testing.T, kills int, random *rand.Rand) {
	r := newReceiver(t)
	n := alone(r, "")
	n.Start()
	l := startLoad(r, 2*time.Millisecond, n)
	for i := range kills {
		// Most kills come after some amount of work, and the rest during recovery.
		if fresh, _ := r.counts(); i%5 != 4 {
			n.Eventually(r.has(fresh + 1 + random.IntN(1500)))
		}
		n.Kill()
		l.aim()
		if i%5 == 2 { // and once more, while the store is being opened
			starting, kill := context.WithTimeout(t.Context(), time.Duration(random.IntN(150))*time.Millisecond)
			_ = n.Command(starting, "serve").Run()
			kill()
		}
		n.Launch()
		l.aim(n)
	}
	checkRecord(t, n, l.finish(n))
	if _, repeats := r.counts(); repeats > kills*lanes {
		t.Errorf("%d calls were repeated, but %d kills can find only %d in flight", repeats, kills, kills*lanes)
	}
}

func TestCleanRestartsRepeatNothing(t *testing.T) {
	keepsBusy(t, &crashQueue)
	r := newReceiver(t)
	n := alone(r, "")
	n.Start()
	l := startLoad(r, 2*time.Millisecond, n)
	for range natrontest.Length(3, 20) {
		l.awaitProgress(n)
		n.Stop()
		l.aim()
		n.Start()
		l.aim(n)
	}
	checkRecord(t, n, l.finish(n))
	if _, repeats := r.counts(); repeats > 0 {
		t.Errorf("%d calls were repeated", repeats)
	}
}

// With a short retention, kills also land on purges, and on a bus that is empty.
func TestKillsDuringRetention(t *testing.T) {
	t.Parallel()
	awaitTurn(t, &crashQueue)
	random := rand.New(rand.NewPCG(4, 4))
	r := newReceiver(t)
	n := alone(r, "bus: {retain: 1s}")
	n.Start()
	l := startLoad(r, 50*time.Millisecond, n)
	for range natrontest.Length(3, 20) {
		fresh, _ := r.counts()
		n.Eventually(r.has(fresh + 1500 + random.IntN(1500)))
		n.Kill()
		l.aim()
		n.Launch()
		l.aim(n)
	}
	accepted := l.finish(n)
	awaitStatus(n, func(s api.Status) bool { return s.Storage["events"] == 0 })
	n.Kill()
	n.Start()
	_, err := n.Client().Send(t.Context(), []api.Submission{work("afterwards", 0)})
	must(t, err)
	n.Eventually(r.has(callsPerEvent * (accepted + 1)))
}
