package durability

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const (
	senders       = 4
	keysPerSender = 8
	lanes         = 2 * senders * keysPerSender
	// maxAhead bounds the events that are accepted and not yet worked off.
	maxAhead = 300
)

func work(key string, n int) api.Submission {
	return api.Submission{Tag: "work/" + key, Key: fmt.Sprint(key, "/", n), Data: fmt.Appendf(nil, `{"key":%q,"n":%d}`, key, n)}
}

// A load sends events for relayRules as a careful client would: what is not
// accepted it sends again, and what is accepted never.
type load struct {
	*receiver
	clients  atomic.Pointer[[]*api.Client]
	accepted atomic.Int64
	ending   atomic.Bool
	senders  sync.WaitGroup
}

// startLoad sends small batches, at most one from each sender every interval.
func startLoad(r *receiver, interval time.Duration, to ...*natrontest.Natron) *load {
	l := &load{receiver: r}
	l.aim(to...)
	for i := range senders {
		l.senders.Go(func() { l.send(i, interval) })
	}
	r.t.Cleanup(l.senders.Wait)
	return l
}

// aim says which instances are up.
func (l *load) aim(instances ...*natrontest.Natron) {
	var clients []*api.Client
	for _, n := range instances {
		clients = append(clients, n.Client())
	}
	l.clients.Store(&clients)
}

func (l *load) send(sender int, interval time.Duration) {
	random, ctx := rand.New(rand.NewPCG(7, uint64(sender))), l.t.Context()
	var next [keysPerSender]int
	var batch []api.Submission
	for tick := time.Tick(interval); ctx.Err() == nil && (batch != nil || !l.ending.Load()); <-tick {
		if fresh, _ := l.counts(); batch == nil && int(l.accepted.Load())-fresh/callsPerEvent < maxAhead {
			for range 1 + random.IntN(12) {
				k := random.IntN(keysPerSender)
				batch = append(batch, work(fmt.Sprintf("k%d-%d", sender, k), next[k]))
				next[k]++
			}
		}
		if clients := *l.clients.Load(); batch != nil && len(clients) > 0 {
			attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
			if _, err := clients[random.IntN(len(clients))].Send(attempt, batch); err == nil {
				l.accepted.Add(int64(len(batch)))
				batch = nil
			}
			cancel()
		}
	}
}

// awaitProgress waits until events that have yet to be sent have been worked off.
func (l *load) awaitProgress(n *natrontest.Natron) {
	l.t.Helper()
	n.Eventually(l.has(callsPerEvent * (int(l.accepted.Load()) + 50)))
}

// finish ends the load, and waits for the calls of every accepted event.
func (l *load) finish(n *natrontest.Natron) (accepted int) {
	l.t.Helper()
	l.ending.Store(true)
	l.senders.Wait()
	accepted = int(l.accepted.Load())
	n.Eventually(l.has(callsPerEvent * accepted))
	if status := awaitStatus(n, idle); status.Failed > 0 {
		l.t.Errorf("runs failed: %+v", n.Runs(reactor.Query{Status: "failed"}))
	}
	fresh, repeats := l.counts()
	l.t.Logf("%d events accepted, %d calls made, %d repeated", accepted, fresh, repeats)
	return accepted
}

// checkRecord checks that each of count events is stored once, with its echo, and that each of those had one run.
func checkRecord(t *testing.T, n *natrontest.Natron, count int) {
	t.Helper()
	runsOf := map[string]int{}
	for _, run := range n.Runs(reactor.Query{}) {
		if runsOf[run.Events[0]]++; run.Status != "succeeded" {
			t.Errorf("run %s is %s: %s", run.ID, run.Status, run.Reason)
		}
	}
	for _, pattern := range []string{"work/*", "echo/*"} {
		events := n.Events(pattern)
		if len(events) != count {
			t.Errorf("%d events are stored under %s, not %d", len(events), pattern, count)
		}
		for _, e := range events {
			if runsOf[e.ID] != 1 {
				t.Fatalf("event %d, %s %s, has %d runs", e.Seq, e.Tag, e.Data, runsOf[e.ID])
			}
		}
	}
}

// alone returns an instance on the embedded server that has r's rules.
func alone(r *receiver, config string) *natrontest.Natron {
	n := natrontest.New(r.t, named("instance-a")+config)
	n.Write("rules/relay.yaml", r.rules())
	return n
}
