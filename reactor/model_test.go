package reactor

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/noise"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

var modelSeeds = flag.Uint64("seeds", 3, "how many random histories to put the real driver through")

// Each job makes a value, parks with a large state, hears its own reply, and then
// uses the value. The guard must sleep through it all.
const modelRules = `
rules:
  - name: job
    on: job
    key: ${{ data.key }}
    stale_after: 1h
    steps:
      - id: make
        work: {do: make, n: "${{ data.n }}"}
        timeout: 10m
      - work: {do: park, n: "${{ data.n }}"}
        timeout: 10m
      - emit:
          tag: reply
          data: {n: "${{ data.n }}"}
      - wait: {on: reply, if: next.payload.n == payload.n}
        timeout: 10m
      - work: {do: use, n: "${{ data.n }}", value: "${{ steps.make }}"}
        timeout: 10m
  - name: tally
    on: reply
    key: all
    debounce: {quiet: 30ms}
    steps:
      - work: {do: tally, value: "${{ join(map(events, string(.payload.n)), ' ') }}"}
  - name: guard
    on: guard
    steps:
      - sleep: 1h
`

// valueOf is small for most jobs, and large for some.
func valueOf(n int) string {
	size := []int{10, 100, 6 << 10, 400 << 10}[n%4]
	random := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, n))).Read(random) // it never fails
	return base64.RawURLEncoding.EncodeToString(random)
}

func keyOf(n int) int { return n % 3 }

// A witness is the sink of the model's rules. It records each call that is not a repeat.
type witness struct {
	t *testing.T

	mu      sync.Mutex
	calls   map[int][]string // by key
	last    map[int]string   // the Key of the latest call, by key
	tallied []string
}

const tallyKey = -1

func (*witness) Kind() sinks.Kind {
	return sinks.Kind{Name: "work", Keys: []sinks.Key{
		{Name: "do", Type: sinks.String},
		{Name: "n", Type: sinks.Int},
		{Name: "value", Type: sinks.String},
	}}
}

func (w *witness) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	n := call.Args.Int("n")
	w.record(call)
	switch call.Args.String("do") {
	case "make":
		return sinks.Outcome{Result: valueOf(n)}, nil
	case "park":
		state := fmt.Appendf(nil, "%q", valueOf(n+1))
		if call.State == nil {
			return sinks.Outcome{Park: &sinks.Park{State: state, Wake: call.Now.Add(20 * time.Millisecond)}}, nil
		}
		if !slices.Equal(call.State, state) {
			w.t.Errorf("job %d resumed with another state", n)
		}
	case "use":
		if call.Args.String("value") != valueOf(n) {
			w.t.Errorf("job %d was given another value", n)
		}
	}
	return sinks.Outcome{}, nil
}

func (w *witness) record(call sinks.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	action := call.Args.String("do")
	key := keyOf(call.Args.Int("n"))
	if action == "tally" {
		key = tallyKey
	}
	if w.last[key] == call.Key {
		if !call.Repeat && call.State == nil {
			w.t.Errorf("%s of run %s was called again without Repeat", action, call.Run.ID)
		}
		return
	}
	w.last[key] = call.Key
	if action == "tally" {
		w.tallied = append(w.tallied, strings.Fields(call.Args.String("value"))...)
		return
	}
	w.calls[key] = append(w.calls[key], fmt.Sprint(action, call.Args.Int("n")))
}

// A site is a server, and the process that may be running on it.
type site struct {
	*rig
	server  *embedded.Server
	conn    *nats.Conn
	witness *witness
	random  *rand.Rand

	watermarks string

	clockOff time.Duration
	want     map[int][]string // the calls for each key, in order
	jobs     int
	refusals int
}

const modelStoreSize = 2 << 20

func newSite(t *testing.T, seed uint64, text string, more ...sinks.Sink) *site {
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: quiet})
	must(t, err)
	t.Cleanup(server.Close)
	s := &site{
		rig:     &rig{t: t, text: text, sinks: more},
		server:  server,
		witness: &witness{t: t, calls: map[int][]string{}, last: map[int]string{}},
		random:  rand.New(rand.NewPCG(seed, 0)),
		want:    map[int][]string{},

		watermarks: filepath.Join(t.TempDir(), "watermarks"),
	}
	s.connect()
	s.launch()
	t.Cleanup(s.crash)
	return s
}

func (s *site) connect() {
	var err error
	s.conn, err = s.server.Connect()
	must(s.t, err)
	s.bus, err = bus.Open(s.t.Context(), s.conn, bus.Options{MaxSize: modelStoreSize, WatermarkFile: s.watermarks, Logger: quiet})
	must(s.t, err)
	store.Of(s.bus).Clock.Jump(s.clockOff)
}

// launch does not wait for the reactor, so that the next move may hit its recovery.
func (s *site) launch() {
	set, err := rules.Parse("rules.yaml", []byte(s.text), rules.Options{Sinks: append([]sinks.Sink{s.witness}, s.sinks...)})
	must(s.t, err)
	reactor := New(Config{Bus: s.bus, Rules: set, Logger: quiet})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := reactor.Run(ctx); err != nil {
			s.t.Error(err)
		}
	})
	s.Reactor = reactor
	s.stop = func() {
		cancel()
		running.Wait()
	}
}

// crash cuts the process off from the server wherever it is, and then ends it.
func (s *site) crash() {
	s.conn.Close()
	if t := s.term.Load(); t != nil {
		t.cancel()
	}
	s.stop()
	s.bus.Close()
}

func (s *site) publish(tag, data string) {
	e, err := bus.NewEvent(bus.SourceAPI, tag, []byte(data))
	must(s.t, err)
	s.eventually("an event is accepted", func() bool {
		err := s.bus.Publish(s.t.Context(), e)
		if !errors.Is(err, store.ErrFull) {
			must(s.t, err)
		}
		return err == nil
	})
}

func (s *site) sendJobs() {
	for range 1 + s.random.IntN(6) {
		s.jobs++
		n := s.jobs
		padding := noise.Text([]int{0, 0, 0, 100 << 10}[s.random.IntN(4)])
		s.publish("job", fmt.Sprintf(`{"n":%d,"key":%d,"padding":%q}`, n, keyOf(n), padding))
		for _, action := range []string{"make", "park", "use"} {
			s.want[keyOf(n)] = append(s.want[keyOf(n)], fmt.Sprint(action, n))
		}
	}
}

// fill stores events until even a small one is refused, as the engine's own then are.
func (s *site) fill() {
	for size := 128 << 10; size >= 16; {
		err := s.bus.Publish(s.t.Context(), s.event("noise", noise.Text(size)))
		if errors.Is(err, store.ErrFull) {
			s.refusals++
			size /= 8
		} else {
			must(s.t, err)
		}
	}
}

func (s *site) jump(d time.Duration) {
	s.clockOff += d
	store.Of(s.bus).Clock.Jump(d)
}

// move upsets the site in one way or another, or else calls work.
func (s *site) move(work func()) {
	by := []time.Duration{2 * time.Hour, 24 * time.Hour, 400 * 24 * time.Hour}[s.random.IntN(3)]
	switch s.random.IntN(12) {
	case 0, 1:
		s.crash()
		s.connect()
		s.launch()
	case 2: // the store fills while nothing runs
		s.crash()
		s.connect()
		s.fill()
		s.launch()
	case 3: // the clock is set back while nothing runs; forward, that would be an outage
		s.status()
		s.crash()
		s.connect()
		s.jump(-by)
		s.launch()
		s.status()
	case 4, 5:
		s.status()
		s.jump([]time.Duration{by, -by}[s.random.IntN(2)])
		s.status()
	case 6:
		s.stop()
		s.launch()
	default:
		work()
	}
}

// The real driver, on the real server, against a model that knows nothing of
// crashes, clocks, room or size: each job makes its calls once, and in order.
func TestRealDriverAgainstModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, seed, modelRules)
			defer s.describeIfFailed()
			s.publish("guard", "{}")
			s.sendJobs()
			for range 40 {
				s.move(s.sendJobs)
			}
			s.eventually("each job is tallied, or a run has failed", func() bool {
				status := s.status()
				s.witness.mu.Lock()
				defer s.witness.mu.Unlock()
				isIdle := status.Lag == 0 && status.Queued == 0 && status.Active <= 1
				isDone := isIdle && len(s.witness.tallied) >= s.jobs
				return isDone || status.Failed > 0
			})
			s.check()
		})
	}
}

func (s *site) describeIfFailed() {
	if !s.t.Failed() {
		return
	}
	s.t.Logf("%d jobs, %d tallied, status %+v, bus %v", s.jobs, len(s.witness.tallied), s.status(), s.bus.Ready())
	for _, run := range s.list(Query{}) {
		if run.Status != "succeeded" {
			s.t.Logf("run %s of %s is %s at step %d: %s", run.ID, run.Rule, run.Status, len(run.Steps), run.Reason)
		}
	}
}

func (s *site) check() {
	for _, status := range []string{"failed", "skipped"} {
		for _, run := range s.list(Query{Status: status}) {
			s.t.Errorf("run %s of %s has %s: %s", run.ID, run.Rule, status, run.Reason)
		}
	}
	if guard := s.show("1-1"); guard.Status != "waiting" {
		s.t.Errorf("the guard is %s", guard.Status)
	}
	s.stop()
	if !maps.EqualFunc(s.witness.calls, s.want, slices.Equal) {
		s.t.Errorf("calls:\n got %v\nwant %v", s.witness.calls, s.want)
	}
	tallied := slices.Sorted(slices.Values(s.witness.tallied))
	if len(tallied) != s.jobs || len(slices.Compact(tallied)) != s.jobs {
		s.t.Errorf("%d jobs sent these replies: %v", s.jobs, s.witness.tallied)
	}
	s.t.Logf("%d jobs, and %d events refused by a full store", s.jobs, s.refusals)
}
