package salttest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"testing"

	"gopkg.in/yaml.v3"
)

// A Master is a salt-master that accepts every key, unless told otherwise.
type Master struct {
	node
	// Config is the path of its config file. master.d beside it is included.
	Config string

	address              string
	user, transport      string
	publishPort, retPort int
}

// NewMaster writes a master's config without starting it. extra is YAML whose
// top-level keys replace the rig's.
func NewMaster(t testing.TB, line Line, extra string) *Master {
	t.Helper()
	return newMaster(t, line, firstAddress, 0, extra)
}

const firstAddress = "127.0.0.1"

// newMaster finds ports if publishPort is 0.
func newMaster(t testing.TB, line Line, address string, publishPort int, extra string) *Master {
	t.Helper()
	m := &Master{node: node{t: t, Line: line}, address: address, publishPort: publishPort}
	// Not t.TempDir: a socket's path ends at 107 bytes.
	dir, err := os.MkdirTemp("/tmp", "salt")
	m.must(err)
	m.Dir = dir
	t.Cleanup(func() {
		m.cleanUp()
		_ = os.RemoveAll(dir) // a runner that detached itself may still be writing
	})
	me, err := user.Current()
	m.must(err)
	var set struct{ Transport string }
	m.must(yaml.Unmarshal([]byte(extra), &set))
	m.user, m.transport = me.Username, cmp.Or(set.Transport, "zeromq")
	if m.publishPort == 0 {
		m.publishPort = m.freePorts()
	}
	m.retPort = m.publishPort + 1
	for _, folder := range []string{"states", "pillar"} {
		m.must(os.Mkdir(filepath.Join(dir, folder), 0o755))
	}
	m.Config = m.writeConfig("master", map[string]any{
		"id": "master", "root_dir": dir, "user": m.user, "auto_accept": true,
		"interface": m.address, "publish_port": m.publishPort, "ret_port": m.retPort,
		"master":         "127.0.0.1", // for the minion that runners embed
		"worker_threads": 2, "enable_fqdns_grains": false, "enable_gpu_grains": false,
		"file_roots":                 map[string][]string{"base": {filepath.Join(dir, "states")}},
		"pillar_roots":               map[string][]string{"base": {filepath.Join(dir, "pillar")}},
		"fileserver_list_cache_time": 0, // so that a state just written is found
	}, extra)
	return m
}

// StartMaster is NewMaster and Start.
func StartMaster(t testing.TB, line Line, extra string) *Master {
	t.Helper()
	m := NewMaster(t, line, extra)
	m.Start()
	return m
}

// freePorts finds two ports in a row. They lie below the range of outgoing
// connections, one of which could else take a port while the master is down.
func (m *Master) freePorts() int {
	free := func(port int) bool {
		l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		return err == nil && l.Close() == nil
	}
	for range 100 {
		if port := 12000 + 2*rand.IntN(10000); free(port) && free(port+1) {
			return port
		}
	}
	m.t.Fatal("no free ports on 127.0.0.1")
	return 0
}

// Start starts the master, and waits until its ports and event sockets listen.
func (m *Master) Start() {
	m.t.Helper()
	m.launch("salt-master")
	m.awaitListening()
}

func (m *Master) awaitListening() {
	m.t.Helper()
	for _, at := range [][2]string{
		{"unix", m.socket("pub")}, {"unix", m.socket("pull")},
		{"tcp", fmt.Sprintf("%s:%d", m.address, m.publishPort)}, {"tcp", fmt.Sprintf("%s:%d", m.address, m.retPort)},
	} {
		m.await(func() error {
			conn, err := net.Dial(at[0], at[1])
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
}

// Restart is Stop and Start. Minions find their way back; see AwaitMinions.
func (m *Master) Restart() {
	m.t.Helper()
	m.Stop()
	m.Start()
}

func (m *Master) socket(kind string) string {
	return filepath.Join(m.Dir, "var/run/salt/master", "master_event_"+kind+".ipc")
}

// WriteState writes a file that minions see as salt://name, and returns its path.
func (m *Master) WriteState(name, text string) string {
	m.t.Helper()
	return m.WriteFile(filepath.Join("states", name), text)
}

// WritePillar writes a file in the pillar tree, and returns its path.
func (m *Master) WritePillar(name, text string) string {
	m.t.Helper()
	return m.WriteFile(filepath.Join("pillar", name), text)
}

// Salt runs the salt command and returns its standard output, also if it fails.
func (m *Master) Salt(args ...string) (string, error) { return m.run("salt", args) }

// Run is Salt for salt-run.
func (m *Master) Run(args ...string) (string, error) { return m.run("salt-run", args) }

// Key is Salt for salt-key.
func (m *Master) Key(args ...string) (string, error) { return m.run("salt-key", args) }
