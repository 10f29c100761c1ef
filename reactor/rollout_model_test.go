package reactor

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/natron/natron/internal/testrig/hosts"
	"github.com/natron/natron/sinks"
)

const modelHosts = 150

// Each host keeps a value, which may be large, from its first step to its last.
var rolloutRules = fmt.Sprintf(`
rules:
  - name: roll
    on: roll
    steps:
      - each:
          items: ${{ 1..%d }}
          batch: [1, 2, 4]
          steps: [call: {flow: patch, with: {host: "${{ item }}"}}]
          between: [sleep: 1ms]
flows:
  - name: patch
    inputs: {host: {type: number}}
    steps:
      - {id: drain, host: {n: "${{ inputs.host }}"}}
      - parallel: {long: [sleep: 20ms], short: [sleep: 1ms]}
      - host: {n: "${{ inputs.host }}", value: "${{ steps.drain }}"}
`, modelHosts)

// hostSink begins a host if it has no value, and else finishes it.
type hostSink struct{ *hosts.Fleet }

func (hostSink) Kind() sinks.Kind {
	return sinks.Kind{Name: "host", Keys: []sinks.Key{{Name: "n", Type: sinks.Int}, {Name: "value", Type: sinks.String}}}
}

func (h hostSink) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	n := call.Args.Int("n")
	const kinds = 3 // which leaves out the largest value
	value := valueOf(n % kinds)
	switch call.Args.String("value") {
	case "":
		h.Begin(n, call.Key)
		return sinks.Outcome{Result: value}, nil
	case value:
		return sinks.Outcome{}, h.Finish(n, call.Key)
	}
	return sinks.Outcome{}, errors.New("the host was given another's value")
}

// Through crashes, jumps of the clock, a full store and retries, each host is begun
// once and finished once, and no more than a wave is under way.
func TestRolloutOnTheRealDriver(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			fleet := hosts.New(t, seed, modelHosts, 4)
			s := newSite(t, seed, rolloutRules, hostSink{fleet})
			defer s.describeIfFailed()
			s.publish("roll", "{}")
			s.eventually("the rollout has begun", func() bool { return fleet.Calls() > 0 })
			for !fleet.IsDone() && !t.Failed() {
				s.move(func() { s.awaitCalls(fleet, 1+s.random.IntN(12)) })
			}
			s.eventually("the rollout has succeeded", func() bool { return s.show("1-1").Status == "succeeded" })
		})
	}
}

// awaitCalls retries the rollout whenever it has failed, until the fleet has had so many more calls.
func (s *site) awaitCalls(fleet *hosts.Fleet, more int) {
	wanted := fleet.Calls() + more
	s.eventually("the rollout goes on", func() bool {
		if s.status().Failed > 0 {
			must(s.t, s.Retry(s.t.Context(), "1-1", "ann"))
		}
		return fleet.Calls() >= wanted || fleet.IsDone()
	})
}
