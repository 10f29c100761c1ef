package worker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
)

// The cases share a master, and each leaves it a worker that runs.
func TestWorkersLife(t *testing.T) {
	l := newLab(t, salttest.Newest(t), "")
	t.Run("it starts when first needed", l.startsWhenNeeded)
	t.Run("only the master's key opens it", l.needsTheKey)
	t.Run("no state leaks", l.leaksNothing)
	t.Run("a thread outlives its runner", l.waitsForThreads)
	t.Run("a ticket runs once", l.runsATicketOnce)
	t.Run("a call that dies is not declined", l.keepsACallThatDies)
	t.Run("a call that cannot be noted is declined", l.declinesWithoutAClaim)
	t.Run("its death spares calls", l.dies)
	t.Run("a hung one is replaced", l.hangs)
	t.Run("synced modules are used", l.followsSyncs)
	t.Run("a changed import is used", l.followsImports)
	t.Run("a module that cannot be forked is refused", l.refusesConnections)
	t.Run("it follows the master's config and restart", l.followsTheMaster)
	t.Run("it ends with the master", l.endsWithTheMaster)
}

func (l *lab) pid(t *testing.T) int {
	t.Helper()
	status := l.worker.Status()
	if status.PID == 0 { // which a signal would take for the test's own group
		t.Fatalf("no worker runs: %+v", status)
	}
	return status.PID
}

func (l *lab) startsWhenNeeded(t *testing.T) {
	if _, err := New(l.config).Launch(t.Context(), call("test.arg"), rand.Text(), salttest.Patience); !errors.Is(err, ErrDeclined) {
		t.Errorf("one that is not enabled gives %v", err)
	}
	if _, err := os.Stat(l.worker.socket); err == nil || l.worker.Status().State != Idle {
		t.Fatalf("before any call, the status is %+v and the socket gives %v", l.worker.Status(), err)
	}
	l.run(t, call("test.arg"))
	restarted := l.newWorker(t)
	for _, when := range []string{"before", "after"} {
		if status := restarted.Status(); status.State != Running || status.PID != l.pid(t) {
			t.Errorf("%s its first call, the next Natron has %+v, want process %d", when, status, l.pid(t))
		}
		launch(t, restarted, call("test.arg"), rand.Text())
	}
	if left, _ := filepath.Glob(filepath.Join(l.config.CacheDir, "natron-*")); left != nil {
		t.Errorf("the start has left %v", left)
	}
}

func (l *lab) needsTheKey(t *testing.T) {
	info, err := os.Stat(l.worker.socket)
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the socket has mode %v", info.Mode())
	}
	notes := l.notes()
	misled := *l.config
	misled.KeyFile = l.master.WriteFile("old_key", "the key of an earlier start")
	other := &lab{config: &misled}
	other.worker = other.newWorker(t)
	other.expectDeclined(t, call("probe.note", notes), "the key is not the master's")
	expectRuns(t, notes, 0)
}

func (l *lab) leaksNothing(t *testing.T) {
	file := l.master.WriteFile("leak.sls", `#!py
def run():
    found = __grains__.get("left")
    __grains__["left"] = "something"
    return [found]
`)
	for range 2 {
		l.run(t, call("probe.retcode"))
		ret := l.awaitReturn(t, launch(t, l.worker, call("probe.leaves_state"), rand.Text()).JID)
		if string(ret.Field("return")) != "[[],null,null,null]" || string(ret.Field("success")) != "true" {
			t.Errorf("a runner gives %s", ret.Data)
		}
		if got, err := l.worker.Evaluate(t.Context(), render(file, nil)); string(got) != "[null]" {
			t.Errorf("a render gives %s, %v", got, err)
		}
	}
}

func (l *lab) waitsForThreads(t *testing.T) {
	notes := l.notes()
	l.run(t, call("probe.note_from_thread", notes))
	salttest.Eventually(t, func() error {
		_, err := os.Stat(notes)
		return err
	})
}

func (l *lab) runsATicketOnce(t *testing.T) {
	notes, ticket := l.notes(), rand.Text()
	launches := make(chan wire.Launch)
	const racers = 5
	for range racers {
		go func() {
			launched, err := l.newWorker(t).Launch(t.Context(), call("probe.note", notes), ticket, salttest.Patience)
			if err != nil {
				t.Error(err)
			}
			launches <- launched
		}()
	}
	counts := map[wire.Launch]int{}
	for range racers {
		counts[<-launches]++
	}
	// Natron may be back without its worker, and must not turn to the request port.
	repeat, err := New(l.config).Launch(t.Context(), call("probe.note", notes), ticket, salttest.Patience)
	must(t, err)
	if counts[wire.Launch{JID: repeat.JID}] != 1 || counts[repeat] != racers-1 {
		t.Errorf("got %v and then %+v, want one launch and its repeats", counts, repeat)
	}
	l.awaitReturn(t, repeat.JID)
	expectRuns(t, notes, 1)
}

func (l *lab) keepsACallThatDies(t *testing.T) {
	notes, before := l.notes(), l.pid(t)
	launch(t, l.worker, call("probe.note_and_die", notes), rand.Text())
	file := l.master.WriteFile("dies.sls", "#!py\nimport os\nos._exit(1)\n")
	if _, err := l.worker.Evaluate(t.Context(), render(file, nil)); err == nil || errors.Is(err, ErrDeclined) || errors.Is(err, wire.ErrUnreachable) {
		t.Errorf("a render that dies gives %v, want a failure that is not tried again", err)
	}
	l.run(t, call("test.arg"))
	if l.pid(t) != before {
		t.Errorf("the worker has gone with its calls: %+v", l.worker.Status())
	}
}

func (l *lab) declinesWithoutAClaim(t *testing.T) {
	notes := l.notes()
	must(t, os.RemoveAll(l.worker.claims))
	must(t, os.WriteFile(l.worker.claims, nil, 0o600))
	l.expectDeclined(t, call("probe.note", notes), "cannot note the call")
	must(t, os.Remove(l.worker.claims))
	l.endPause()
	l.run(t, call("test.arg"))
	expectRuns(t, notes, 0)
}

func (l *lab) dies(t *testing.T) {
	gate := filepath.Join(l.master.Dir, "gate")
	waiting := launch(t, l.worker, call("probe.await_file", gate), rand.Text())
	pid := l.pid(t)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitGone(t, pid)
	l.expectDeclined(t, call("test.arg"), "has died")

	l.endPause()
	l.run(t, call("test.arg"))
	l.master.WriteFile("gate", "")
	if got := l.awaitReturn(t, waiting.JID).Text("return"); got != "found" {
		t.Errorf("the runner that was under way gives %q", got)
	}
}

func (l *lab) hangs(t *testing.T) {
	notes, pid := l.notes(), l.pid(t)
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() {
		if t.Failed() {
			_ = syscall.Kill(pid, syscall.SIGCONT) // so that it can end
		}
	}()
	l.expectDeclined(t, call("probe.note", notes), "has not answered")

	l.endPause()
	l.run(t, call("test.arg"))
	awaitGone(t, pid)
	expectRuns(t, notes, 0)
}

func (l *lab) followsSyncs(t *testing.T) {
	for _, want := range []string{"first", "other"} {
		before := l.pid(t)
		l.master.WriteState("_runners/custom.py", fmt.Sprintf("def word():\n    return %q\n", want))
		l.run(t, call("saltutil.sync_runners"))
		if got := l.run(t, call("custom.word")); got != quoted(want) {
			t.Errorf("got %s, want %q", got, want)
		}
		awaitGone(t, before)
	}
}

func (l *lab) followsImports(t *testing.T) {
	const importer = "import sys\nsys.path.append(%q)\nimport sitelib\ndef word():\n    return sitelib.WORD\n"
	l.master.WriteFile(extensions+"/runners/importer.py", fmt.Sprintf(importer, filepath.Join(l.master.Dir, "lib")))
	for _, want := range []string{"first", "another"} {
		l.master.WriteFile("lib/sitelib.py", "WORD = "+quoted(want))
		if got := l.run(t, call("importer.word")); got != quoted(want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func (l *lab) refusesConnections(t *testing.T) {
	module := l.master.WriteFile(extensions+"/runners/eager.py", "import socket\nPAIR = socket.socketpair()\n")
	l.expectDeclined(t, call("test.arg"), "it cannot start: RuntimeError: one of the master's modules opens a connection")
	must(t, os.Remove(module))
	l.endPause()
	l.run(t, call("test.arg"))
}

// As through the port, a change to the grains shows at once, and any other once the master has restarted.
func (l *lab) followsTheMaster(t *testing.T) {
	file := l.master.WriteFile("config.sls", "[{{ grains.get('site') }}, {{ opts.timeout }}]")
	expect := func(want string) {
		t.Helper()
		l.run(t, call("test.arg"))
		if got, err := l.worker.Evaluate(t.Context(), render(file, nil)); string(got) != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
	l.master.WriteFile("etc/master.d/site.conf", "grains: {site: ams}\ntimeout: 7")
	expect(`["ams",5]`)
	before, failedAt := l.pid(t), l.worker.Status().LastErrorAt
	l.master.Restart()
	awaitGone(t, before)
	l.listen(t)
	expect(`["ams",7]`)
	if status := l.worker.Status(); !status.LastErrorAt.Equal(failedAt) {
		t.Errorf("a restart of the master is taken for a failure: %+v", status)
	}
}

func (l *lab) endsWithTheMaster(t *testing.T) {
	pid := l.pid(t)
	l.master.Kill()
	awaitGone(t, pid)
	if status := l.worker.Status(); status.State != Idle {
		t.Errorf("the status is %+v", status)
	}
}
