package natrontest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var buildNATS = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", filepath.Join(buildDir, "nats-server"), "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		return fmt.Errorf("build nats-server: %w\n%s", err, out)
	}
	return nil
})

// FreeAddresses returns loopback addresses for servers that must come back on the same one.
func FreeAddresses(t testing.TB, count int) (addresses []string) {
	t.Helper()
	for range count {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses
}

// A NATS is a process of the real NATS server, of the version in go.mod.
type NATS struct {
	Name, Address string

	t       testing.TB
	dir     string
	process *exec.Cmd
}

// StartNATS starts count servers with JetStream, as a cluster if there are
// several. extra is added to the config of each.
func StartNATS(t testing.TB, count int, extra string) []*NATS {
	t.Helper()
	Binary(t)
	if err := buildNATS(); err != nil {
		t.Fatal(err)
	}
	addresses := FreeAddresses(t, 2*count)
	routes := addresses[count:]
	servers := make([]*NATS, count)
	for i := range servers {
		s := &NATS{Name: fmt.Sprint("nats-", i+1), Address: addresses[i], t: t, dir: t.TempDir()}
		config := fmt.Sprintf("server_name: %s\nlisten: %s\njetstream {store_dir: %q}\n%s\n", s.Name, s.Address, s.dir, extra)
		if count > 1 {
			config += fmt.Sprintf("cluster {name: test, listen: %s, routes: [nats://%s]}\n", routes[i], strings.Join(routes, ", nats://"))
		}
		if err := os.WriteFile(filepath.Join(s.dir, "nats.conf"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if s.Kill(); t.Failed() {
				log := s.log()
				t.Logf("the end of the log of %s:\n%s", s.Name, log[max(len(log)-4<<10, 0):])
			}
		})
		s.Start()
		servers[i] = s
	}
	return servers
}

// Start starts the server again after Kill, and waits until it listens.
func (s *NATS) Start() {
	s.t.Helper()
	const banner = "Server is ready"
	starts := strings.Count(s.log(), banner)
	s.process = exec.Command(filepath.Join(buildDir, "nats-server"), "-c", "nats.conf", "-l", "nats.log")
	s.process.Dir = s.dir
	dieWithParent(s.process)
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	for giveUp := time.Now().Add(Patience); strings.Count(s.log(), banner) == starts; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) || strings.Contains(s.log(), "[FTL]") {
			s.t.Fatalf("%s did not start", s.Name)
		}
	}
}

// ConfigPath returns the path of the server's config, which each Start reads.
func (s *NATS) ConfigPath() string { return filepath.Join(s.dir, "nats.conf") }

// Signal sends the server a signal.
func (s *NATS) Signal(sig syscall.Signal) { _ = s.process.Process.Signal(sig) }

// Kill ends the server as kill -9 does.
func (s *NATS) Kill() {
	if s.process != nil {
		s.Signal(syscall.SIGKILL)
		_ = s.process.Wait() // it reports the signal
		s.process = nil
	}
}

func (s *NATS) log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "nats.log")) // there is none before the first start
	return string(log)
}
