package salt

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/sinks"
)

// plainCaches writes copies of a returner, and returns the option with which Salt finds them.
func plainCaches(t *testing.T, names ...string) (option string) {
	code, err := os.ReadFile("testdata/plain_cache.py")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name+".py"), code, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "returner_dirs: [" + dir + "]\n"
}

// The top master has the minion db1, and the syndic relay has web1 and web2. Each master
// has one of the two kinds of other job cache, so those are tested here too.
func TestSyndic(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		t.Parallel()
		caches := plainCaches(t, "external", "own")
		shared := caches
		if line.Name == "3008" { // whose salt-syndic hangs as it starts on zeromq
			shared += "transport: tcp\n"
		}
		top := newLab(t, line, shared+"order_masters: true\next_job_cache: external")
		syndic := top.salt.NewSyndic("relay", shared+"master_job_cache: own")
		below := startLab(t, syndic.Master)
		syndic.StartDaemon()
		top.salt.StartMinion("db1", caches)
		below.salt.StartAll(below.salt.NewMinion("web1", caches+"grains: {role: web}"), below.salt.NewMinion("web2", caches))
		salttest.Eventually(t, func() error { return top.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "web1"}).err })

		t.Run("targets", top.targetsBehindSyndic)
		t.Run("rollouts", top.rolloutsBehindSyndic)
		t.Run("ext_job_cache", func(t *testing.T) {
			s := top.unheard(t, "state.apply")
			top.awaitCached(t, s.jobs[0]) // the minion writes there after it has returned
			s.finish(t).want(t, "web1=failed", "No Top file")
			top.wantWeakness(t, "ext_job_cache is external", "order_masters is on")
		})
		t.Run("master_job_cache", func(t *testing.T) {
			below.onceWithoutReturns(t)
			below.unheard(t, "no.such").finish(t).want(t, "web1=unknown", "keeps no return code")
			below.cacheOvertakesBus(t)
			below.wantWeakness(t, "master_job_cache is own", "the target is matched again")
		})
		t.Run("a syndic that is down", func(t *testing.T) {
			syndic.Daemon.Kill()
			var wg sync.WaitGroup
			defer wg.Wait()
			for _, batch := range []any{nil, 5} {
				args := sinks.Args{"fun": "test.ping", "tgt": "*", "silent_after": "5s", "batch": batch}
				wg.Go(func() { top.do(t, "salt", args).want(t, "db1=ok relay=silent", "is a syndic") })
			}
		})
	})
}

func (l lab) targetsBehindSyndic(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	want := func(args sinks.Args, statuses string, errorTexts ...string) {
		wg.Go(func() { l.do(t, "salt", args).want(t, statuses, errorTexts...) })
	}
	want(sinks.Args{"fun": "test.sleep", "arg": []any{12}, "tgt": "web*", "silent_after": "6s"}, "web1=ok web2=ok")
	want(sinks.Args{"fun": "test.ping", "tgt": "*"}, "db1=ok web1=ok web2=ok")
	want(sinks.Args{"fun": "test.ping", "tgt": "role:web", "tgt_type": "grain"}, "web1=ok")
	want(sinks.Args{"fun": "test.ping", "tgt": "web2,typo", "tgt_type": "list", "silent_after": "2s"}, "typo=silent web2=ok", "silent on typo")
	want(sinks.Args{"fun": "test.ping", "tgt": "nobody*"}, "", "no minion matches")

	from := l.head()
	started := l.do(t, "salt", sinks.Args{"fun": "test.echo", "arg": []any{"hi"}, "tgt": "web*", "wait": false}).want(t, "")
	l.follow(l.await(t, from, "salt/job/"+started.jid()+"/new", ""), salttest.Patience).finish(t).want(t, "web1=ok web2=ok")
}

func (l lab) rolloutsBehindSyndic(t *testing.T) {
	from := l.head()
	var wg sync.WaitGroup
	wg.Go(func() {
		l.do(t, "salt", sinks.Args{"fun": "test.true", "tgt": "*", "max_targets": 2}).want(t, "", "matches 3 minions")
	})
	wg.Go(func() {
		l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "role:web", "tgt_type": "grain", "batch": 1}).want(t, "web1=ok")
	})
	s := l.do(t, "salt", sinks.Args{"fun": "test.ping", "tgt": "*", "batch": 2}).want(t, "db1=ok web1=ok web2=ok")
	wg.Wait()
	if first, second := s.get("minions", "web1", "jid"), s.get("minions", "web2", "jid"); first >= second {
		t.Errorf("batches ran as %s and %s", first, second)
	}
	if published := l.matching(from, "salt/job/*/new", "test.true"); len(published) > 0 {
		t.Error("a job past max_targets was published")
	}
}

// cacheOvertakesBus has a step read a return without its code, and then get the event.
func (l lab) cacheOvertakesBus(t *testing.T) {
	beforeReturn := l.head()
	s := l.unheard(t, "test.ping")
	l.awaitCached(t, s.jobs[0])
	s.sleep(t)
	s.once(t)
	s.from = beforeReturn
	s.finish(t).want(t, "web1=ok")
}
