package salt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// heldMinions holds web1, which alone has the grain role.
func (l lab) heldMinions(t *testing.T) {
	from := l.head()
	for _, c := range []struct {
		args sinks.Args
		want string
	}{
		{sinks.Args{"tgt": "web*"}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": "web1"}, "web1=skipped"},
		{sinks.Args{"tgt": "web2"}, "web2=ok"},
		{sinks.Args{"tgt": "web1,web2", "tgt_type": "list"}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": []any{"web1"}, "tgt_type": "list"}, "web1=skipped"},
		{sinks.Args{"tgt": `web\d`, "tgt_type": "pcre"}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": "webs", "tgt_type": "nodegroup"}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": "G@role:a:b and web* or web2", "tgt_type": "compound"}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": "web*", "batch": 1}, "web1=skipped web2=ok"},
		{sinks.Args{"tgt": "web*", "wait": false}, "web1=skipped web2=running"},
	} {
		c.args["fun"] = "test.echo"
		c.args["arg"] = []any{"not for web1"}
		s := l.step("salt", c.args, salttest.Patience)
		s.call.Held = sinks.Holds{{Minions: "and", Reason: "no operator"}, {Minions: "w*1", Reason: "held for repair"}}
		s.finish(t).want(t, c.want)
		if isAll := c.want == "web1=skipped"; isAll != (s.outcome.Held == "web1 is held for repair") {
			t.Errorf("%v: the whole step is held because %q", c.args, s.outcome.Held)
		}
		if strings.HasPrefix(c.want, "web1") {
			s.wantAt(t, `"held for repair"`, "minions", "web1", verdict.ReasonField)
		}
	}
	l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}).want(t, "web1=ok") // it has got to the end of its jobs
	if returns := l.matching(from, "salt/job/*/ret/web1", "not for web1"); len(returns) > 0 {
		t.Errorf("the held minion ran %s", returns[0].Data)
	}
}

// retried returns the step that a retry of s's run makes, under new keys.
func (l lab) retried(s *step, args sinks.Args) *step {
	again := l.step("salt", args, salttest.Patience)
	again.call.Earlier = &sinks.Earlier{Links: s.outcome.Links}
	again.call.Earlier.With, _ = value.Encode(map[string]any(s.call.Args))
	again.call.Earlier.Result, _ = value.Encode(s.outcome.Result)
	return again
}

func (l lab) retries(t *testing.T) {
	const failOnWeb2 = `{% if grains.id == "web2" %}flaky: test.fail_without_changes{% else %}flaky: test.succeed_with_changes{% endif %}`
	l.salt.WriteState("flaky.sls", failOnWeb2)
	args := apply("web*", "flaky")
	args["batch"] = []any{1, "100%"}
	first := l.do(t, "salt", args).want(t, "web1=changed web2=failed", "failed on web2")

	from := l.head()
	refused := apply("*", "flaky")
	refused["max_targets"] = 1
	second := l.retried(first, refused).finish(t).want(t, "web1=changed web2=failed", "more than max_targets")
	second.call.Args = args
	l.salt.WriteState("flaky.sls", "flaky: test.nop")
	third := l.retried(second, args).finish(t).want(t, "web1=changed web2=ok")
	if got, want := third.get("minions", "web1"), first.get("minions", "web1"); got != want {
		t.Errorf("web1's verdict is %s, and was %s", got, want)
	}
	if again := l.matching(from, "salt/job/*/ret/web1", "flaky"); len(again) > 0 {
		t.Error("web1 ran the state again")
	}

	typo := l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web1,wbe2", "tgt_type": "list"})
	mended := sinks.Args{"fun": "test.ping", "tgt": "web1,web2", "tgt_type": "list"}
	l.retried(typo, mended).finish(t).want(t, "web1=ok web2=ok").wantAt(t, typo.get("jid"), "minions", "web1", "jid")
}

func (l lab) wavesAndListing(t *testing.T) {
	fails := sinks.Args{"fun": "no.such", "tgt": "web*", "batch": []any{1, "50%"}, "max_failures": "50%"}
	s := l.step("salt", fails, salttest.Patience)
	s.from = l.head()
	waves := 0
	for s.once(t); s.outcome.Park != nil; s.once(t) {
		if s.outcome.Park.NextWave {
			waves++
		}
		s.sleep(t)
	}
	s.want(t, "web1=failed web2=failed", "failed on web1, web2")
	if waves != 2 {
		t.Errorf("a window could hold %d of 2 batches", waves)
	}

	for want, args := range map[string]sinks.Args{
		"[web1 web2]":      {"tgt": "webs", "tgt_type": "nodegroup"},
		"[gone web1 web2]": {"tgt": "*"},
		"[web1 typo]":      {"tgt": "web1,typo", "tgt_type": "list"},
	} {
		if got := fmt.Sprint(l.do(t, ruleset.KindTargets, args).outcome.Result.(verdict.Listing).Minions); got != want {
			t.Errorf("%v lists %s, want %s", args, got, want)
		}
	}
}
