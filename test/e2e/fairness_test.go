package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

// writeRivals writes the rules "busy" and "other", with one step each.
func writeRivals(n *natrontest.Natron, busyStep, otherStep string) {
	n.Write("rules/a.yaml", fmt.Sprintf(`
rules:
  - {name: busy, on: busy, key: "${{ data.n }}", steps: [%s]}
  - {name: other, on: other, steps: [%s]}
`, busyStep, otherStep))
}

func startBusyRuns(t *testing.T, n *natrontest.Natron, count int) {
	t.Helper()
	var events []api.Submission
	for i := range count {
		events = append(events, api.Submission{Tag: "busy", Data: fmt.Appendf(nil, `{"n": %d}`, i)})
	}
	_, err := n.Client().Send(t.Context(), events)
	must(t, err)
}

func wantAllSucceeded(t *testing.T, runs []reactor.Run) {
	t.Helper()
	for _, run := range runs {
		if run.Status != "succeeded" {
			t.Fatalf("run %s of %s is %s: %s", run.ID, run.Rule, run.Status, run.Reason)
		}
	}
}

func wantOtherSucceeds(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	n.MustRun("send", "other")
	wantAllSucceeded(t, n.AwaitRuns(reactor.Query{Rule: "other"}, 1))
}

func TestLongCommandsHoldUpNoOtherRule(t *testing.T) {
	t.Parallel()
	n := natrontest.New(t, "")
	writeRivals(n,
		`{exec: {command: [sh, -c, "echo >> started; exec sleep 300"]}}`,
		`{exec: {command: ["true"]}, timeout: 10s}`)
	started := n.Write("started", "")
	n.Start()
	defer n.Stop() // which ends the commands

	startBusyRuns(t, n, 600)
	n.Eventually(func() error {
		if count := len(read(t, started)); count < 32 {
			return fmt.Errorf("%d commands have started", count)
		}
		return nil
	})
	wantOtherSucceeds(t, n)
	wantEqual(t, "the busy rule's commands", len(read(t, started)), 32)
}

func TestSlowRequestsHoldUpNoOtherRule(t *testing.T) {
	t.Parallel()
	var stuck atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			stuck.Add(1)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	n := natrontest.New(t, "")
	writeRivals(n,
		fmt.Sprintf(`{http: {url: "%s/slow", request_timeout: 1h}}`, server.URL),
		fmt.Sprintf(`{http: {url: "%s/quick"}, timeout: 10s}`, server.URL))
	n.Start()

	startBusyRuns(t, n, 600)
	n.Eventually(func() error {
		if count := stuck.Load(); count < 64 {
			return fmt.Errorf("%d requests have come", count)
		}
		return nil
	})
	wantOtherSucceeds(t, n)
	wantEqual(t, "the busy rule's requests", stuck.Load(), 64)
}

func TestTheWaitForATurnIsNotPartOfTheTimeout(t *testing.T) {
	t.Parallel()
	n := natrontest.New(t, "")
	writeRivals(n, `{exec: {command: [sleep, "1"]}, timeout: 5s}`, `{sleep: 0s}`)
	n.Start()

	const runs = 8 * 32 // so the last wait seven seconds
	startBusyRuns(t, n, runs)
	wantAllSucceeded(t, n.AwaitRuns(reactor.Query{Rule: "busy"}, runs))
}

func TestLongRunnersHoldUpNoOtherRule(t *testing.T) {
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	s := newSite(t, "")
	s.attach(master)
	writeRivals(s.Natron,
		`{runner: {fun: test.sleep, arg: [60]}}`,
		`{runner: {fun: test.arg}, timeout: 30s}`)
	s.Start()

	startBusyRuns(t, s.Natron, 100)
	s.AwaitRuns(reactor.Query{Rule: "busy", Status: "waiting"}, 4)
	wantOtherSucceeds(t, s.Natron)
}
