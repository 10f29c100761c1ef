package salt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/sinks"
)

// merging returns the salt step of a new process that merges jobs.
func (l lab) merging(t *testing.T) sinks.Sink {
	master := newDriver(t, l.salt.Config).master
	if err := master.masters.SetMergeJobs(true); err != nil {
		t.Fatal(err)
	}
	return master.Sinks()[0]
}

// planEchoes makes the first call of a step for each target.
func (l lab) planEchoes(t *testing.T, sink sinks.Sink, targets ...any) []*step {
	var steps []*step
	for i, target := range targets {
		args := sinks.Args{"fun": "test.echo", "arg": []any{"hello"}, "tgt": target}
		if _, isList := target.([]any); isList {
			args["tgt_type"] = "list"
		}
		s := l.step("salt", args, salttest.Patience)
		s.sink = sink
		s.call.Run.ID = fmt.Sprint("r", i)
		s.from = l.head()
		steps = append(steps, s.once(t))
	}
	return steps
}

// callTogether makes the next call of each step, as after one commit.
func callTogether(t *testing.T, steps ...*step) {
	var calls sync.WaitGroup
	for _, s := range steps {
		calls.Go(func() {
			release, err := s.sink.(sinks.Limited).Acquire(t.Context(), s.call)
			if err != nil {
				t.Error(err)
				return
			}
			defer release()
			s.once(t)
		})
	}
	calls.Wait()
}

// wantPublished checks the targets that a jid has gone out to, in order.
func (l lab) wantPublished(t *testing.T, jid string, want ...string) {
	t.Helper()
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}) // so that all earlier events are in
	var got []string
	for _, e := range l.matching(0, "salt/job/"+jid+"/new", "") {
		got = append(got, fmt.Sprint(wire.Fields(e.Data)["tgt"]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("job %s went to %q, want %q", jid, got, want)
	}
}

func (l lab) mergedJobs(t *testing.T) {
	t.Run("each has its own verdict", func(t *testing.T) {
		steps := l.planEchoes(t, l.merging(t), "web1", []any{"web2"}, "no key: 1", "web1")
		callTogether(t, steps...)
		steps[0].finish(t).want(t, "web1=ok").wantAt(t, `"hello"`, "minions", "web1", "return")
		steps[1].finish(t).want(t, "web2=ok")
		steps[2].finish(t).want(t, "", "no minion matches")
		steps[3].finish(t).want(t, "web1=ok")
		l.wantPublished(t, steps[0].jid(), "[no key: 1 web1 web2]")
		l.wantPublished(t, steps[3].jid(), "web1")
		for _, s := range steps[:2] {
			if len(s.call.Events) != 1 {
				t.Errorf("a step was handed %d events", len(s.call.Events))
			}
			if e := s.call.Events[0]; !slices.Contains(s.jobs, l.matching(0, e.Tag, "")[0].Jobs[0]) {
				t.Errorf("%s has none of the names %q", e.Tag, s.jobs)
			}
		}
	})
	t.Run("one is held meanwhile", func(t *testing.T) {
		steps := l.planEchoes(t, l.merging(t), "web1", "web2")
		steps[1].call.Held = sinks.Holds{{Minions: "web2", Reason: "silenced"}}
		callTogether(t, steps...)
		steps[0].finish(t).want(t, "web1=ok")
		steps[1].finish(t).want(t, "web2=skipped")
		l.wantPublished(t, steps[0].jid(), "web1")
	})
	t.Run("one is late, and past its timeout", func(t *testing.T) {
		steps := l.planEchoes(t, l.merging(t), "web1", "web2")
		steps[0].finish(t).want(t, "web1=ok")
		steps[1].call.Deadline = time.Now()
		steps[1].finish(t).want(t, "web2=ok")
		l.wantPublished(t, steps[0].jid(), "web1")
		l.wantPublished(t, steps[1].jid(), "web2")
	})
	for published, want := range [][]string{
		{"web2", "web1"}, // none before the crash
		{"web1", "web2"}, // one had joined
		{"[web1 web2]"},  // both had
	} {
		t.Run(fmt.Sprintf("a crash with %d sent", published), func(t *testing.T) {
			steps := l.planEchoes(t, l.merging(t), "web1", "web2")
			var lost []*step // the calls whose outcomes are never recorded
			for _, s := range steps[:published] {
				lost = append(lost, new(*s))
			}
			callTogether(t, lost...)

			restarted := l.merging(t)
			for _, s := range slices.Backward(steps) { // the later sending comes before web1's look
				s.sink = restarted
				s.call.Repeat = true
				s.finish(t).want(t, s.call.Args.String("tgt")+"=ok")
			}
			l.wantPublished(t, steps[0].jid(), want...)
		})
	}
}

func TestWhichJobsShareAJID(t *testing.T) {
	master := &Master{masters: masters.New(&wire.Config{}), config: &wire.Config{}}
	if err := master.masters.SetMergeJobs(true); err != nil {
		t.Fatal(err)
	}
	jidOf := func(change func(*sinks.Call)) string {
		call := sinks.Call{
			Run:  sinks.Run{ID: wire.NewJID(), Rule: "a", Depth: 1},
			Args: sinks.Args{"fun": "test.arg", "arg": []any{1}, "tgt": "m" + wire.NewJID()},
		}
		change(&call)
		outcome, err := master.doSalt(t.Context(), call)
		if err != nil {
			t.Fatal(err)
		}
		jid, _, _ := strings.Cut(outcome.Jobs[0], "/")
		return jid
	}
	set := func(args sinks.Args) func(*sinks.Call) {
		return func(call *sinks.Call) { maps.Copy(call.Args, args) }
	}
	first := jidOf(set(sinks.Args{"tgt": "web1"}))
	for name, change := range map[string]func(*sinks.Call){
		"another minion":  set(nil),
		"an odd id":       set(sinks.Args{"tgt": "L@é 1/2"}),
		"a list of one":   set(sinks.Args{"tgt": []any{"we*b"}, "tgt_type": "list"}),
		"a list, as text": set(sinks.Args{"tgt": "web3", "tgt_type": "list"}),
		"no wait":         set(sinks.Args{"wait": false}),
	} {
		if jidOf(change) != first {
			t.Errorf("%s: not merged", name)
		}
	}
	for name, change := range map[string]func(*sinks.Call){
		"the same minion":   set(sinks.Args{"tgt": "web1"}),
		"a wildcard":        set(sinks.Args{"tgt": "web?"}),
		"a comma":           set(sinks.Args{"tgt": "a,b"}),
		"a comma in a list": set(sinks.Args{"tgt": []any{"a,b"}, "tgt_type": "list"}),
		"two minions":       set(sinks.Args{"tgt": []any{"a", "b"}, "tgt_type": "list"}),
		"a grain":           set(sinks.Args{"tgt": "a:b", "tgt_type": "grain"}),
		"a function":        set(sinks.Args{"fun": "test.echo"}),
		"a float":           set(sinks.Args{"arg": []any{1.0}}),
		"a keyword":         set(sinks.Args{"kwarg": map[string]any{"a": 1}}),
		"a returner":        set(sinks.Args{"ret": "syslog"}),
		"a rule":            func(call *sinks.Call) { call.Run.Rule = "b" },
		"a depth":           func(call *sinks.Call) { call.Run.Depth = 2 },
		"a hold":            func(call *sinks.Call) { call.Held = sinks.Holds{{Minions: "m*", Reason: "silenced"}} },
	} {
		if jidOf(change) == first {
			t.Errorf("%s: merged", name)
		}
	}
}

func TestMastersThatCannotMerge(t *testing.T) {
	for option, v := range map[string]any{"order_masters": true, "master_job_cache": "mysql"} {
		group := masters.New(&wire.Config{Options: map[string]any{option: v}})
		if err := group.SetMergeJobs(true); err == nil || group.MergesJobs() {
			t.Errorf("%s: jobs are merged", option)
		}
	}
}
