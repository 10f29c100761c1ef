package durability

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// The state ready fails until a file is there, and motd has to make one.
const fleetStates = `
ready:
  file.exists: [{name: "{{ opts.root_dir }}/ready"}]
motd:
  file.managed: [{name: "{{ opts.root_dir }}/motd"}, {contents: hello}]
`

const scheduledHighstate = `
grains: {role: db}
schedule:
  apply: {function: state.apply, seconds: 3600, run_on_start: true}
`

const fleetRules = `
rules:
  - name: page
    on: natron/minion/*/failing
    if: grains.role == "db"
    steps:
      - salt: {fun: test.echo, arg: ["${{ grains.role }}"], tgt: web1}
`

func TestTheFleetOfRealMinions(t *testing.T) {
	mostlyWaits(t)
	master := salttest.StartMaster(t, salttest.Newest(t), "gather_job_timeout: 8")
	master.WriteState("top.sls", "base: {'*': [site]}")
	master.WriteState("site.sls", fleetStates)
	c := newCluster(t, 1, fmt.Sprintf("salt: {config: %q}\nfleet: {lost_after: 5s}", master.Config))
	for _, n := range c.instances {
		n.Write("rules/fleet.yaml", fleetRules)
	}
	c.start()
	first, second := c.roles()

	// A scheduled highstate fails, and a test run through salt-call finds drift.
	db, web := master.NewMinion("db1", scheduledHighstate), master.NewMinion("web1", "")
	web.WriteFile("ready", "")
	master.StartAll(web)
	master.StartAll(db)
	_, err := web.Call("state.apply", "test=True")
	must(t, err)
	for _, n := range c.instances {
		awaitFleet(n, "db1 up accepted failed [ready]", "web1 up accepted never drifts [motd]")
	}
	awaitNotices(first, "db1/failing", "web1/drifted")
	paged := first.AwaitRuns(reactor.Query{Rule: "page", Minion: "web1"}, 1)[0]
	if paged.Minion != "db1" || !strings.Contains(string(paged.Steps[0].With), `"db"`) {
		t.Errorf("the run that targeted web1 is %+v", paged)
	}
	if causes := second.MustRun("minions", "causes"); !strings.Contains(causes, "ready  1 minion") || !strings.Contains(causes, "does not exist") {
		t.Errorf("the causes are:\n%s", causes)
	}

	// The owner dies as a minion stops, and the standby finds it lost.
	web.Kill()
	first.Kill()
	db.WriteFile("ready", "")
	_, err = db.Call("state.highstate")
	must(t, err)
	awaitFleet(second, "db1 up accepted ok", "web1 lost accepted never drifts [motd]")
	sent := []string{"db1/failing", "web1/drifted", "db1/recovered", "web1/lost"}
	awaitNotices(second, sent...)

	// That one dies too, a key is deleted meanwhile, and the first comes back without its index.
	second.Kill()
	db.Kill()
	_, err = master.Key("--delete", "db1", "--yes")
	must(t, err)
	must(t, os.RemoveAll(filepath.Join(first.Dir, "data", "index")))
	first.Start()
	web.Start()
	_, err = web.Call("state.apply")
	must(t, err)
	awaitFleet(first, "db1 unknown deleted ok", "web1 up accepted changed")
	awaitNotices(first, append(sent, "web1/back")...)

	history := first.MustRun("history", "web1", "--limit", "0")
	for _, want := range []string{"test run: would change 1 state (motd)", "test.echo", paged.ID, "salt/minion/web1/start"} {
		if !strings.Contains(history, want) {
			t.Errorf("the history lacks %q:\n%s", want, history)
		}
	}
	if deleted := number(t, metrics(t, first), `natron_minions_by_key\{key="deleted"\}`); deleted != 1 {
		t.Errorf("the metrics count %d deleted keys", deleted)
	}
}

func awaitFleet(n *natrontest.Natron, want ...string) {
	n.Eventually(func() error {
		var got []string
		for m, err := range n.Client().Minions(context.Background(), roster.Filter{}) {
			if err != nil {
				return err
			}
			got = append(got, describeMinion(m))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the fleet is %q, not %q", got, want)
		}
		return nil
	})
}

func describeMinion(m roster.Minion) string {
	text := fmt.Sprint(m.ID, " ", m.State, " ", cmp.Or(m.Key, "null"), " ", m.Outcome())
	if m.Outcome() == roster.Failed {
		text += fmt.Sprint(" ", m.Highstate.Failed)
	}
	if m.Drift != nil {
		text += fmt.Sprint(" drifts ", m.Drift.States)
	}
	return text
}

// awaitNotices waits until the fleet has sent these events, each once, and no other.
func awaitNotices(n *natrontest.Natron, want ...string) {
	want = slices.Sorted(slices.Values(want))
	n.Eventually(func() error {
		var got []string
		for _, e := range n.Events("natron/minion/*") {
			got = append(got, e.Minion+"/"+path.Base(e.Tag))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the fleet has sent %q, not %q", got, want)
		}
		return nil
	})
}
