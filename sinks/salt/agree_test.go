package salt

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// These are cases in which Salt's own word misleads. The labs of master_test.go run them.

// follow follows what an event has started, with the keys that a rule gets by default.
func (l lab) follow(trigger bus.Event, timeout time.Duration) *step {
	data := wire.Fields(trigger.Data)
	s := l.step("follow", sinks.Args{"jid": data["jid"], "minions": data["minions"]}, timeout)
	s.call.Trigger = sinks.Event{Seq: trigger.Seq, Tag: trigger.Tag, Data: trigger.Data, Time: trigger.Time, Source: string(trigger.Source)}
	return s
}

// sent makes the calls that put a salt step's job on record and publish it.
func (l lab) sent(t *testing.T, args sinks.Args) (s *step, jid string) {
	s = l.step("salt", args, salttest.Patience)
	s.from = l.head()
	s.once(t).once(t)
	return s, s.jobs[0]
}

func (l lab) queued(t *testing.T) {
	gate := l.salt.Dir + "/queue-gate"
	l.salt.WriteState("next.sls", "next: test.succeed_with_changes")
	l.salt.WriteState("block.sls", fmt.Sprintf(`
started: {event.send: [name: blocking]}
hang: {cmd.run: [name: 'for i in $(seq 1800); do test -e %s && break; sleep 0.1; done']}`, gate))
	from := l.head()
	l.do(t, "salt", sinks.Args{"fun": "state.apply", "tgt": "web1", "arg": []any{"block"}, "wait": false})
	l.await(t, from, "blocking", "")

	queue := sinks.Args{"fun": "state.apply", "tgt": "web1", "arg": []any{"next"}, "kwarg": map[string]any{"queue": true}, "silent_after": "2s"}
	patient := l.step("salt", queue, salttest.Patience)
	var wg sync.WaitGroup
	wg.Go(func() { patient.finish(t) })
	byStateQueue := sinks.Args{"fun": "state.apply", "tgt": "web1", "arg": []any{"next"}, "silent_after": "2s"}
	hasty := l.step("salt", byStateQueue, 4*time.Second).finish(t).want(t, "web1=running", "has not returned yet")
	l.await(t, from, "salt/job/*/ret/web1", `"has_job":true`)
	l.salt.WriteFile("queue-gate", "")
	wg.Wait()
	patient.want(t, "web1=changed")
	l.await(t, from, "salt/job/"+hasty.jid()+"/ret/web1", "") // or the next test would find the minion busy
}

func (l lab) nothingRan(t *testing.T) {
	l.do(t, "salt", sinks.Args{"fun": "state.disable", "tgt": "web2", "arg": []any{"highstate"}}).want(t, "web2=ok")
	var s *step
	salttest.Eventually(t, func() error { // the minion takes a moment to read its grains again
		s = l.do(t, "salt", sinks.Args{"fun": "state.apply", "tgt": "web2"})
		if returned := s.get("minions", "web2", "return"); !strings.Contains(returned, "Disabled") {
			return fmt.Errorf("highstate returns %s", returned)
		}
		return nil
	})
	s.want(t, "web2=failed", "highstate is disabled")

	from := l.head()
	_, _ = l.salt.Salt("--async", "web1", "state.apply,no.such", "next", ",") // the events tell what came of it
	s = l.follow(l.await(t, from, "salt/job/*/new", "no.such"), salttest.Patience).finish(t)
	s.want(t, "web1=failed", "no.such: ").wantAt(t, `["next"]`, "minions", "web1", "changed")
}

// largeEvents keeps a minion from trimming a return before the master has seen it.
const largeEvents = "max_event_size: 4000000"

// largeText is a call whose return is larger than Salt's default for max_event_size.
func largeText(tgt string) sinks.Args {
	return sinks.Args{"fun": "slsutil.renderer", "tgt": tgt, "kwarg": map[string]any{"string": "#!jinja\n{{ 'x' * 1500000 }}"}}
}

func (l lab) pastMaxEventSize(t *testing.T) {
	s := l.do(t, "salt", largeText("web*")).want(t, "web1=ok web2=ok")
	s.wantAt(t, "false", "minions", "web1", "trimmed")
	s.wantAt(t, "true", "minions", "web2", "trimmed") // which has trimmed it itself
	caller := l.do(t, "caller", largeText("")).want(t, "")
	caller.wantAt(t, "false", "trimmed")
	for _, returned := range []string{s.get("minions", "web1", "return"), caller.get("return")} {
		if n := strings.Count(returned, "x"); n != 1500000 {
			t.Errorf("got %d of the characters: %.100s", n, returned)
		}
	}
}

func (l lab) followingTheMaster(t *testing.T) {
	l.salt.WriteState("steps.sls", "good: test.succeed_with_changes\nbad: {test.configurable_test_state: [result: false, comment: disk full]}")
	from := l.head()
	l.do(t, "runner", sinks.Args{"fun": "state.orchestrate", "arg": []any{"steps"}, "wait": false})
	started := l.await(t, from, "salt/run/*/new", "steps")
	byEvent := l.follow(started, salttest.Patience).finish(t)

	byJID := l.follow(started, salttest.Patience)
	byJID.call.Trigger = sinks.Event{Seq: uint64(l.head()), Tag: "later"}
	for _, s := range []*step{byEvent, byJID.finish(t)} {
		s.want(t, "master=failed", "bad: disk full").wantAt(t, `["good"]`, "minions", "master", "changed")
		s.wantAt(t, `"highstate"`, "return", "outputter")
	}

	from = l.head()
	ping := l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web*"})
	l.follow(l.await(t, from, "salt/job/"+ping.jid()+"/ret/web1", ""), salttest.Patience).finish(t).want(t, "web1=ok web2=ok")

	l.step("follow", sinks.Args{"jid": wire.NewJID()}, time.Second).finish(t).want(t, "master=running", "no such job")
}

func (l lab) deletedKeys(t *testing.T) {
	key, err := os.ReadFile(l.salt.Dir + "/etc/salt/pki/master/minions/web1")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"m1", "m2", "n1"} { // the master's own key files begin with m too
		l.salt.WriteFile("etc/salt/pki/master/minions_pre/"+id, string(key))
	}
	for _, c := range []struct {
		fun   string
		match any
		want  string
	}{
		{"key.delete", "m*", `{"minions_pre":["m1","m2"]}`},
		{"key.delete", "m*", `{}`},
		{"key.delete_dict", map[string]any{"minions_pre": []any{"n1", "n2", "web1"}}, `{"minions_pre":["n1"]}`},
	} {
		l.do(t, "wheel", sinks.Args{"fun": c.fun, "kwarg": map[string]any{"match": c.match}}).want(t, "").wantAt(t, c.want, "return")
	}
}

func (l lab) minionsComeBack(t *testing.T, web1, web2 *salttest.Minion) {
	defer func(was time.Duration) { l.master.reconnectTime = was }(l.master.reconnectTime)
	l.master.reconnectTime = 15 * time.Second
	from := l.head()
	web2.Pause()
	l.salt.Kill()
	held := l.step("salt", sinks.Args{"fun": "test.echo", "arg": []any{"held"}, "tgt": "web1", "wait": false}, time.Second)
	held.call.Trigger.Time = time.Now()
	if held.once(t).once(t); !isUnreachable(held.err) {
		t.Fatalf("with the master away: %v", held.err)
	}
	l.salt.Start()
	l.await(t, from, wire.GapTag, "")
	runner := l.step("runner", sinks.Args{"fun": "test.arg"}, salttest.Patience)
	runner.call.Trigger = held.call.Trigger
	wake := runner.once(t).once(t).outcome.Park.Wake
	if after := wake.Sub(l.master.config.StartTime()).Round(time.Second); after != l.master.reconnectTime || len(runner.outcome.Park.Await) > 0 {
		t.Errorf("a runner waits until %v after the master's start", after)
	}
	held.call.Repeat = true
	held.from = l.head()
	held.once(t).finish(t).want(t, "web1=running")
	published := l.await(t, from, "salt/job/"+held.jid()+"/new", "")
	if after := published.Time.Sub(l.master.config.StartTime()); after < l.master.reconnectTime {
		t.Errorf("the job went out %v after the master's start", after)
	}
	l.await(t, from, "salt/job/"+held.jid()+"/ret/web1", "held")

	runner.finish(t).want(t, "")

	// Both miss this job. But web1 has restarted since, so for all that Natron knows it had begun it.
	web1.Kill()
	s, jid := l.sent(t, sinks.Args{"fun": "test.echo", "arg": []any{"again"}, "tgt": "web*", "silent_after": "2s"})
	web1.Start()
	web2.Resume()
	l.salt.AwaitMinions("web1", "web2")
	s.finish(t).want(t, "web1=silent web2=ok", "is up but is not running the job")
	if returns := l.matching(from, "salt/job/"+jid+"/ret/*", ""); len(returns) != 1 {
		t.Errorf("the job ran %d times", len(returns))
	}
}

// onceWithoutReturns has a job published by a call whose outcome is never recorded.
func (l lab) onceWithoutReturns(t *testing.T) {
	s := l.step("salt", sinks.Args{"fun": "test.ping", "tgt": "web1*"}, salttest.Patience)
	s.from = l.head()
	lost := *s.once(t)
	lost.once(t)
	l.await(t, s.from, "salt/job/"+s.jobs[0]+"/ret/web1", "")
	s.call.Repeat = true
	s.sleep(t)
	s.once(t).finish(t).want(t, "web1=ok")
	if n := len(l.matching(0, "salt/job/"+s.jid()+"/new", "")); n != 1 {
		t.Errorf("published %d times", n)
	}
}

// unheard starts a step with a job on web1 whose return falls into a gap.
func (l lab) unheard(t *testing.T, fun string) *step {
	t.Helper()
	s := l.step("salt", sinks.Args{"fun": fun, "tgt": "web1", "silent_after": "1s"}, salttest.Patience).once(t)
	s.from = l.head()
	s.once(t)
	returned := l.await(t, s.from, "salt/job/"+s.jobs[0]+"/ret/web1", "")
	s.from = int(returned.Seq)
	l.add(bus.SourceNatron, wire.GapTag, "{}")
	return s
}

func (l lab) noJobCache(t *testing.T) {
	l.unheard(t, "test.ping").finish(t).want(t, "web1=unknown", "its return may have been lost")

	s := l.do(t, "salt", largeText("web1")).want(t, "web1=ok")
	s.wantAt(t, "true", "minions", "web1", "trimmed")
	if summary, err := verdict.Summary(value.Part([]byte(s.get())), nil); !strings.Contains(summary, "the return is trimmed") {
		t.Errorf("the summary is %q, %v", summary, err)
	}
	l.wantWeakness(t, "job_cache is off")

	// The return that starts a run counts, although it is nowhere else.
	returned := l.await(t, 0, "salt/job/"+s.jid()+"/ret/web1", "")
	l.follow(returned, salttest.Patience).finish(t).want(t, "web1=ok")
}

func (l lab) wantWeakness(t *testing.T, texts ...string) {
	t.Helper()
	found := strings.Join(l.master.client.Weaknesses(t.Context()), "\n")
	for _, text := range texts {
		if !strings.Contains(found, text) {
			t.Errorf("%q is not among the weaknesses: %s", text, found)
		}
	}
}
