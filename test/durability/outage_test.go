package durability

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

// stepTimeout is longer than a clean stop waits for the steps in flight.
const stepTimeout = 12 * time.Second

// A stuckStep never ends by itself until it is freed.
type stuckStep struct {
	yaml string
	// atOnce is how many calls of one rule the sink lets through.
	atOnce int
	// keys returns the idempotency key of each call so far.
	keys func() []string
	free func()
}

// stuckRequest has a server that is slow to recover: once freed, it turns away
// the first call with each key. So one last try is not enough for a step.
func stuckRequest(t *testing.T, n *natrontest.Natron) stuckStep {
	var (
		mu         sync.Mutex
		keys       []string
		turnedAway sync.Map
	)
	freed := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Idempotency-Key")
		mu.Lock()
		keys = append(keys, key)
		mu.Unlock()
		select {
		case <-freed:
			if _, isRepeat := turnedAway.LoadOrStore(key, true); !isRepeat {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() {
		n.Kill()
		server.Close()
	})
	return stuckStep{
		yaml:   fmt.Sprintf("http: {url: %q}", server.URL),
		atOnce: 64,
		keys: func() []string {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(keys)
		},
		free: func() { close(freed) },
	}
}

func stuckCommand(t *testing.T, n *natrontest.Natron) stuckStep {
	keys := n.Write("keys", "")
	stuck := n.Write("stuck", "")
	return stuckStep{
		yaml:   `exec: {command: [sh, -c, 'echo "$NATRON_IDEMPOTENCY_KEY" >> keys; while [ -e stuck ]; do sleep 1; done']}`,
		atOnce: 32,
		keys: func() []string {
			text, err := os.ReadFile(keys)
			must(t, err)
			return strings.Fields(string(text))
		},
		free: func() { must(t, os.Remove(stuck)) },
	}
}

// Of the 80 runs some are in flight at the outage, and the rest still wait for a turn.
func TestStepsAreTriedAgainAfterAnOutageLongerThanTheirTimeout(t *testing.T) {
	const runs = 80
	mostlyWaits(t)
	steps := map[string]func(*testing.T, *natrontest.Natron) stuckStep{"http": stuckRequest, "exec": stuckCommand}
	outages := map[string]func(*natrontest.Natron){"kill": (*natrontest.Natron).Kill, "stop": (*natrontest.Natron).Stop}
	for kind, newStep := range steps {
		for how, end := range outages {
			t.Run(kind+" at a "+how, func(t *testing.T) {
				t.Parallel()
				n := natrontest.New(t, "")
				step := newStep(t, n)
				n.Write("rules/a.yaml", fmt.Sprintf(
					`rules: [{name: r, on: work, key: "${{ data.n }}", steps: [{%s, timeout: %s}]}]`, step.yaml, stepTimeout))
				n.Start()
				var events []api.Submission
				for i := range runs {
					events = append(events, api.Submission{Tag: "work", Data: fmt.Appendf(nil, `{"n": %d}`, i)})
				}
				_, err := n.Client().Send(t.Context(), events)
				must(t, err)
				n.Eventually(func() error {
					if len(step.keys()) < step.atOnce {
						return errors.New("not all the calls that can start have started")
					}
					return nil
				})

				timeoutsPassed := time.After(stepTimeout + time.Second)
				end(n)
				<-timeoutsPassed
				step.free()
				n.Start()

				for _, run := range n.AwaitRuns(reactor.Query{}, runs) {
					if run.Status != "succeeded" {
						t.Fatalf("run %s is %s: %s", run.ID, run.Status, run.Reason)
					}
				}
				keys := step.keys()
				calls := len(keys)
				slices.Sort(keys)
				if distinct := len(slices.Compact(keys)); distinct != runs || calls < runs+step.atOnce {
					t.Errorf("%d calls had %d keys; want %d keys, and at least %d repeats", calls, distinct, runs, step.atOnce)
				}
			})
		}
	}
}

func TestAStepThatTimesOutSaysWhyItWaited(t *testing.T) {
	mostlyWaits(t)
	unwell := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "down for repairs", http.StatusServiceUnavailable)
	}))
	t.Cleanup(unwell.Close)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(silent.Close)
	refusing := refusingAddress(t, unwell)

	cases := []struct{ rule, step, cause string }{
		{rule: "refused", step: fmt.Sprintf(`http: {url: "http://%s"}`, refusing), cause: "connection refused"},
		{rule: "unwell", step: fmt.Sprintf(`http: {url: %q}`, unwell.URL), cause: "down for repairs"},
		{rule: "silent", step: fmt.Sprintf(`http: {url: %q}`, silent.URL), cause: "no answer before the step's timeout"},
		{rule: "slow", step: `exec: {command: [sh, -c, "echo waiting for the lock; sleep 60"]}`, cause: "waiting for the lock"},
	}
	n := natrontest.New(t, "")
	for _, c := range cases {
		n.Write("rules/"+c.rule+".yaml", fmt.Sprintf("rules: [{name: %s, on: work, steps: [{%s, timeout: 2s}]}]", c.rule, c.step))
	}
	n.Start()
	n.MustRun("send", "work")
	for _, c := range cases {
		run := n.AwaitRuns(reactor.Query{Rule: c.rule}, 1)[0]
		if run.Status != "failed" || !strings.Contains(run.Reason, c.cause) {
			t.Errorf("the run of %s is %s: %s", c.rule, run.Status, run.Reason)
		}
	}
}

// refusingAddress returns one on which nothing listens. A connection of the
// test's own holds the port, so that no other test can take it meanwhile.
func refusingAddress(t *testing.T, server *httptest.Server) string {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}
