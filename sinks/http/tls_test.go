package http

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/certtest"
	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/sinks"
)

// serveToKnownClients answers with the serial number of the client's certificate.
func serveToKnownClients(t *testing.T, cert, key string, known ...string) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].SerialNumber)
	}))
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		t.Fatal(err)
	}
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	for _, path := range known {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		server.TLS.ClientCAs.AppendCertsFromPEM(text)
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestOwnCAAndClientCertificate(t *testing.T) {
	ca, serverKey := certtest.SelfSigned(t)
	cert, key := certtest.SelfSigned(t)
	renewedCert, renewedKey := certtest.SelfSigned(t)
	address := serveToKnownClients(t, ca, serverKey, cert, renewedCert)

	s := NewIn(filepath.Dir(cert))
	own := map[string]any{"ca": ca, "cert": filepath.Base(cert), "key": key}
	first, err := do(t, s, sinks.Args{"url": address, "tls": own})
	if err != nil {
		t.Fatal(err)
	}

	// None of these may get by on the connection that the first request has left open.
	for want, files := range map[string]map[string]any{
		"name that in the step's tls.ca": nil,
		"unknown authority":              {"ca": cert, "cert": cert, "key": key},
		"wants a client certificate":     {"ca": ca},
		"holds no PEM certificate":       {"ca": key},
		"absent.crt: no such file":       {"ca": "absent.crt"},
		"does not match":                 {"ca": ca, "cert": cert, "key": serverKey},
	} {
		_, err := do(t, s, sinks.Args{"url": address, "tls": files})
		if err == nil || unreachable(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want a final %q", files, err, want)
		}
	}

	for from, to := range map[string]string{renewedCert: cert, renewedKey: key} {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	second, err := do(t, s, sinks.Args{"url": address, "tls": own})
	if err != nil || field(second, "body") == field(first, "body") {
		t.Errorf("after a renewal: got %v, %v", second.Result, err)
	}
}

func TestMistakesUnderTLS(t *testing.T) {
	for want, files := range map[string]map[string]any{
		`did you mean "cert"`:   {"crt": "a"},
		"cert and key together": {"cert": "a"},
		"must be the path":      {"ca": true},
	} {
		if err := check(sinks.Args{"tls": files}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", files, err, want)
		}
	}
	if err := check(sinks.Args{"tls": map[string]any{"cert": nil, "key": nil}}); err != nil {
		t.Errorf("paths from vars: %v", err)
	}
	filled := sinks.Args{"url": "https://example.test", "tls": map[string]any{"ca": sinktest.Fill("pki/{}", "../x")}}
	if _, err := prepare(filled); err == nil || !strings.Contains(err.Error(), "is filled in") {
		t.Errorf("a path from an event: got %v", err)
	}
}
