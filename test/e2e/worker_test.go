package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/natron/natron/internal/salt/worker"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// A workerSite runs testdata/worker beside a master that has its runners.
type workerSite struct {
	*site
	master *salttest.Master
}

func TestWorker(t *testing.T) {
	t.Parallel()
	s := workerSite{site: copyOf(t, "testdata/worker")}
	isConfined := canConfine()
	if isConfined {
		s.master = s.newUnprivilegedMaster()
	} else {
		t.Log("the master and Natron have this user's rights, since only root can take any away")
		s.master = salttest.NewMaster(t, salttest.Newest(t), s.runnerDirs())
	}
	s.master.Start()
	s.attach(s.master)
	if isConfined {
		s.confineAsTheUnitDoes()
	}
	s.Start()

	s.startsWhenNeeded()
	rights := s.rightsOf("rights")
	if isConfined {
		wantText(t, rights, strconv.Itoa(serviceUser), "can write")
		wantText(t, s.rightsOf("own-rights"), strconv.Itoa(serviceUser), "cannot write")
	}
	s.orchestrationOutlivesACrash()
	s.noRunnerRunsTwice()
	s.portStandsInForADeadWorker()
	s.portStandsInIfItCannotStart()
	s.canBeTurnedOff()
	wantEqual(t, "the rights through the port", s.rightsOf("rights"), rights)
}

// asServiceUser starts a command line.
var asServiceUser = fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups --pdeathsig keep", serviceUser)

// keepReading lets the master load a Salt that is installed in root's home.
const keepReading = " --inh-caps +dac_read_search --ambient-caps +dac_read_search"

func canConfine() bool {
	return exec.Command("sh", "-c", "unshare --mount "+asServiceUser+keepReading+" true").Run() == nil
}

func (s workerSite) runnerDirs() string {
	return fmt.Sprintf("runner_dirs: [%q]\n", filepath.Join(s.Dir, "runners"))
}

func (s workerSite) writeScript(name, text string) string {
	path := s.Write(name, "#!/bin/sh\n"+text+"\n")
	must(s.t, os.Chmod(path, 0o755))
	return path
}

func (s workerSite) newUnprivilegedMaster() *salttest.Master {
	account, err := user.LookupId(strconv.Itoa(serviceUser))
	must(s.t, err)
	line := salttest.Newest(s.t)
	s.writeScript("salt/bin/salt-master", fmt.Sprintf(`exec %s '%s/bin/salt-master' "$@"`, asServiceUser+keepReading, line.Dir))
	line.Dir = filepath.Join(s.Dir, "salt")
	master := salttest.NewMaster(s.t, line, s.runnerDirs()+"user: "+account.Username)
	chownAll(s.t, master.Dir, serviceUser)
	return master
}

// confineAsTheUnitDoes gives Natron the unit's User, NoNewPrivileges and, for the master's files, ProtectSystem.
func (s workerSite) confineAsTheUnitDoes() {
	letServiceUserIn(s.t, s.Natron)
	inside := s.writeScript("inside", fmt.Sprintf(`mount --bind -o ro '%s' '%[1]s' && exec %s --no-new-privs '%s' "$@"`,
		s.master.Dir, asServiceUser, s.Program))
	s.Program = s.writeScript("confined", fmt.Sprintf(`exec unshare --mount '%s' "$@"`, inside))
	chownAll(s.t, s.Dir, serviceUser)
}

// resultOf returns the result of the one step of a rule that is named after its tag.
func (s workerSite) resultOf(rule, data string) (result struct{ Return, Stdout string }) {
	s.t.Helper()
	s.MustRun("send", rule, data, "--wait")
	newest := s.Runs(reactor.Query{Rule: rule})[0]
	must(s.t, json.Unmarshal(newest.Steps[0].Result, &result))
	return result
}

func (s workerSite) rightsOf(rule string) string {
	script := s.writeScript("rights.sh", fmt.Sprintf(
		"id\ngrep -E 'NoNewPrivs|CapEff' /proc/self/status\ntouch '%s/mark' && echo can write || echo cannot write", s.master.Dir))
	result := s.resultOf(rule, encode(s.t, map[string]string{"script": script}))
	return result.Return + result.Stdout
}

// wantRoute checks which way a runner goes, and a render.
func (s workerSite) wantRoute(want string) {
	s.t.Helper()
	wantEqual(s.t, "the route of a runner", s.resultOf("route", "{}").Return, want)
	name := fmt.Sprint("render", len(s.Events("render")))
	s.MustRun("send", "render", encode(s.t, map[string]string{"name": name}), "--wait")
	wantEqual(s.t, "the route of a render", s.awaitNotes(name, 1)[0], want)
}

func (s workerSite) awaitNotes(name string, count int) (notes []string) {
	s.t.Helper()
	s.Eventually(func() error {
		text, _ := os.ReadFile(filepath.Join(s.master.Dir, name)) // there is none before the first
		notes = strings.Fields(string(text))
		if len(notes) < count {
			return fmt.Errorf("%s has %d notes, not %d", name, len(notes), count)
		}
		return nil
	})
	return notes
}

func (s workerSite) workerStatus() *worker.Status {
	var status struct{ Worker *worker.Status }
	must(s.t, json.Unmarshal([]byte(s.MustRun("status", "--json")), &status))
	return status.Worker
}

// awaitWorker is for a busy machine, on which calls may give up waiting for a start.
func (s workerSite) awaitWorker(state worker.State) (status *worker.Status) {
	s.t.Helper()
	s.Eventually(func() error {
		status = s.workerStatus()
		if status.State != state {
			return fmt.Errorf("the worker is %+v, not %s", status, state)
		}
		return nil
	})
	return status
}

func (s workerSite) startsWhenNeeded() {
	wantEqual(s.t, "the state before any call", s.workerStatus().State, worker.Idle)
	wantText(s.t, s.MustRun("status"), "worker:  not running until it is needed")
	s.resultOf("route", "{}")
	pid := s.awaitWorker(worker.Running).PID
	wantText(s.t, s.MustRun("status"), fmt.Sprint("worker:  running as process ", pid))
	s.wantRoute("worker")
}

func (s workerSite) orchestrationOutlivesACrash() {
	s.master.WriteState("gated.sls", `
begin: {salt.runner: [name: probe.note, arg: [orchestration, begun]]}
wait: {salt.runner: [name: probe.await_file, arg: [gate]]}
end: {salt.runner: [name: probe.note, arg: [orchestration, ended]]}
`)
	pid := s.workerStatus().PID
	s.MustRun("send", "orchestrate")
	s.awaitNotes("orchestration", 1)
	s.Kill()
	s.Start()
	s.master.WriteFile("gate", "")
	wantAllSucceeded(s.t, s.AwaitRuns(reactor.Query{Rule: "orchestrate"}, 1))
	wantEqual(s.t, "the orchestration's notes", fmt.Sprint(s.awaitNotes("orchestration", 2)), "[begun ended]")
	s.resultOf("route", "{}")
	wantEqual(s.t, "the worker after the crash", s.workerStatus().PID, pid)
}

func (s workerSite) noRunnerRunsTwice() {
	const runners = 60
	startBusyRuns(s.t, s.Natron, runners)
	for _, progress := range []int{1, runners / 2} {
		s.awaitNotes("storm", progress)
		s.Kill()
		s.Start()
	}
	wantAllSucceeded(s.t, s.AwaitRuns(reactor.Query{Rule: "note"}, runners))
	notes := s.awaitNotes("storm", runners)
	wantEqual(s.t, "the runners that ran", len(notes), runners)
	slices.Sort(notes)
	wantEqual(s.t, "the different runners that ran", len(slices.Compact(notes)), runners)
}

func (s workerSite) wantFailure(why string) {
	s.t.Helper()
	wantText(s.t, s.awaitWorker(worker.Failed).LastError, why)
	wantText(s.t, s.MustRun("status"), "go through the master's request port", why)
}

func (s workerSite) portStandsInForADeadWorker() {
	s.resultOf("route", "{}")
	pid := s.awaitWorker(worker.Running).PID
	s.Write("runners/eager.py", "import socket\nPAIR = socket.socketpair()\n") // which keeps the next from starting
	must(s.t, syscall.Kill(pid, syscall.SIGKILL))
	s.wantFailure("its process has died")
	wantEqual(s.t, "the route of a runner", s.resultOf("route", "{}").Return, "port")
}

func (s workerSite) portStandsInIfItCannotStart() {
	s.Stop()
	s.Start()
	s.wantRoute("port")
	s.wantFailure("it cannot start: RuntimeError: one of the master's modules opens a connection")
	must(s.t, os.Remove(filepath.Join(s.Dir, "runners/eager.py")))
}

func (s workerSite) canBeTurnedOff() {
	s.Stop()
	s.set("salt", "worker", false)
	s.Start()
	s.wantRoute("port")
	if status := s.workerStatus(); status != nil || strings.Contains(s.MustRun("status"), "worker:") {
		s.t.Errorf("the status tells of a worker: %+v", status)
	}
}
