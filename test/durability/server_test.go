package durability

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// wantUnfit expects the check and the service to name the same cause.
func wantUnfit(t *testing.T, address, cause string) {
	t.Helper()
	n := natrontest.New(t, "bus: {max_size: 100MiB, url: nats://"+address+"}")
	for _, command := range [][]string{{"check", "--connect"}, {"serve"}} {
		if out, code := n.Run(command...); code != 1 || !strings.Contains(out, cause) {
			t.Errorf("%s exited with %d, and did not say %q: %s", command, code, cause, out)
		}
	}
}

func serverWithAccount(t *testing.T, limits string) (address string) {
	const config = "accounts {A {jetstream {%s}, users [{user: a, password: b}]}}\nno_auth_user: a"
	return natrontest.StartNATS(t, 1, fmt.Sprintf(config, limits))[0].Address
}

func TestAccountsWhoseLimitsDoNotFit(t *testing.T) {
	t.Parallel()
	for limits, cause := range map[string]string{
		"max_bytes_required: true":    "turn max_bytes_required off",
		"max_streams: 7":              "raise its max_streams",
		"max_file: 50MB":              "raise the account's max_file",
		"disk_max_stream_bytes: 50MB": "raise the account's disk_max_stream_bytes",
	} {
		t.Run(limits, func(t *testing.T) { wantUnfit(t, serverWithAccount(t, limits), cause) })
	}
}

func TestAnAccountWhoseLimitsJustFit(t *testing.T) {
	t.Parallel()
	address := serverWithAccount(t, "max_streams: 8, max_file: 200MB, disk_max_stream_bytes: 100MB")
	n := natrontest.New(t, "bus: {max_size: 100MiB, url: nats://"+address+"}")
	n.MustRun("check", "--connect")
	n.Start()
	n.MustRun("check", "--connect") // its own streams do not count against it
}

func TestAnOldServerIsRefused(t *testing.T) {
	t.Parallel()
	address := natrontest.StartNATS(t, 1, "")[0].Address
	for _, version := range []string{"2.9.10", "2.11.9"} {
		wantUnfit(t, claimingVersion(t, address, version), "is release "+version+", and Natron needs 2.12 or later")
	}
	for _, version := range []string{"2.12.0-RC.1", "3.0.0"} {
		natrontest.New(t, "bus: {url: nats://"+claimingVersion(t, address, version)+"}").MustRun("check", "--connect")
	}
}

var versionField = regexp.MustCompile(`"version":"[^"]*"`)

// claimingVersion returns the address of a proxy that puts another version in a server's greetings.
func claimingVersion(t *testing.T, target, version string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	carry := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client) // until either hangs up
		}()
		for answers := bufio.NewReader(server); err == nil; {
			var line string
			line, err = answers.ReadString('\n')
			if strings.HasPrefix(line, "INFO ") {
				line = versionField.ReplaceAllString(line, `"version":"`+version+`"`)
			}
			_, _ = io.WriteString(client, line) // a client that has gone closes server
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(client)
		}
	}()
	return listener.Addr().String()
}
