package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

// A renderSink takes a file's name for its reactions: a_c has a and c, in the
// order of the alphabet. The files broken, away and slow have trouble first.
type renderSink struct{}

func (renderSink) Kind() sinks.Kind { return sinks.Kind{Name: ruleset.KindRender} }

func (renderSink) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	file := call.Args.String("file")
	switch {
	case file == "broken":
		return sinks.Outcome{}, errors.New("broken")
	case file == "away":
		return sinks.Outcome{}, sinks.Unreachable(errors.New("away"))
	case file == "slow" && call.State == nil:
		return parkFor(call, time.Hour), nil
	}
	var outcome sinks.Outcome
	for what := range strings.SplitSeq(file, "_") {
		outcome.Then = append(outcome.Then, sinks.Step{ID: what, Kind: "do", Args: sinks.Args{"what": what}, Order: what})
	}
	return outcome, nil
}

func parkFor(call sinks.Call, d time.Duration) sinks.Outcome {
	return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage("{}"), Wake: call.Now.Add(d)}}
}

// loadScripts loads reactor files that listen to go, with the items of salt.reactor_options.
func loadScripts(t testing.TB, options string, files ...string) *ruleset.Set {
	t.Helper()
	opts := ruleset.Options{Sinks: []sinks.Sink{doSink{}, renderSink{}}, Vars: map[string]any{"site": "ams"}}
	opts.ScriptOptions = yamlfile.Parse("natron.yaml", []byte("["+options+"]"), new(diagnostic.List))[0].Items()
	for _, file := range files {
		opts.Scripts = append(opts.Scripts, ruleset.Script{Name: file, Tag: "go", Ref: file})
	}
	set, err := ruleset.Load(nil, opts)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func withScripts(t *testing.T, options string, files []string, example func(*rig)) {
	t.Helper()
	for name, upset := range upsets {
		t.Run(name, func(t *testing.T) {
			r := &rig{t: t, upset: upset, on: map[string]func(sinks.Call) (sinks.Outcome, error){}}
			r.Sim = sim.New(sim.Config{Rules: loadScripts(t, options, files...), Start: epoch, Answer: r.answer})
			example(r)
		})
	}
}

func TestReactionsTakeTurnsAcrossFiles(t *testing.T) {
	withScripts(t, "{rule: c, throttle: {limit: 9, per: 1h}}", []string{"b_e", "broken", "away", "c", "a_d"}, func(r *rig) {
		r.send("go", "m")
		r.wantCalls("a@0s", "b@0s", "c@0s", "d@0s", "e@0s")
	})
}

func TestTurnsSurviveACrashAtAnyPoint(t *testing.T) {
	for steps := 0; ; steps++ {
		r := &rig{t: t}
		r.Sim = sim.New(sim.Config{Rules: loadScripts(t, "", "b_e", "c", "a_d"), Start: epoch, Answer: r.answer})
		r.Store(r.event("go", "m"))
		for range steps {
			if !r.Step() {
				return
			}
		}
		r.Crash()
		r.Settle()
		r.calls = slices.Compact(r.calls) // a call in flight is made again
		r.wantCalls("a@0s", "b@0s", "c@0s", "d@0s", "e@0s")
	}
}

func TestTurnsOutlastAnOutageOfTheMaster(t *testing.T) {
	withScripts(t, "", []string{"b", "a"}, func(r *rig) {
		r.on["a"] = func(sinks.Call) (sinks.Outcome, error) { return sinks.Outcome{}, sinks.Unreachable(errors.New("down")) }
		r.send("go", "m")
		r.pass(10 * time.Minute)
		r.wantRuns("waiting", "waiting")
		delete(r.on, "a")
		r.pass(time.Minute)
		r.wantRuns("succeeded", "succeeded")
		if last := r.calls[len(r.calls)-1]; !strings.HasPrefix(last, "b@") {
			r.t.Fatalf("the last call was %s", last)
		}
	})
}

func TestAFileThatHangsDelaysOthersOnce(t *testing.T) {
	r := &rig{t: t, upset: upsets["calm"]}
	r.Sim = sim.New(sim.Config{Rules: loadScripts(t, "", "slow", "b", "a"), Start: epoch, Answer: r.answer})
	r.send("go", "m", "m")
	r.pass(time.Minute)
	r.wantCalls("a@30s", "b@30s", "a@30s", "b@30s")
}

func TestAFileThatIsHeldBackDelaysNoOther(t *testing.T) {
	withScripts(t, "{rule: a, debounce: {quiet: 5s}}", []string{"a", "b"}, func(r *rig) {
		r.send("go", "m", "m")
		r.pass(time.Minute)
		r.wantCalls("b@0s", "b@0s", "a@5s")
	})
}

func TestRunsKeepTheOptionsTheyBeganWith(t *testing.T) {
	const options = `{rule: "*", key: "${{ vars.site }}", debounce: {quiet: 1s}}, {rule: a, debounce: {quiet: 1m}}`
	withScripts(t, options, []string{"a"}, func(r *rig) {
		r.send("go", "m", "n")
		r.SetRules(loadScripts(r.t, "", "a"))
		r.settle()
		r.pass(time.Hour)
		r.wantCalls("a@1m0s")
		if key := r.Runs()[0].Key; key != "ams" {
			r.t.Fatalf("the key is %q", key)
		}
	})
}

func TestDetachedStep(t *testing.T) {
	withScripts(t, "", []string{"a_b"}, func(r *rig) {
		problem := errors.New("no such runner")
		r.on["a"] = func(call sinks.Call) (sinks.Outcome, error) {
			if call.State != nil {
				return sinks.Outcome{Result: "late"}, problem
			}
			outcome := parkFor(call, time.Minute)
			outcome.Park.Detach = true
			return outcome, nil
		}
		r.send("go", "m", "m")
		r.wantCalls("a@0s", "b@0s", "a@0s", "b@0s")
		r.wantRuns("succeeded", "succeeded")

		r.pass(time.Minute)
		r.wantCalls("a@1m0s", "a@1m0s")
		r.wantRuns("succeeded", "failed step a of run 1-1 failed after the run had gone on: no such runner", "succeeded", "failed")
		r.wantEvents("natron/run/a_b/failed", 2)
		if result := string(r.Filed(id("1-1")).Steps[1].Result); result != `"late"` {
			r.t.Fatalf("the step's result is %s", result)
		}

		r.must(r.retry("1-1.2"))
		r.pass(time.Minute)
		r.wantCalls("a@1m0s", "a@2m0s")
		r.wantFailed(2)

		problem = nil
		r.must(r.retry("1-1.2"))
		r.send("go", "m")
		r.pass(time.Minute)
		r.wantCalls("a@2m0s", "a@2m0s", "b@2m0s", "a@3m0s", "a@3m0s")
		r.wantRuns("succeeded", "succeeded", "succeeded", "failed", "succeeded")
		r.wantFailed(1)
		if open := r.Engine.Needs().Events; len(open) != 1 {
			r.t.Fatalf("these events are still needed: %v", open)
		}
	})
}

func TestReactorFilesHaveRoomForLongChains(t *testing.T) {
	for options, depth := range map[string]int{"": 128, "{rule: a, max_depth: 200}": 200} {
		var jobs []string
		r := &rig{t: t, on: map[string]func(sinks.Call) (sinks.Outcome, error){
			"a": func(call sinks.Call) (sinks.Outcome, error) {
				jobs = []string{call.Key}
				return sinks.Outcome{Jobs: jobs}, nil
			},
		}}
		r.Sim = sim.New(sim.Config{Rules: loadScripts(t, options, "a"), Start: epoch, Answer: r.answer})
		for range depth + 1 {
			event := r.event("go", "m")
			event.Jobs = jobs
			r.Send(event)
		}
		r.wantRuns(append(slices.Repeat([]string{"succeeded"}, depth), "skipped loop")...)
	}
}
