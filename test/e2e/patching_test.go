package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// The state notes each try in the minion's own folder, and fails where a file says so.
const patchState = `
tried: {cmd.run: [name: "echo patch >> {{ opts.root_dir }}/tries && test ! -e {{ opts.root_dir }}/broken"]}
`

const batchedRule = `
rules:
  - name: batched
    inputs: {}
    steps:
      - salt: {fun: state.apply, tgt: webs, tgt_type: nodegroup, arg: [patch], batch: [1, 25%]}
`

const touchReaction = `
touch:
  local.state.apply:
    - tgt: "G@kernel:Linux"
    - tgt_type: compound
    - arg: [patch]
`

// A farm is the patching example, its minions and its load balancer.
type farm struct {
	*site
	minions map[string]*salttest.Minion

	mu    sync.Mutex
	calls []string
}

var farmHosts = []string{"web01", "web02", "web03"}

func (f *farm) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ Host string }
	_ = json.NewDecoder(r.Body).Decode(&body) // the health check has none
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, strings.TrimSpace(filepath.Base(r.URL.Path)+" "+body.Host))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"errors": 0}`)
}

func newFarm(t *testing.T) *farm {
	master := salttest.StartMaster(t, salttest.Newest(t), "nodegroups: {webs: 'web*'}")
	master.WriteState("patch.sls", patchState)
	f := &farm{site: example(t, "patching"), minions: map[string]*salttest.Minion{}}
	for i, minion := range master.StartMinions(farmHosts...) {
		f.minions[farmHosts[i]] = minion
	}
	balancer := httptest.NewServer(f)
	t.Cleanup(balancer.Close)
	f.set("vars", "lb", balancer.URL)
	f.set("vars", "health", balancer.URL+"/health")
	f.edit("rules/patch.yaml", "system.reboot", "test.true") // the minions share this machine
	f.edit("rules/patch.yaml", "sleep: 10m", "sleep: 10ms")
	f.Write("rules/batched.yaml", batchedRule)
	f.set("salt", "reactor", f.Write("reactor.conf", "reactor: [touch: ["+f.Write("touch.sls", touchReaction)+"]]"))
	f.attach(master)
	f.Start()
	return f
}

// wantCalls checks what the load balancer has been asked since it was last checked.
func (f *farm) wantCalls(want ...string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	wantEqual(f.t, "calls", strings.Join(f.calls, ", "), strings.Join(want, ", "))
	f.calls = nil
}

// wantTries checks how often each host has been patched since it was last checked.
func (f *farm) wantTries(want ...int) {
	f.t.Helper()
	var got []int
	for _, host := range farmHosts {
		path := filepath.Join(f.minions[host].Dir, "tries")
		tries, _ := os.ReadFile(path) // there is none before the first
		got = append(got, strings.Count(string(tries), "\n"))
		must(f.t, os.RemoveAll(path))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the hosts were patched %v times, want %v", got, want)
	}
}

// reboot restarts a host's minion once the rollout waits for it to come back.
func (f *farm) reboot(host string) {
	f.Eventually(func() error {
		for _, run := range f.Runs(reactor.Query{Minion: host, Status: "waiting"}) {
			if len(run.Steps) > 0 && run.Steps[len(run.Steps)-1].ID == "back" {
				return nil
			}
		}
		return fmt.Errorf("no run waits for %s", host)
	})
	f.minions[host].Restart()
}

func TestPatching(t *testing.T) {
	t.Parallel()
	f := newFarm(t)
	wantText(t, f.MustRun("run", "patch", "group=webs", "--dry-run"), "wave 1 of 3: web01", "wave 3 of 3: web03")

	t.Log("the rollout stops at a host that fails")
	broken := f.minions["web02"].WriteFile("broken", "")
	f.MustRun("run", "patch", "group=webs", "--now")
	f.reboot("web01")
	run := f.awaitRun("patch", "webs", 1, "failed")
	wantText(t, run.Reason, "web02", "step patch", "1 succeeded, 1 failed, 1 skipped")
	f.awaitMessage("Patching webs has stopped", "natron runs retry "+run.ID)
	f.wantCalls("drain web01", "undrain web01", "health", "drain web02")
	f.wantTries(1, 1, 0)

	t.Log("a retry takes the failed and the skipped hosts, through kill -9")
	must(t, os.Remove(broken))
	f.MustRun("runs", "retry", run.ID, "--now")
	f.reboot("web02")
	f.Eventually(func() error { // the next reboot must not fall into the outage
		if f.jobs("test.true") < 3 {
			return fmt.Errorf("web03 has not been told to reboot")
		}
		return nil
	})
	f.Kill()
	f.Start()
	f.reboot("web03")
	f.awaitRun("patch", "webs", 1, "succeeded")
	f.awaitMessage("3 succeeded")
	f.wantCalls("undrain web02", "health", "drain web03", "undrain web03")
	f.wantTries(0, 1, 1)

	t.Log("a batched salt step does the same")
	f.minions["web02"].WriteFile("broken", "")
	f.MustRun("run", "batched")
	run = f.awaitRun("batched", "", 1, "failed")
	f.wantTries(1, 1, 0)
	must(t, os.Remove(broken))
	f.MustRun("runs", "retry", run.ID)
	f.awaitRun("batched", "", 1, "succeeded")
	f.wantTries(0, 1, 1)

	t.Log("a held minion gets nothing from a rollout, a batch or a reactor file")
	f.MustRun("silence", "add", "--minion", "web02", "--for", "1h", "--reason", "new disk")
	f.MustRun("run", "patch", "group=webs", "reboot=no", "--now", "--wait")
	f.awaitMessage("skipped on web02", "new disk")
	f.wantTries(1, 0, 1)
	f.MustRun("run", "batched", "--wait")
	f.wantTries(1, 0, 1)
	f.MustRun("send", "touch", "--wait")
	f.awaitFile(filepath.Join(f.minions["web01"].Dir, "tries"), "patch\n")
	f.awaitFile(filepath.Join(f.minions["web03"].Dir, "tries"), "patch\n")
	wantText(t, f.MustRun("runs", "show", f.Runs(reactor.Query{})[0].ID), "web02", "new disk")
	f.wantTries(1, 0, 1)
}
