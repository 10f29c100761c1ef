package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

var epoch = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// The rules of these tests have two kinds of step: do, and post, which is a
// courier's. The sim hands the calls of both to rig.answer.
type (
	doSink   struct{ sinks.Sink }
	postSink struct{ sinks.Courier }
)

func (doSink) Kind() sinks.Kind {
	return sinks.Kind{Name: "do", Keys: []sinks.Key{{Name: "what", Type: sinks.String}}}
}

func (postSink) Kind() sinks.Kind { return sinks.Kind{Name: "post", Keys: doSink{}.Kind().Keys} }

// targetsSink lists the minions of an each. For the rig, a target is their ids with spaces between.
type targetsSink struct{ sinks.Sink }

func (targetsSink) Kind() sinks.Kind {
	return sinks.Kind{Name: ruleset.KindTargets, Keys: []sinks.Key{{Name: "tgt", Type: sinks.String}}}
}

func load(t testing.TB, text string) *ruleset.Set {
	t.Helper()
	set, err := ruleset.Parse("rules.yaml", []byte("rules:\n"+text), ruleset.Options{Sinks: []sinks.Sink{doSink{}, postSink{}, targetsSink{}}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

type rig struct {
	*sim.Sim
	t testing.TB
	// upset is done to the engine after each thing that the test does.
	upset func(*sim.Sim)
	// on gives the outcome of the steps with each `what`. Others succeed, but for "fail".
	on    map[string]func(sinks.Call) (sinks.Outcome, error)
	calls []string // what@when
	sent  int
}

func newRig(t testing.TB, text string) *rig {
	t.Helper()
	r := &rig{t: t, upset: func(*sim.Sim) {}, on: map[string]func(sinks.Call) (sinks.Outcome, error){}}
	r.Sim = sim.New(sim.Config{Rules: load(t, text), Start: epoch, Answer: r.answer})
	r.Settle()
	return r
}

var upsets = map[string]func(*sim.Sim){
	"calm":       func(*sim.Sim) {},
	"crashing":   (*sim.Sim).Crash,
	"compacting": func(s *sim.Sim) { s.Compact(); s.Crash() },
}

// eachWay runs an example three times. Crashes and snapshots must not show.
func eachWay(t *testing.T, text string, example func(*rig)) {
	t.Helper()
	for name, upset := range upsets {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, text)
			r.upset = upset
			example(r)
		})
	}
}

func (r *rig) answer(kind string, call sinks.Call) (sinks.Outcome, error) {
	if kind == ruleset.KindTargets {
		return sinks.Outcome{Result: verdict.Listing{Minions: strings.Fields(call.Args.String("tgt"))}}, nil
	}
	what := call.Args.String("what")
	r.calls = append(r.calls, fmt.Sprintf("%s@%s", what, call.Now.Sub(epoch)))
	if answer := r.on[what]; answer != nil {
		return answer(call)
	}
	if what == "fail" {
		return sinks.Outcome{}, errors.New("no")
	}
	return sinks.Outcome{Result: map[string]any{"what": what}}, nil
}

// breaks has the steps with these `what`s fail, until mend is called.
func (r *rig) breaks(whats ...string) {
	for _, what := range whats {
		r.on[what] = func(sinks.Call) (sinks.Outcome, error) { return sinks.Outcome{}, errors.New("broken") }
	}
}

func (r *rig) mend() { clear(r.on) }

// event makes an event from a minion, with data.n counting from 1.
func (r *rig) event(tag, minion string) bus.Event {
	r.sent++
	data := fmt.Appendf(nil, `{"id":%q,"n":%d}`, minion, r.sent)
	return bus.Event{ID: "e" + strconv.Itoa(r.sent), Tag: tag, Data: data, Source: bus.SourceSalt, Minion: minion}
}

func (r *rig) settle() {
	r.Settle()
	r.upset(r.Sim)
	r.Settle()
}

func (r *rig) send(tag string, minions ...string) {
	for _, minion := range minions {
		r.Store(r.event(tag, minion))
		r.settle()
	}
}

func (r *rig) pass(d time.Duration) {
	r.Advance(d)
	r.settle()
}

func (r *rig) outage(d time.Duration) {
	r.Jump(d)
	r.Crash()
	r.settle()
}

func (r *rig) reload(text string) {
	r.SetRules(load(r.t, text))
	r.settle()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	r.settle()
}

func (r *rig) refused(err error, want string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func id(text string) engine.RunID {
	id, _ := engine.ParseRunID(text)
	return id
}

func (r *rig) retry(run string) error   { return r.Retry(id(run), engine.RetryOptions{}) }
func (r *rig) dismiss(run string) error { return r.Act(audit.Dismiss, id(run), "ann") }

func (r *rig) lift(silence string) error {
	return r.Do(engine.Command{Action: audit.Unsilence, By: sim.Person("ann"), Silence: engine.Silence{ID: silence}})
}

// wantCalls checks the calls since it was last used.
func (r *rig) wantCalls(want ...string) {
	r.t.Helper()
	if !slices.Equal(r.calls, want) {
		r.t.Fatalf("calls:\n got %q\nwant %q", r.calls, want)
	}
	r.calls = nil
}

// wantRuns checks how "status reason" begins for each run.
func (r *rig) wantRuns(want ...string) {
	r.t.Helper()
	var got []string
	for _, run := range r.Runs() {
		got = append(got, fmt.Sprintf("%s %s", run.Status, run.Reason))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		r.t.Fatalf("runs:\n got %q\nwant %q", got, want)
	}
}

func (r *rig) wantEvents(tag string, want int) {
	r.t.Helper()
	got := slices.DeleteFunc(slices.Clone(r.Events()), func(e bus.Event) bool { return e.Tag != tag })
	if len(got) != want {
		r.t.Fatalf("got %d events on %s, want %d", len(got), tag, want)
	}
}

func (r *rig) wantFailed(want int) {
	r.t.Helper()
	if got := r.Engine.Stats().Failed; got != want {
		r.t.Fatalf("%d runs need attention, want %d", got, want)
	}
}
