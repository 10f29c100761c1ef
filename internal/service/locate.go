package service

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/ui/api"
)

// Locate returns a client of the running service. It goes by NATRON_URL and
// NATRON_TOKEN, or else by the config, found as Open does, and its data folder.
func Locate(configPath string) (*api.Client, error) {
	url := os.Getenv("NATRON_URL")
	token := os.Getenv("NATRON_TOKEN")
	if url == "" {
		return locateLocal(configPath, token)
	}
	if token == "" { // the local token must not leave this machine
		return nil, errors.New("NATRON_URL is set, so set NATRON_TOKEN too")
	}
	return &api.Client{URL: url, Token: token, HTTP: http.DefaultClient}, nil
}

// locateLocal looks for the token too, if that is empty.
func locateLocal(configPath, token string) (*api.Client, error) {
	// A mistake elsewhere in the config must not keep an operator from the
	// service, which still runs on the last good one.
	cfg, mistakes := config.Load(config.Find(configPath))
	dir := datadir.Dir(cfg.DataDir)

	url, err := dir.URL()
	neverRan := errors.Is(err, fs.ErrNotExist)
	switch {
	case neverRan && mistakes != nil:
		return nil, mistakes
	case neverRan:
		return nil, fmt.Errorf("natron has never run with the data folder %s: start `natron serve`, name its config with -c, or set NATRON_URL and NATRON_TOKEN", dir)
	case err != nil:
		return nil, withAccessAdvice(err)
	}

	if token == "" {
		token, err = localToken(cfg)
		if err != nil {
			return nil, withAccessAdvice(err)
		}
	}
	httpClient, err := trusting(cfg.Admin.TLS.Cert)
	if err != nil {
		return nil, err
	}
	return &api.Client{URL: url, Token: token, HTTP: httpClient}, nil
}

func localToken(cfg *config.Config) (string, error) {
	if cfg.Admin.Token.IsSet() {
		return cfg.Admin.Token.Read()
	}
	return datadir.Dir(cfg.DataDir).Token()
}

func withAccessAdvice(err error) error {
	if errors.Is(err, datadir.ErrEmpty) {
		return fmt.Errorf("%w: restart the service, which writes it anew, or set NATRON_URL and NATRON_TOKEN", err)
	}
	return fmt.Errorf("%w: run as the service's user, or set NATRON_URL and NATRON_TOKEN", err)
}

// trusting returns a client for the service's own certificate, whichever names
// that is for. Without a certificate, it returns the default client.
func trusting(certFile string) (*http.Client, error) {
	if certFile == "" {
		return http.DefaultClient, nil
	}
	pem, err := os.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	own := x509.NewCertPool()
	own.AppendCertsFromPEM(pem)

	tlsConfig := &tls.Config{
		InsecureSkipVerify: true, // only the name goes unchecked
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: own})
			return err
		},
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig}}, nil
}
