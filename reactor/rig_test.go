package reactor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

// testRules has a rule for each state that a run can be left in.
const testRules = `
rules:
  - name: echo
    on: echo
    steps:
      - say:
          text: ${{ data.text }}
  - name: fragile
    on: fragile
    steps:
      - say: {text: before}
      - say:
          text: ${{ data.text }}
          fragile: true
  - name: gate
    on: gate
    key: one
    steps:
      - approve: {text: Go on}
      - say:
          text: ${{ data.text }}
  - name: shout
    on: shout
    steps:
      - emit: # an emitted event is in the journal whole
          tag: unheard
          data: {text: "${{ data.text }}"}
  - name: chain
    on: chain
    steps:
      - emit:
          tag: echo
          data: {text: caused}
`

// A speaker is a sink that returns its text. Its fragile steps fail until it is mended.
type speaker struct {
	mended atomic.Bool
	calls  atomic.Int64
}

func (*speaker) Kind() sinks.Kind {
	return sinks.Kind{Name: "say", Keys: []sinks.Key{{Name: "text", Type: sinks.String}, {Name: "fragile", Type: sinks.Bool}}}
}

func (s *speaker) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	if s.calls.Add(1); call.Args.Bool("fragile") && !s.mended.Load() {
		return sinks.Outcome{}, errors.New("broken")
	}
	return sinks.Outcome{Result: call.Args.String("text")}, nil
}

// A rig is a reactor on the real embedded server.
type rig struct {
	*Reactor
	speaker
	t    *testing.T
	bus  *bus.Bus
	stop func()

	text   string       // the rules
	sinks  []sinks.Sink // beside the speaker
	logged logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, opts bus.Options) *rig { return newRigWith(t, opts, testRules) }

func newRigWith(t *testing.T, opts bus.Options, text string, more ...sinks.Sink) *rig {
	t.Parallel()
	r := &rig{t: t, text: text, sinks: more}
	r.openBus(opts)
	r.start()
	return r
}

// openBus gives the rig a new, empty bus on a server of its own.
func (r *rig) openBus(opts bus.Options) {
	t := r.t
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: quiet})
	must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	opts.Logger = quiet
	r.bus, err = bus.Open(t.Context(), conn, opts)
	must(t, err)
	t.Cleanup(r.bus.Close)
}

func (r *rig) start() {
	set, err := rules.Parse("rules.yaml", []byte(r.text), rules.Options{Sinks: append([]sinks.Sink{&r.speaker}, r.sinks...)})
	must(r.t, err)
	r.Reactor = New(Config{Bus: r.bus, Rules: set, Logger: slog.New(slog.NewTextHandler(&r.logged, nil))})
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx); err != nil {
			r.t.Error(err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
	r.eventually("the reactor is ready", func() bool { return r.Ready() == nil })
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

// eventually polls, because retention and filing tell nobody what they have done.
func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatal("it never came about that " + what)
		}
	}
}

func (r *rig) event(tag, text string) bus.Event {
	e, err := bus.NewEvent(bus.SourceAPI, tag, fmt.Appendf(nil, `{"text":%q}`, text))
	must(r.t, err)
	return e
}

func (r *rig) send(tag, text string) (id string) {
	r.t.Helper()
	e := r.event(tag, text)
	must(r.t, r.bus.Publish(r.t.Context(), e))
	return e.ID
}

func (r *rig) list(q Query) (runs []Run) {
	r.t.Helper()
	for run, err := range r.Runs(r.t.Context(), q) {
		must(r.t, err)
		runs = append(runs, run)
	}
	return runs
}

// reach sends an event, and waits until its one run has a status.
func (r *rig) reach(status, tag, text string) (id string) {
	r.t.Helper()
	q := Query{Event: r.send(tag, text), Status: status}
	r.eventually("a run of "+tag+" is "+status, func() bool {
		for _, run := range r.list(q) {
			id = run.ID
		}
		return id != ""
	})
	return id
}

func (r *rig) show(id string) Run {
	r.t.Helper()
	run, err := r.Show(r.t.Context(), id)
	must(r.t, err)
	return run
}

// wantSaid waits for a run to end, having said text in its last step.
func (r *rig) wantSaid(id, text string) {
	r.t.Helper()
	var run Run
	r.eventually("run "+id+" is over", func() bool { run = r.show(id); return run.Over() })
	if run.Status != "succeeded" || string(run.Steps[len(run.Steps)-1].Result) != fmt.Sprintf("%q", text) {
		r.t.Errorf("run %s did not say %q: %+v", id, text, run)
	}
}

// status also makes sure that the engine has seen the clock, and that this is on record.
func (r *rig) status() Status {
	status, err := r.Status(r.t.Context())
	must(r.t, err)
	return status
}

func (r *rig) state(log *store.Log) store.State {
	state, err := log.State(r.t.Context())
	must(r.t, err)
	return state
}

// filed waits until history alone has the runs that have ended.
func (r *rig) filed() {
	r.eventually("runs are filed", func() bool {
		a, err := r.ask(r.t.Context(), question{Op: opRuns, Limit: 1000})
		must(r.t, err)
		for _, run := range a.Runs {
			if run.Status.Final() {
				return false
			}
		}
		return true
	})
}
