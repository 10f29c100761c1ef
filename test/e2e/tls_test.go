package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

func TestListenersOverTLS(t *testing.T) {
	lender := httptest.NewTLSServer(http.NotFoundHandler()) // for its loopback certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	n := natrontest.New(t, `
x-tls: &tls {cert: cert.pem, key: key.pem}
admin: {listen: "127.0.0.1:0", tls: *tls}
webhooks:
  listen: 127.0.0.1:0
  tls: *tls
  endpoints: {open: {scheme: none}}
`)
	n.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	n.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	n.Launch()

	secure := n.HookURL("open")
	for url, want := range map[string]int{secure: http.StatusAccepted, strings.Replace(secure, "https:", "http:", 1): http.StatusBadRequest} {
		resp, err := lender.Client().Post(url, "application/json", strings.NewReader(`{"n": 1}`))
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != want {
			t.Errorf("%s answered %s, want %d", url, resp.Status, want)
		}
	}
	// A local command trusts the service's own certificate.
	if out := n.MustRun("events", "--json"); strings.Count(out, `"tag":"webhook/open"`) != 1 {
		t.Errorf("want one event, got %s", out)
	}
}
