package natrontest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

// Ports are handed out in turn, from below the range that the kernel picks from.
// A port of its choice could go to a parallel test while its server is down.
const (
	firstPort = 10_000
	portCount = 20_000
)

var portsTaken atomic.Int64

// FreeAddresses returns loopback addresses for servers that must come back on the same one.
func FreeAddresses(t testing.TB, count int) (addresses []string) {
	t.Helper()
	start := int64(os.Getpid()) * 101 // away from other test processes
	for range portCount {
		address := fmt.Sprint("127.0.0.1:", firstPort+(start+portsTaken.Add(1))%portCount)
		l, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		l.Close()
		addresses = append(addresses, address)
		if len(addresses) == count {
			return addresses
		}
	}
	t.Fatal("no loopback port is free")
	return nil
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
	return startNATS(t, count, natsOptions{extra: extra})
}

// StartSyncingNATS starts a cluster whose servers sync each write, as the embedded one does.
func StartSyncingNATS(t testing.TB, count int) []*NATS {
	t.Helper()
	return startNATS(t, count, natsOptions{jetStream: "sync_interval: always"})
}

// StartPartitionableNATS starts a cluster whose servers reach one another only through a Network.
func StartPartitionableNATS(t testing.TB, count int) ([]*NATS, *Network) {
	t.Helper()
	network := newNetwork(t)
	proxy := func(name, address string) string { return network.proxy(t, name, address) }
	return startNATS(t, count, natsOptions{via: proxy}), network
}

func nameOfServer(index int) string { return fmt.Sprint("nats-", index+1) }

type natsOptions struct {
	extra     string // for the config's top level
	jetStream string // for its section jetstream
	// via, if set, gives the address at which a server's peers reach it.
	via func(name, address string) string
}

func startNATS(t testing.TB, count int, opts natsOptions) []*NATS {
	t.Helper()
	Binary(t)
	if err := buildNATS(); err != nil {
		t.Fatal(err)
	}
	addresses := FreeAddresses(t, 2*count)
	listens := addresses[count:]
	var routes []string
	for i, address := range listens {
		if opts.via != nil {
			address = opts.via(nameOfServer(i), address)
		}
		routes = append(routes, address)
	}
	servers := make([]*NATS, count)
	for i := range servers {
		s := &NATS{Name: nameOfServer(i), Address: addresses[i], t: t, dir: t.TempDir()}
		config := fmt.Sprintf("server_name: %s\nlisten: %s\njetstream {store_dir: %q\n%s\n}\n%s\n", s.Name, s.Address, s.dir, opts.jetStream, opts.extra)
		if count > 1 {
			peers := strings.Join(slices.Delete(slices.Clone(routes), i, i+1), ", nats://")
			config += fmt.Sprintf("cluster {name: test, listen: %s, advertise: %q, routes: [nats://%s]}\n", listens[i], routes[i], peers)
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
