package natrontest

import (
	"io"
	"net"
	"regexp"
	"sync"
	"testing"
)

// A Network carries all that the servers of a cluster say to one another, and can
// cut one of them off. Their clients connect directly.
//
// Each server has a proxy, and advertises that in place of its own address, so the
// routes that servers learn from one another go through the proxies too.
type Network struct {
	mu      sync.Mutex
	changed *sync.Cond
	cutOff  string // the name of a server, or empty
}

func newNetwork(t testing.TB) *Network {
	n := &Network{}
	n.changed = sync.NewCond(&n.mu)
	t.Cleanup(n.Heal)
	return n
}

// CutOff holds up all that a server and its peers send each other. As in a real
// partition, no connection is closed, so neither side is told.
func (n *Network) CutOff(server *NATS) { n.set(server.Name) }

// Heal ends the partition.
func (n *Network) Heal() { n.set("") }

func (n *Network) set(cutOff string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cutOff = cutOff
	n.changed.Broadcast()
}

// proxy returns the address of a proxy for the server that takes routes at target.
func (n *Network) proxy(t testing.TB, name, target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go (&route{network: n, callee: name}).carry(caller, target)
		}
	}()
	return listener.Addr().String()
}

// A route is one connection between two servers.
type route struct {
	network *Network
	callee  string
	// The caller's name is in its greeting. Both are guarded by the network's lock.
	caller   string
	greeting []byte
}

var serverName = regexp.MustCompile(`"(nats-\d+)"`)

func (r *route) carry(caller net.Conn, target string) {
	defer caller.Close()
	callee, err := net.Dial("tcp", target)
	if err != nil {
		return // the server is down
	}
	defer callee.Close()
	go func() {
		defer caller.Close()
		_, _ = io.Copy(gate{route: r, to: caller}, callee) // either end may go away
	}()
	_, _ = io.Copy(gate{route: r, to: callee}, io.TeeReader(caller, r))
}

// Write looks for the caller's name in what it sends.
func (r *route) Write(sent []byte) (int, error) {
	r.network.mu.Lock()
	defer r.network.mu.Unlock()
	if r.caller == "" {
		r.greeting = append(r.greeting, sent...)
		if found := serverName.FindSubmatch(r.greeting); found != nil {
			r.caller = string(found[1])
		}
	}
	return len(sent), nil
}

func (r *route) awaitOpen() {
	n := r.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.cutOff != "" && (n.cutOff == r.caller || n.cutOff == r.callee) {
		n.changed.Wait()
	}
}

// A gate is one direction of a route.
type gate struct {
	route *route
	to    io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	g.route.awaitOpen()
	return g.to.Write(data)
}
