package durability

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
)

const backlogRules = `
rules:
  - name: report
    on: host/*
    steps:
      - http:
          url: http://%s/${{ data.n }}
        timeout: 1d
  - name: broken
    on: broken
    steps:
      - sleep: ${{ data.absent }}
`

const maxResident = 300 // MB

func TestBacklogBehindADeadSink(t *testing.T) {
	keepsBusy(t, &mainQueue)
	const batchSize = 1000
	queued := natrontest.Length(3*batchSize, 1_000_000)
	sink := natrontest.FreeAddresses(t, 1)[0]
	r := newReceiver(t)
	n := alone(r, "")
	n.Write("rules/backlog.yaml", fmt.Sprintf(backlogRules, sink))
	n.Start()
	n.Run("send", "broken", "--wait")

	// The times are reported and never asserted: a busy machine would fail them.
	timed := func(what string, do func()) {
		began := time.Now()
		do()
		t.Logf("%s took %s; %d MB resident, at most %d", what, time.Since(began).Round(time.Millisecond), memory(t, n, "VmRSS"), memory(t, n, "VmHWM"))
		if peak := memory(t, n, "VmHWM"); fullLength && peak > maxResident {
			t.Errorf("%s: %d MB were resident", what, peak)
		}
	}
	sent := 0
	otherRules := func() {
		for range natrontest.Length(20, 200) {
			_, err := n.Client().Send(t.Context(), []api.Submission{work("other", sent)})
			must(t, err)
			sent++
		}
		n.Eventually(r.has(callsPerEvent * sent))
	}
	timed("other rules, with no backlog,", otherRules)
	timed("queueing", func() {
		for first := 0; first < queued; first += batchSize {
			batch := make([]api.Submission, batchSize)
			for i := range batch {
				host := fmt.Sprintf("web%07d.example.com", first+i)
				batch[i] = api.Submission{Tag: "host/" + host, Key: host, Data: fmt.Appendf(nil, `{"id":%q,"n":%d}`, host, first+i)}
			}
			_, err := n.Client().Send(t.Context(), batch)
			must(t, err)
		}
		awaitStatus(n, func(s api.Status) bool { return s.Lag == 0 && s.Queued+s.Active == queued })
	})
	timed("other rules, beside the backlog,", otherRules)
	for _, args := range [][]string{{"events"}, {"runs"}, {"runs", "--status", "failed"}} {
		timed(fmt.Sprint("natron ", args), func() { n.MustRun(args...) })
	}
	n.Kill()
	timed("starting after kill -9", func() { n.Start() })

	var mu sync.Mutex
	calls := map[string]int{}
	listener, err := net.Listen("tcp", sink)
	must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		calls[req.URL.Path]++
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()
	timed("draining", func() {
		for left := queued; left > 0; { // for as long as it gets shorter
			s := awaitStatus(n, func(s api.Status) bool { return s.Queued+s.Active <= left*9/10 })
			left = s.Queued + s.Active
		}
	})
	timed("natron [runs --status failed], drained,", func() { n.MustRun("runs", "--status", "failed") })
	mu.Lock()
	defer mu.Unlock()
	for i := range queued {
		if got := calls[fmt.Sprint("/", i)]; got != 1 {
			t.Fatalf("the call for event %d came %d times", i, got)
		}
	}
}
