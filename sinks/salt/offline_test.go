package salt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// stoppedMaster is a driver for a master that is configured but not running.
func stoppedMaster(t *testing.T) *driver {
	dir := t.TempDir()
	path := filepath.Join(dir, "master")
	if err := os.WriteFile(path, []byte("interface: 127.0.0.1\nret_port: 0\nroot_dir: "+dir), 0o600); err != nil {
		t.Fatal(err)
	}
	return newDriver(t, path)
}

func TestWithoutAMaster(t *testing.T) {
	d := newDriver(t, "")
	for _, sink := range append(d.master.Sinks(), d.master.Relay()) {
		kind := sink.Kind()
		if s := d.do(t, kind.Name, nil); kind.Unavailable == "" || !strings.Contains(fmt.Sprint(s.err), "salt.config") {
			t.Errorf("%s: unavailable %q, error %v", kind.Name, kind.Unavailable, s.err)
		}
	}
}

func TestStoppedMasterIsUnreachable(t *testing.T) {
	d := stoppedMaster(t)
	for _, kind := range []string{"salt", "runner", "wheel", "caller", "relay"} {
		s := d.do(t, kind, sinks.Args{"fun": "test.ping", "tgt": "a", "tag": "a"})
		if _, ok := errors.AsType[*sinks.UnreachableError](s.err); !ok || len(s.jobs) == 0 {
			t.Errorf("%s: got %v, with %q on record", kind, s.err, s.jobs)
		}
	}
}

func following(d *driver, timeout time.Duration, minions ...any) *step {
	s := d.step("follow", sinks.Args{"jid": "1", "minions": minions}, timeout)
	s.call.Trigger.Tag = "salt/job/1/new"
	return s
}

func TestThousandMinionsResumeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := stoppedMaster(t)
		var minions []any
		for i := range 1000 {
			minions = append(minions, fmt.Sprint("web", i))
		}
		s := following(d, time.Hour, minions...)
		go s.finish(t)
		for _, id := range minions {
			synctest.Wait()
			d.add(bus.SourceSalt, fmt.Sprint("salt/job/1/ret/", id), fmt.Sprintf(`{"id": %q, "return": true}`, id))
		}
		if synctest.Wait(); s.calls != 2 || s.err != nil || len(s.outcome.Links) != 1000 {
			t.Errorf("%d calls, %d links, error %v", s.calls, len(s.outcome.Links), s.err)
		}
	})
}

// With the master away nobody is called silent, and no minion can answer for another.
func TestDeadlineWithTheMasterAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := stoppedMaster(t)
		d.add(bus.SourceSalt, "salt/job/1/ret/a", `{"id": "a", "return": true}`)
		d.add(bus.SourceSalt, "salt/job/1/ret/b", `{"id": "a", "return": true}`)
		d.add(bus.SourceSalt, "salt/job/1/ret/b", `{"id": "b", "cmd": "_minion_event"}`)
		d.add(bus.SourceWebhook, "salt/job/1/ret/b", `{"id": "b", "return": true}`)
		d.add(bus.SourceSalt, "salt/job/1/ret/c", `{"id": "c", "retcode": 1}`)
		following(d, 10*time.Minute, "a", "b").finish(t).want(t, "a=ok b=running", "running on b", "cannot reach the Salt master")
	})
}

// One call for the start and one for the return leave none in which to ask the job cache.
func TestFollowedRunnerIsAwaitedOnTheBus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := stoppedMaster(t)
		s := d.step("follow", sinks.Args{"jid": "1"}, time.Hour)
		s.call.Trigger.Tag = "salt/run/1/new"
		go s.finish(t)
		synctest.Wait()
		d.add(bus.SourceSalt, "salt/run/1/ret", `{"fun": "runner.test.arg", "success": true, "return": 7}`)
		synctest.Wait()
		s.want(t, "master=ok").wantAt(t, "7", "return")
		if s.calls != 2 {
			t.Errorf("%d calls", s.calls)
		}
	})
}

func TestFitKeepsFailures(t *testing.T) {
	states, _ := value.Encode(map[string]any{
		"a_|-big_|-c_|-d": map[string]any{"result": true, "comment": strings.Repeat("x", 5000)},
		"a_|-bad_|-c_|-d": map[string]any{"result": false, "comment": "disk full"},
	})
	got := fmt.Sprint(fit(states, minInline))
	if !strings.Contains(got, "disk full") || !strings.Contains(got, "trimmed") || len(got) > minInline {
		t.Error(got)
	}
}

func TestTimeoutSaysWhyTheJobWasNotPublished(t *testing.T) {
	s := stoppedMaster(t).step("salt", sinks.Args{"fun": "test.ping", "tgt": "a"}, time.Minute).once(t)
	s.call.Deadline = time.Now()
	s.call.Repeat = true
	if s.once(t); !strings.Contains(fmt.Sprint(s.err), "connection refused") {
		t.Errorf("got %v", s.err)
	}
}
