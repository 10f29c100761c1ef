package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	checkEvery = 500 * time.Millisecond
	probeSize  = 1 << 20
)

// Fault returns why the server cannot write to its disk, or nil. Reading goes on
// meanwhile, and writing resumes once the disk works again.
func (s *Server) Fault() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

func (s *Server) setFault(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = err
}

// watch restarts the server after a failed write, because JetStream takes no more
// messages until then. It waits for the disk to work first: recovering writes too.
func (s *Server) watch() {
	for tick := time.Tick(checkEvery); ; {
		select {
		case <-s.stop:
			return
		case cause := <-s.staging.failures:
			s.staging.giveUp(cause)
		case <-tick:
		}
		if s.Fault() == nil {
			s.staging.link()
			s.check()
		} else if s.probe() == nil {
			s.restart()
		}
	}
}

func (s *Server) check() {
	ns := s.current()
	problem := ns.Healthz(&server.HealthzOptions{}).Error
	if ns.Running() && ns.JetStreamEnabled() && !strings.Contains(problem, "write error") {
		return
	}
	s.setFault(fmt.Errorf("cannot write to the disk that holds %s: %s", s.cfg.Dir, problem))
	s.cfg.Logger.Error("cannot write to the data folder; events are refused until it has room", "dir", s.cfg.Dir, "error", problem)
}

func (s *Server) probe() error {
	path := filepath.Join(s.cfg.Dir, "probe")
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, probeSize))
	return errors.Join(err, file.Close(), os.Remove(path))
}

func (s *Server) restart() {
	s.shutdown()
	if err := s.start(); err != nil {
		s.cfg.Logger.Error("cannot restart NATS", "error", err)
		return
	}
	s.setFault(nil)
	s.cfg.Logger.Info("the data folder can be written again", "dir", s.cfg.Dir)
}
