package salttest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const secondAddress = "127.0.0.2"

// Settings with which a minion uses both masters of a Pair.
const (
	HotHot   = "master: [" + firstAddress + ", " + secondAddress + "]\n"
	Failover = HotHot + "master_type: failover\nretry_dns: 0\nmaster_alive_interval: 2\nauth_timeout: 5\nauth_tries: 1\n"
)

// A Pair is two masters, on the same ports of two loopback addresses.
type Pair [2]*Master

// StartPair starts two masters that share a key and nothing else. extra is as for NewMaster.
func StartPair(t testing.TB, line Line, extra string) Pair {
	t.Helper()
	first := newMaster(t, line, firstAddress, 0, "id: first\n"+extra)
	pair := Pair{first, newMaster(t, line, secondAddress, first.publishPort, "id: second\n"+extra)}

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	first.must(err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	first.must(err)
	for _, m := range pair {
		m.writePEM("master.pem", "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
		m.writePEM("master.pub", "PUBLIC KEY", public)
	}
	pair.start()
	return pair
}

func (m *Master) writePEM(name, kind string, der []byte) {
	m.WriteFile(filepath.Join("etc/salt/pki/master", name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

// StartCluster starts a master cluster of two peers, which takes Salt 3007 or later.
func StartCluster(t testing.TB, line Line, extra string) Pair {
	t.Helper()
	shared := t.TempDir()
	if err := os.Mkdir(filepath.Join(shared, "peers"), 0o700); err != nil {
		t.Fatal(err)
	}
	poolPort := (&Master{node: node{t: t}}).freePorts()
	settings := func(self, peer string) string {
		return fmt.Sprintf("id: %s\ncluster_id: site\ncluster_peers: [%s]\ncluster_pki_dir: %q\ncluster_pool_port: %d\ncluster_secret: shared\n%s",
			self, peer, shared, poolPort, extra)
	}
	first := newMaster(t, line, firstAddress, 0, settings(firstAddress, secondAddress))
	pair := Pair{first, newMaster(t, line, secondAddress, first.publishPort, settings(secondAddress, firstAddress))}
	for _, m := range pair { // in turn, or each would make the cluster's key
		m.Start()
	}
	return pair
}

func (p Pair) start() {
	for _, m := range p {
		m.launch("salt-master")
	}
	for _, m := range p {
		m.awaitListening()
	}
}
