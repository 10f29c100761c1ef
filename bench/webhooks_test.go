package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

const (
	hookConfig = `webhooks: {listen: "127.0.0.1:0", endpoints: {ci: {scheme: bearer, secret: bench-token}}}` + "\n"
	hookRules  = `
rules:
- {name: deployed, on: webhook/ci, if: payload.status == "done", steps: [sleep: 0s]}
`

	// rulebook does the same, and keeps nothing.
	rulebook = `
- name: bench
  hosts: all
  sources:
    - eda.builtin.webhook: {host: %s, port: %s, token: bench-token}
  rules:
    - name: deployed
      condition: event.payload.status == "done"
      action: {none: {}}
`
	delivery = `
wrk.method = "POST"
wrk.body = '{"status": "done", "host": "web01", "version": "1.2.3"}'
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer bench-token"
`
)

var wrkTotal = regexp.MustCompile(`(\d+) requests in`)

// deliveryRate has wrk post to url on 64 connections, and counts the time until finish returns too.
func deliveryRate(b *testing.B, url string, finish func()) float64 {
	script := filepath.Join(b.TempDir(), "post.lua")
	must(b, os.WriteFile(script, []byte(delivery), 0o600))

	began := time.Now()
	report, err := exec.CommandContext(b.Context(), "wrk", "-t1", "-c64", "-d5s", "--timeout=10s", "-s", script, url).CombinedOutput()
	total := wrkTotal.FindSubmatch(report)
	if err != nil || total == nil || strings.Contains(string(report), "Non-2xx") {
		b.Fatalf("wrk: %v\n%s", err, report)
	}
	finish()
	return parseNumber(b, string(total[1])) / time.Since(began).Seconds()
}

// startRulebook starts the ansible-rulebook that NATRON_BENCH_RULEBOOK names, and returns its URL.
func startRulebook(b *testing.B) string {
	program := os.Getenv("NATRON_BENCH_RULEBOOK")
	if program == "" {
		b.Skip("NATRON_BENCH_RULEBOOK is not set, as bench/run would set it")
	}
	address := natrontest.FreeAddresses(b, 1)[0]
	host, port, err := net.SplitHostPort(address)
	must(b, err)
	file := filepath.Join(b.TempDir(), "rulebook.yaml")
	must(b, os.WriteFile(file, fmt.Appendf(nil, rulebook, host, port), 0o600))

	cmd := exec.Command(program, "--rulebook", file)
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	cmd.Stderr = os.Stderr
	must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGKILL) // it may have ended
		_ = cmd.Wait()
	})
	salttest.Eventually(b, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + address + "/ci"
}

// awaitIdle returns once every stored event has been matched, and all runs have succeeded.
func awaitIdle(b *testing.B, n *natrontest.Natron) {
	n.Eventually(func() error {
		s, err := n.Client().Status(b.Context())
		if err == nil && int(s.Lag)+s.Queued+s.Active+s.Failed > 0 {
			err = fmt.Errorf("still busy: %+v", s)
		}
		return err
	})
}

// storeOnly answers a delivery once it is on disk.
func storeOnly(log bareLog) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // wrk hangs up at its end
		stored := make(chan struct{})
		log <- bareEntry{data: body, stored: func() { close(stored) }}
		<-stored
	}
}

func BenchmarkWebhooks(b *testing.B) {
	theirURL := startRulebook(b)
	n := startWithRules(b, hookConfig, hookRules)
	onDisk := natrontest.New(b, hookConfig)
	onDisk.StagingDir = ""
	onDisk.Write("rules/r.yaml", hookRules)
	onDisk.Start()
	bare := httptest.NewServer(storeOnly(startBareLog(b)))
	defer bare.Close()

	deliveryRate(b, theirURL, func() {}) // warms its Java up
	var ours, oursOnDisk, theirs, bound []float64
	for range 5 { // in turn, so that the machine's moods hit all alike
		ours = append(ours, deliveryRate(b, n.HookURL("ci"), func() { awaitIdle(b, n) }))
		theirs = append(theirs, deliveryRate(b, theirURL, func() {}))
		oursOnDisk = append(oursOnDisk, deliveryRate(b, onDisk.HookURL("ci"), func() { awaitIdle(b, onDisk) }))
		bound = append(bound, deliveryRate(b, bare.URL, func() {}))
	}
	row("Webhooks taken in, matched and run", percentile(ours, 50), "ansible-rulebook", percentile(theirs, 50), "/s")
	row("", percentile(ours, 50), "a server that only stores them", percentile(bound, 50), "/s")
	row("The same without --staging-dir", percentile(oursOnDisk, 50), "ansible-rulebook", percentile(theirs, 50), "/s")
}
