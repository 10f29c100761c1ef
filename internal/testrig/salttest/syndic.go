package salttest

import (
	"fmt"
	"path/filepath"
)

// A Syndic is a master, and the salt-syndic that passes it the jobs of another.
type Syndic struct {
	*Master
	// Daemon is the salt-syndic.
	Daemon *Minion
}

// NewSyndic writes the config of a syndic below m, which needs order_masters. extra is
// for the syndic's master and daemon alike. Start the master, and then call StartDaemon.
func (m *Master) NewSyndic(id, extra string) *Syndic {
	m.t.Helper()
	below := NewMaster(m.t, m.Line, fmt.Sprintf("syndic_master: 127.0.0.1\nsyndic_master_port: %d\n%s", m.retPort, extra))
	daemon := &Minion{node: node{Dir: below.Dir, Line: m.Line, t: m.t}, ID: id, master: m, daemon: []string{"salt-syndic"}}
	m.t.Cleanup(daemon.cleanUp)
	options := m.minionOptions(id, below.Dir)
	options["pki_dir"] = filepath.Join(below.Dir, "etc/salt/pki/syndic")
	daemon.writeConfig("minion", options, extra)
	return &Syndic{Master: below, Daemon: daemon}
}

// StartDaemon starts the salt-syndic, and waits for its start event on the master above.
func (s *Syndic) StartDaemon() {
	s.t.Helper()
	s.Daemon.master.launchAndAwait("syndic", s.Daemon)
}
