package salttest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

// A Minion is a salt-minion or salt-proxy of one Master.
type Minion struct {
	node
	ID string

	master *Master
	daemon []string
}

// NewMinion writes a minion's config without starting it, which is enough for
// Call. extra is YAML whose top-level keys replace the rig's.
func (m *Master) NewMinion(id, extra string) *Minion {
	m.t.Helper()
	return m.newMinion(id, "minion", extra, "salt-minion")
}

// NewProxy is NewMinion for a proxy minion of Salt's dummy type. On Salt 3008.4 it
// hangs while starting.
func (m *Master) NewProxy(id, extra string) *Minion {
	m.t.Helper()
	return m.newMinion(id, "proxy", "proxy: {proxytype: dummy}\n"+extra, "salt-proxy", "--proxyid", id)
}

func (m *Master) newMinion(id, config, extra string, daemon ...string) *Minion {
	m.t.Helper()
	dir, err := os.MkdirTemp(m.Dir, "m")
	m.must(err)
	minion := &Minion{node: node{Dir: dir, Line: m.Line, t: m.t}, ID: id, master: m, daemon: daemon}
	m.t.Cleanup(minion.cleanUp)
	minion.writeConfig(config, m.minionOptions(id, dir), extra)
	return minion
}

func (m *Master) minionOptions(id, dir string) map[string]any {
	return map[string]any{
		"id": id, "root_dir": dir, "user": m.user, "transport": m.transport,
		"master": m.address, "master_port": m.retPort, "publish_port": m.publishPort,
		"enable_fqdns_grains": false, "enable_gpu_grains": false, "mine_enabled": false,
		// Come back quickly once the key is accepted or the master has restarted.
		"acceptance_wait_time": 1, "random_reauth_delay": 1, "master_tries": -1,
		"recon_default": 200, "recon_max": 500, "recon_randomize": false,
	}
}

// StartMinion is NewMinion and Start.
func (m *Master) StartMinion(id, extra string) *Minion {
	m.t.Helper()
	minion := m.NewMinion(id, extra)
	minion.Start()
	return minion
}

// StartMinions starts several minions side by side.
func (m *Master) StartMinions(ids ...string) []*Minion {
	m.t.Helper()
	var minions []*Minion
	for _, id := range ids {
		minions = append(minions, m.NewMinion(id, ""))
	}
	m.StartAll(minions...)
	return minions
}

// StartAll launches minions, and waits for the start event of each.
func (m *Master) StartAll(minions ...*Minion) {
	m.t.Helper()
	m.launchAndAwait("minion", minions...)
}

// launchAndAwait waits for start events under salt/<kind>/.
func (m *Master) launchAndAwait(kind string, minions ...*Minion) {
	m.t.Helper()
	events, err := net.Dial("unix", m.socket("pub"))
	m.must(err)
	defer events.Close()
	m.must(events.SetDeadline(time.Now().Add(Patience)))
	for _, minion := range minions {
		minion.Launch()
	}
	// Looking at raw bytes keeps the rig independent of the code under test.
	var seen []byte
	chunk := make([]byte, 64<<10)
	for _, minion := range minions {
		for !bytes.Contains(seen, []byte("salt/"+kind+"/"+minion.ID+"/start\n\n")) {
			n, err := events.Read(chunk)
			if err != nil {
				m.t.Fatalf("waiting for minion %s to start: %v", minion.ID, err)
			}
			seen = append(seen, chunk[:n]...)
		}
	}
}

// AwaitMinions waits until each minion answers a job, as after a master's restart.
func (m *Master) AwaitMinions(ids ...string) {
	m.t.Helper()
	Eventually(m.t, func() error {
		out, err := m.Salt("--out=txt", "--list", strings.Join(ids, ","), "test.ping")
		if err == nil && strings.Count(out, ": True") != len(ids) {
			return fmt.Errorf("not all of %v answer:\n%s", ids, out)
		}
		return err
	})
}

// Launch starts the minion without waiting, as for one whose key is not accepted yet.
func (m *Minion) Launch() {
	m.t.Helper()
	m.launch(m.daemon[0], m.daemon[1:]...)
}

// Start starts the minion and waits for its start event.
func (m *Minion) Start() {
	m.t.Helper()
	m.master.StartAll(m)
}

// Restart is Stop and Start.
func (m *Minion) Restart() {
	m.t.Helper()
	m.Stop()
	m.Start()
}

// Call runs salt-call and returns its standard output, also if it fails.
func (m *Minion) Call(args ...string) (string, error) { return m.run("salt-call", args) }
