package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

func TestStalledUploadsKeepNoDeliveryOut(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name          string
		uploads, sent int
	}{
		{name: "many that have hardly begun", uploads: 40, sent: 100 << 10},
		{name: "a few that fill the memory", uploads: 5, sent: 8<<20 - 1},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			n := natrontest.New(t, `webhooks: {listen: "127.0.0.1:0", endpoints: {in: {scheme: none}}}`)
			n.Start()
			for range c.uploads {
				stallUpload(t, n.HookURL("in"), c.sent)
			}
			for range 3 {
				a, err := post(n.HookURL("in"), `"`+strings.Repeat("x", 1<<20)+`"`, nil)
				must(t, err)
				wantEqual(t, "the status", a.Status, http.StatusAccepted)
			}
		})
	}
}

// stallUpload sends the first bytes of a delivery of 8 MiB, and never the rest.
func stallUpload(t *testing.T, hook string, sent int) {
	u, err := url.Parse(hook)
	must(t, err)
	conn, err := net.Dial("tcp", u.Host)
	must(t, err)
	t.Cleanup(func() { conn.Close() })

	head := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", u.Path, u.Host, 8<<20)
	_, _ = conn.Write([]byte(head + strings.Repeat("x", sent))) // the service may cut it off
}
