package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/hosts"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const rolloutRules = `
rules:
  - name: roll
    on: roll
    steps:
      - each:
          items: ${{ 1..%[2]d }}
          batch: [1, 2, 5]
          steps: [call: {flow: patch, with: {host: "${{ item }}"}}]
          between: [sleep: 1ms]
flows:
  - name: patch
    inputs: {host: {type: number}}
    steps:
      - http: {url: "%[1]s/begin/${{ inputs.host }}", method: POST}
      - sleep: 30ms
      - http: {url: "%[1]s/finish/${{ inputs.host }}", method: POST}
`

// A rollout is the run 1-1, and the hosts that it works on.
type rollout struct {
	*hosts.Fleet
	t      *testing.T
	rules  string
	random *rand.Rand
}

func newRollout(t *testing.T, count int) *rollout {
	r := &rollout{Fleet: hosts.New(t, 1, count, 5), t: t, random: rand.New(rand.NewPCG(5, 5))}
	mux := http.NewServeMux()
	mux.HandleFunc("/{action}/{host}", func(w http.ResponseWriter, req *http.Request) {
		host, _ := strconv.Atoi(req.PathValue("host"))
		key := req.Header.Get("Idempotency-Key")
		if req.PathValue("action") == "begin" {
			r.Begin(host, key)
		} else if r.Finish(host, key) != nil {
			w.WriteHeader(http.StatusConflict)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r.rules = fmt.Sprintf(rolloutRules, server.URL, count)
	return r
}

// advance retries the rollout whenever it has failed, until the hosts have had some more calls.
func (r *rollout) advance(n *natrontest.Natron) {
	wanted := r.Calls() + 1 + r.random.IntN(30)
	n.Eventually(func() error {
		if r.Calls() >= wanted || r.IsDone() {
			return nil
		}
		status, err := n.Client().Status(r.t.Context())
		if err == nil && status.Failed > 0 {
			n.MustRun("runs", "retry", "1-1")
		}
		return errors.Join(err, fmt.Errorf("%d of %d calls have come", r.Calls(), wanted))
	})
}

func (r *rollout) finish(n *natrontest.Natron) {
	for !r.IsDone() {
		r.advance(n)
	}
	n.AwaitRuns(reactor.Query{Rule: "roll", Status: "succeeded"}, 1)
}

func TestKillsInARollout(t *testing.T) {
	keepsBusy(t, &crashQueue)
	r := newRollout(t, natrontest.Length(60, 800))
	n := natrontest.New(t, "")
	n.Write("rules/roll.yaml", r.rules)
	n.Start()
	n.MustRun("send", "roll")
	kills := 0
	for !r.IsDone() {
		r.advance(n)
		n.Kill()
		n.Start()
		kills++
	}
	r.finish(n)
	t.Logf("%d kills", kills)
}

func TestTakeoversInARollout(t *testing.T) {
	mostlyWaits(t)
	takeovers := natrontest.Length(2, 15)
	r := newRollout(t, 20*takeovers)
	c := newCluster(t, 3, "")
	for _, n := range c.instances {
		n.Write("rules/roll.yaml", r.rules)
	}
	c.start()
	owner, standby := c.roles()
	standby.MustRun("send", "roll")
	for range takeovers {
		r.advance(standby)
		owner.Kill()
		r.advance(standby)
		owner.Start()
		owner, standby = c.roles()
	}
	r.finish(owner)
}

// History then has children of a run that it knows nothing of.
func TestARolloutIsNotLostWithTheJournal(t *testing.T) {
	mostlyWaits(t)
	n := natrontest.New(t, "")
	n.Write("rules/roll.yaml", `rules: [{name: roll, on: roll, steps: [each: {items: [1, 2], steps: [{if: item == 2, approve: {}}]}]}]`)
	n.Start()
	n.MustRun("send", "roll")
	awaitStatus(n, func(s api.Status) bool { return s.Storage["history"] > 0 })
	n.Kill()
	must(t, os.RemoveAll(streamFolder(n, "JOURNAL")))
	if report := repairAndStart(t, n); !strings.Contains(report, "1 run (1-1 roll)") {
		t.Errorf("the report does not name the rollout alone:\n%s", report)
	}
	n.AwaitRuns(reactor.Query{Status: "failed"}, 1)
	n.MustRun("runs", "retry", "1-1")
	n.Eventually(func() error {
		if out, code := n.Run("runs", "approve", "1-1"); code != 0 {
			return errors.New(out)
		}
		return nil
	})
	n.AwaitRuns(reactor.Query{Status: "succeeded"}, 1)
}
