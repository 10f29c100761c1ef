package durability

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// relayRules make three calls for each event: two from its run, and one from a
// run that the first one causes. Each key numbers its events from 0.
const relayRules = `
rules:
  - name: relay
    on: work/*
    key: ${{ data.key }}
    steps:
      - http:
          url: %[1]s
          headers: &from
            Instance: ${{ secret("instance") }}
          json:
            lane: relay/${{ data.key }}
            place: ${{ 2 * data.n }}
      - emit:
          tag: echo/${{ data.key }}
          data:
            key: ${{ data.key }}
            n: ${{ data.n }}
      - http:
          url: %[1]s
          headers: *from
          json:
            lane: relay/${{ data.key }}
            place: ${{ 2 * data.n + 1 }}
  - name: echo
    on: echo/*
    key: ${{ data.key }}
    steps:
      - http:
          url: %[1]s
          headers: *from
          json:
            lane: echo/${{ data.key }}
            place: ${{ data.n }}
`

const callsPerEvent = 3

// A receiver is the outside world. It fails the test at any call that the
// guarantees rule out: in each lane, a call is the next one, or a repeat of the
// one before under the same Idempotency-Key.
type receiver struct {
	t   *testing.T
	url string

	mu      sync.Mutex
	lanes   map[string][]string // the Idempotency-Key of each place
	owners  map[string]string   // the lane and place of each Idempotency-Key
	late    map[[2]string]bool  // by instance and lane
	calls   map[string]int      // by instance
	fresh   int
	repeats int
	rewound bool
	latest  time.Time // of the last new call
	lull    time.Duration
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, lanes: map[string][]string{}, owners: map[string]string{}, late: map[[2]string]bool{}, calls: map[string]int{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) rules() string { return fmt.Sprintf(relayRules, r.url) }

// named is the config that has an instance say its name in each call. A secret
// does that without making the instances' rules differ.
func named(instance string) string { return "secrets: {instance: " + instance + "}\n" }

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var call struct {
		Lane  string
		Place int
	}
	if err := json.NewDecoder(req.Body).Decode(&call); err != nil {
		w.WriteHeader(http.StatusBadRequest) // the caller died half way
		return
	}
	key, instance, name := req.Header.Get("Idempotency-Key"), req.Header.Get("Instance"), fmt.Sprint(call)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[instance]++
	switch lane := r.lanes[call.Lane]; {
	case call.Place > len(lane):
		r.t.Errorf("call %s came before call %d", name, len(lane))
	case call.Place == len(lane):
		if other, used := r.owners[key]; used || key == "" {
			r.t.Errorf("call %s has the Idempotency-Key %q, as had %q", name, key, other)
		}
		r.lanes[call.Lane], r.owners[key] = append(lane, key), name
		r.fresh, r.lull, r.latest = r.fresh+1, max(r.lull, time.Since(r.latest)), time.Now()
	case lane[call.Place] != key:
		r.t.Errorf("call %s came again under another Idempotency-Key", name)
	case call.Place < len(lane)-1 && !r.rewound && !r.late[[2]string{instance, call.Lane}]:
		r.t.Errorf("call %s came again from %s after call %d, so it was not in flight", name, instance, len(lane)-1)
	default:
		delete(r.late, [2]string{instance, call.Lane})
		r.repeats++
	}
}

// excuse allows one late repeat in each lane from an instance that is paused.
// A call that it was in the middle of arrives when it wakes.
func (r *receiver) excuse(instance string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for lane := range r.lanes {
		r.late[[2]string{instance, lane}] = true
	}
}

// excuseAll allows late repeats from now on.
func (r *receiver) excuseAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rewound = true
}

// counts returns how many calls were new, and how many were repeats.
func (r *receiver) counts() (fresh, repeats int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fresh, r.repeats
}

// longestLull returns the longest time between new calls since it was last asked.
func (r *receiver) longestLull() (lull time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lull, r.lull = r.lull, 0
	return lull
}

func (r *receiver) callers() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.calls)
}

// has returns a check that count new calls have come.
func (r *receiver) has(count int) func() error {
	return func() error {
		if fresh, _ := r.counts(); fresh < count {
			return fmt.Errorf("%d of %d calls have come", fresh, count)
		}
		return nil
	}
}
