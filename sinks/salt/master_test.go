package salt

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A lab is a real master with two minions, web1 and web2, and the key of a third, gone.
type lab struct {
	*driver
	salt *salttest.Master
}

func newLab(t *testing.T, line salttest.Line, config string) lab {
	return startLab(t, salttest.NewMaster(t, line, config+"\nnodegroups: {webs: 'N@first or web2', first: [web1]}"))
}

func startLab(t *testing.T, master *salttest.Master) lab {
	l := lab{newDriver(t, master.Config), master}
	l.feedFrom(t, master.Config) // before the master is up
	master.Start()
	l.await(t, 0, wire.GapTag, "Natron was not running")
	salttest.Eventually(t, func() error { return l.master.client.Ping(t.Context()) })
	return l
}

func TestZeroMQ(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		t.Parallel()
		l := newLab(t, line, "")
		web1 := l.salt.NewMinion("web1", "grains: {role: 'a:b'}\nstate_queue: true\n"+largeEvents)
		web2 := l.salt.NewMinion("web2", "")
		l.salt.StartAll(web1, web2)
		key, err := os.ReadFile(web1.Dir + "/etc/salt/pki/minion/minion.pub")
		if err != nil {
			t.Fatal(err)
		}
		l.salt.WriteFile("etc/salt/pki/master/minions/gone", string(key))
		l.salt.WriteFile("etc/salt/pki/master/minions_pre/new1", string(key))

		t.Run("verdicts", l.verdicts)
		t.Run("text stays text", l.textStaysText)
		t.Run("targets", l.targets)
		t.Run("rollouts", l.rollouts)
		t.Run("waves and listing", l.wavesAndListing)
		t.Run("held minions", l.heldMinions)
		t.Run("retries", l.retries)
		t.Run("once across a crash", l.onceAcrossACrash)
		t.Run("merged jobs", l.mergedJobs)
		t.Run("an outage past the timeout", l.outagePastTheTimeout)
		t.Run("master calls", l.masterCalls)
		t.Run("keys", l.keys)
		t.Run("no other master", l.noOtherMaster)
		t.Run("orchestration", l.orchestration)
		t.Run("hung, silent and busy", l.hungSilentAndBusy)
		t.Run("lost returns", l.lostReturns)
		t.Run("queued", l.queued)
		t.Run("nothing ran", l.nothingRan)
		t.Run("past max_event_size", l.pastMaxEventSize)
		t.Run("following the master", l.followingTheMaster)
		t.Run("deleted keys", l.deletedKeys)
		t.Run("minions come back", func(t *testing.T) { l.minionsComeBack(t, web1, web2) })
		t.Run("restart", l.restart)
	})
}

// This master also has sudo_acl, under which all must work as ever, and keeps no returns.
func TestTCP(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		t.Parallel()
		l := newLab(t, line, "transport: tcp\nsudo_acl: true\npublisher_acl: {ann: [test.ping]}\njob_cache: false")
		l.salt.StartMinion("web1", largeEvents)
		t.Run("text stays text", l.textStaysText)
		t.Run("master calls", l.masterCalls)
		t.Run("once across a crash", l.onceWithoutReturns)
		t.Run("no job cache", l.noJobCache)
		t.Run("restart", l.restart)
	})
}

func apply(tgt, sls string) sinks.Args {
	return sinks.Args{"fun": "state.apply", "tgt": tgt, "arg": []any{sls}}
}

func (l lab) verdicts(t *testing.T) {
	l.salt.WriteState("mixed.sls", `
motd: test.succeed_with_changes
{% if grains.id == "web2" %}
disk: {test.configurable_test_state: [result: false, comment: disk full]}
{% endif %}`)
	l.salt.WriteState("render.sls", "a: {{ nosuch.var }}")
	s := l.do(t, "salt", apply("web*", "mixed")).want(t, "web1=changed web2=failed", "failed on web2 (disk: disk full)")
	s.wantAt(t, `["motd"]`, "minions", "web1", "changed")
	s.wantAt(t, `["disk"]`, "minions", "web2", "failed")
	if len(s.outcome.Links) != 2 || !slices.Contains(s.jobs, s.jid()) {
		t.Errorf("links %v, jobs %v", s.outcome.Links, s.jobs)
	}
	ret := l.await(t, 0, "salt/job/"+s.jid()+"/ret/web1", "")
	if ret.Cause == nil || *ret.Cause != (bus.Cause{Run: "r1", Rule: "test", Depth: 3}) || !slices.Equal(ret.Jobs, []string{s.jid()}) {
		t.Errorf("the return has cause %v and jobs %v", ret.Cause, ret.Jobs)
	}
	l.do(t, "salt", apply("web1", "render")).want(t, "web1=failed", "nosuch")
	l.do(t, "salt", apply("db*", "mixed")).want(t, "", `no minion matches the glob target "db*"`)
	l.do(t, "salt", sinks.Args{"fun": "no.such", "tgt": "web1,typo", "tgt_type": "list"}).want(t, "typo=silent web1=failed", "not available", "no accepted key")

	s = l.do(t, "salt", sinks.Args{"fun": "event.send", "tgt": "web1", "arg": []any{"hello"}, "wait": false}).want(t, "web1=running")
	if sent := l.await(t, 0, "hello", ""); !slices.Equal(sent.Jobs, []string{s.jid()}) || sent.Minion != "web1" {
		t.Errorf("event.send of job %s came as %+v", s.jid(), sent)
	}
}

func (l lab) textStaysText(t *testing.T) {
	args, err := prepared(saltKind(), sinks.Args{
		"fun": "test.arg_clean", "tgt": "web1",
		"arg":   []any{"<007>", "<true>", "<{a: 1}>", "<a==b>", "<a=b\nc>", "moved=<007>", "written=1", 3, 3.0},
		"kwarg": map[string]any{"a": "<a=b>", "b": "<007>", "c": "<true>", "d": "<{a: 1}>"},
	})
	if err != nil {
		t.Fatal(err)
	}
	l.do(t, "salt", args).want(t, "web1=ok").wantAt(t,
		`{"args":["007","true","{a: 1}","a==b","a=b\nc",3,3.0],"kwargs":{"a":"a=b","b":"007","c":"true","d":"{a: 1}","moved":"007","written":1}}`,
		"minions", "web1", "return")

	ordered := value.Map{{Key: "z", Value: value.Map{{Key: "y", Value: 1}, {Key: "x", Value: nil}}}, {Key: "a", Value: 2}}
	s := l.do(t, "salt", sinks.Args{"fun": "test.arg_clean", "tgt": "web1", "kwarg": ordered})
	l.await(t, 0, "salt/job/"+s.jid()+"/ret/web1", `"kwargs":{"z":{"y":1,"x":null},"a":2}`)
}

func (l lab) targets(t *testing.T) {
	for _, c := range []struct{ tgtType, tgt, want string }{
		{"glob", "<web?>", ""},
		{"pcre", "<web.>", ""},
		{"compound", "web* and G@role:<a:b>", "web1=ok"},
		{"compound", "web* and P@role:<a:b>$", "web1=ok"},
		{"compound", "web* and G@role:<*>", ""},
		{"nodegroup", "<webs>", "web1=ok web2=ok"},
	} {
		args, err := prepared(saltKind(), sinks.Args{"fun": "test.ping", "tgt": c.tgt, "tgt_type": c.tgtType})
		if err != nil {
			t.Fatal(err)
		}
		if s := l.do(t, "salt", args); c.want == "" {
			s.want(t, "", "no minion matches")
		} else {
			s.want(t, c.want)
		}
	}
}

func (l lab) rollouts(t *testing.T) {
	from := l.head()
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "*", "max_targets": 2}).want(t, "", "matches 3 minions, more than max_targets (2)")
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "role:none", "tgt_type": "grain", "batch": 1}).want(t, "", "no minion matches")
	l.do(t, "salt", sinks.Args{"fun": "no.such", "tgt": "web*", "batch": 1}).want(t, "web1=failed web2=skipped", "skipped on web2")
	if published := l.matching(from, "salt/job/*/new", ""); len(published) != 1 {
		t.Errorf("%d jobs were published, want 1", len(published))
	}
	s := l.do(t, "salt", sinks.Args{"fun": "no.such", "tgt": "webs", "tgt_type": "nodegroup", "batch": "50%", "max_failures": 2}).want(t, "web1=failed web2=failed")
	if first, second := s.get("minions", "web1", "jid"), s.get("minions", "web2", "jid"); first >= second {
		t.Errorf("batches ran as %s and %s", first, second)
	}
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "role:a:b", "tgt_type": "grain", "max_targets": 1}).want(t, "web1=ok")
}

func (l lab) onceAcrossACrash(t *testing.T) {
	for _, publishedFirst := range []bool{true, false} {
		s := l.step("salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}, salttest.Patience).once(t)
		if lost := *s; publishedFirst {
			lost.once(t) // the call whose outcome is never recorded
		}
		s.call.Repeat = true
		s.finish(t).want(t, "web1=ok")
		l.await(t, 0, "salt/job/"+s.jid()+"/ret/web1", "")
		if n := len(l.matching(0, "salt/job/"+s.jid()+"/new", "")); n != 1 {
			t.Errorf("published %d times", n)
		}
	}
}

func (l lab) outagePastTheTimeout(t *testing.T) {
	afterOutage := func(kind string, args sinks.Args) *step {
		s := l.step(kind, args, salttest.Patience)
		s.from = l.head()
		s.once(t) // which puts the work on record
		s.call.Deadline = time.Now().Add(-time.Hour)
		s.call.Repeat = true
		s.once(t)
		if s.outcome.Park == nil || s.call.Deadline.Before(s.call.Now) {
			t.Fatalf("%s has no time left: %v", kind, s.err)
		}
		return s.finish(t)
	}
	afterOutage("salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}).want(t, "web1=ok")
	afterOutage("runner", sinks.Args{"fun": "test.arg"}).want(t, "")
}

// caused checks that every event of a call has one of the names that were on record beforehand.
func (l lab) caused(t *testing.T, kind string, args sinks.Args, pattern string) *step {
	t.Helper()
	from := l.head()
	s := l.step(kind, args, salttest.Patience).once(t)
	onRecord := slices.Clone(s.jobs)
	s.from = from
	s.finish(t)
	l.await(t, from, pattern, "")
	for _, e := range l.matching(from, pattern, "") {
		if !slices.ContainsFunc(append(slices.Clone(e.Jobs), e.ID), func(name string) bool { return slices.Contains(onRecord, name) }) {
			t.Errorf("%s %s has jobs %v, none of %v", e.Tag, e.Data, e.Jobs, onRecord)
		}
	}
	return s
}

func (l lab) masterCalls(t *testing.T) {
	l.caused(t, "runner", sinks.Args{"fun": "test.arg", "arg": []any{"a=b", "007"}, "kwarg": value.Map{{Key: "z", Value: "true"}, {Key: "a", Value: 1.0}}}, "salt/run/*/new").
		want(t, "").wantAt(t, `{"args":["a=b","007"],"kwargs":{"a":1.0,"z":"true"}}`, "return")
	l.do(t, "runner", sinks.Args{"fun": "jobs.list_job"}).want(t, "", "invalid arguments")
	l.do(t, "caller", sinks.Args{"fun": "test.echo", "arg": []any{"a=b"}}).want(t, "").wantAt(t, `"a=b"`, "return")
	l.do(t, "caller", sinks.Args{"fun": "no.such"}).want(t, "", "not available")
	s := l.do(t, "runner", sinks.Args{"fun": "test.arg", "wait": false}).want(t, "")
	l.await(t, 0, "salt/run/"+s.jid()+"/ret", "")

	l.caused(t, "wheel", sinks.Args{"fun": "key.list", "arg": []any{"rejected"}}, "salt/wheel/*").want(t, "").wantAt(t, `{"minions_rejected":[]}`, "return")
	l.do(t, "wheel", sinks.Args{"fun": "key.list_all", "kwarg": map[string]any{"cmd": "ping", "fun": "key.list_all", "key": "x"}}).want(t, "", "invalid arguments")

	s = l.caused(t, "relay", sinks.Args{"tag": "from/natron", "data": map[string]any{"n": 1}}, "from/natron")
	s.wantAt(t, `"`+l.await(t, 0, "from/natron", `"n":1`).ID+`"`, "id")
	if probes := l.matching(0, wire.ProbePrefix+"*", ""); len(probes) > 0 {
		t.Errorf("a probe was stored: %v", probes)
	}
}

func (l lab) keys(t *testing.T) {
	for _, c := range [][2]string{{"<new*>", `{}`}, {"<new1>", `{"minions_rejected":["new1"]}`}} {
		args, err := prepared(wheelKind(), sinks.Args{"fun": "key.reject", "kwarg": map[string]any{"match": c[0]}})
		if err != nil {
			t.Fatal(err)
		}
		l.do(t, "wheel", args).want(t, "").wantAt(t, c[1], "return")
	}
}

func (l lab) orchestration(t *testing.T) {
	l.salt.WriteState("fail.sls", "disk: {test.configurable_test_state: [result: false, comment: disk full]}")
	l.salt.WriteState("orch.sls", "deploy: {salt.state: [tgt: web1, sls: fail, timeout: 120]}")
	l.caused(t, "runner", sinks.Args{"fun": "state.orchestrate", "arg": []any{"orch"}}, "salt/job/*").want(t, "", "deploy: ", "web1: disk: disk full")
}

func (l lab) hungSilentAndBusy(t *testing.T) {
	gate := l.salt.Dir + "/gate"
	l.salt.WriteState("quick.sls", "quick: test.nop")
	l.salt.WriteState("hang.sls", fmt.Sprintf(`
{%% if grains.id == "web2" %%}
started: {event.send: [name: hanging]}
hang: {cmd.run: [name: 'for i in $(seq 1800); do test -e %s && break; sleep 0.1; done']}
{%% else %%}
quick: test.nop
{%% endif %%}`, gate))
	from := l.head()
	started := l.do(t, "salt", sinks.Args{"fun": "state.apply", "tgt": "*", "arg": []any{"hang"}, "wait": false})
	l.await(t, from, "hanging", "")
	l.await(t, from, "salt/job/"+started.jid()+"/ret/web1", "")

	follow := func(timeout time.Duration) *step {
		s := l.step("follow", sinks.Args{"jid": started.jid(), "minions": []any{"web1", "web2", "gone"}, "silent_after": "2s"}, timeout)
		s.call.Trigger = sinks.Event{Seq: uint64(from), Tag: "salt/job/" + started.jid() + "/new"}
		return s
	}
	// web1 is up, but has never heard of this job.
	unknown := l.step("follow", sinks.Args{"jid": wire.NewJID(), "minions": []any{"web1"}, "silent_after": "1s"}, salttest.Patience)
	hasty, patient := follow(time.Second), follow(salttest.Patience)
	stuck := l.step("salt", apply("web2", "quick"), salttest.Patience)
	stuck.expiresOn = "is running as PID" // with a new try under way, web2 would count as running
	retried := l.step("salt", apply("web2", "quick"), salttest.Patience)
	var before, after sync.WaitGroup
	before.Go(func() { hasty.finish(t) })
	before.Go(func() { unknown.finish(t) })
	before.Go(func() { stuck.finish(t) })
	after.Go(func() { l.do(t, "runner", sinks.Args{"fun": "no.such"}).want(t, "", "no.such") }) // slow on 3008, so it waits here
	after.Go(func() { patient.finish(t) })
	before.Wait()
	hasty.want(t, "gone=silent web1=ok web2=running", "silent on gone", "running on web2")
	unknown.want(t, "web1=silent", "is up but is not running the job")
	stuck.want(t, "web2=busy", "is running as PID")

	from = l.head()
	after.Go(func() { retried.finish(t) })
	l.await(t, from, "salt/job/*/ret/web2", "is running as PID")
	l.salt.WriteFile("gate", "")
	after.Wait()
	patient.want(t, "gone=silent web1=ok web2=changed", "silent on gone")
	if retried.want(t, "web2=ok"); retried.get("jid") == retried.get("minions", "web2", "jid") {
		t.Error("the second try had the first one's jid")
	}
}

// awaitCached waits until the job cache has a return from a job.
func (l lab) awaitCached(t *testing.T, jid string) {
	t.Helper()
	salttest.Eventually(t, func() error {
		if job, err := l.master.client.LookUp(t.Context(), jid, func(string) bool { return true }); len(job.Returns) == 0 {
			return errors.Join(errors.New("no return in the job cache"), err)
		}
		return nil
	})
}

func (l lab) lostReturns(t *testing.T) {
	l.losing("salt/*/ret*")
	defer l.losing("")
	for kind, args := range map[string]sinks.Args{
		"salt":   {"fun": "test.echo", "arg": []any{"hi"}, "tgt": "web1", "silent_after": "1h"},
		"caller": {"fun": "test.echo", "arg": []any{"hi"}},
	} {
		s := l.step(kind, args, salttest.Patience).once(t).once(t)
		s.from = l.head()
		l.awaitCached(t, s.jobs[len(s.jobs)-1])
		l.add(bus.SourceNatron, wire.GapTag, "{}")
		if s.finish(t); s.err != nil || s.calls != 3 || !strings.Contains(s.get(), `"return":"hi"`) {
			t.Errorf("%s: %s, %v, after %d calls", kind, s.get(), s.err, s.calls)
		}
	}
}

func (l lab) restart(t *testing.T) {
	from := l.head()
	l.salt.Kill()
	if _, ok := errors.AsType[*sinks.UnreachableError](l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}).err); !ok {
		t.Error("a stopped master is not unreachable")
	}
	l.salt.Start()
	l.await(t, from, wire.GapTag, "connection to the master was lost")
	salttest.Eventually(t, func() error { // as the reactor does; but a master that is starting must never refuse
		s := l.do(t, "wheel", sinks.Args{"fun": "key.list_all"})
		if _, again := errors.AsType[*sinks.UnreachableError](s.err); again {
			return s.err
		}
		s.want(t, "")
		return nil
	})
	l.caused(t, "relay", sinks.Args{"tag": "after/restart"}, "after/restart")
	// A new minion, since on tcp the old ones can take minutes to find their way back.
	l.salt.StartMinions("late")
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "late"}).want(t, "late=ok")
}

func (l lab) noOtherMaster(t *testing.T) {
	if signs := l.master.client.SignsOfOthers(t.Context(), 1); len(signs) > 0 {
		t.Errorf("a lone master shows signs of others: %q", signs)
	}
}
