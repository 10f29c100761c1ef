package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/ui/api"
)

// withClient adapts a command that talks to the running service.
func withClient(g *globals, run func(*cobra.Command, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := newClient(g)
		if err != nil {
			return err
		}
		return run(cmd, client, args)
	}
}

// newClient finds the service by NATRON_URL and NATRON_TOKEN, or else by the config and its data folder.
func newClient(g *globals) (*api.Client, error) {
	client := &api.Client{URL: os.Getenv("NATRON_URL"), Token: os.Getenv("NATRON_TOKEN"), HTTP: http.DefaultClient}
	if client.URL != "" {
		if client.Token == "" {
			return nil, errors.New("NATRON_URL is set, so set NATRON_TOKEN too") // the local token must not leave this machine
		}
		return client, nil
	}
	// A mistake elsewhere in the config must not keep an operator from the service, which still runs on the last good one.
	cfg, mistakes := config.Load(config.Find(g.config))
	dir := datadir.Dir(cfg.DataDir)
	url, err := dir.URL()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, cmp.Or(mistakes, fmt.Errorf("natron has never run with the data folder %s: start `natron serve`, name its config with -c, or set NATRON_URL and NATRON_TOKEN", dir))
	}
	if client.URL = url; err == nil && client.Token == "" {
		if client.Token, err = cfg.Admin.Token.Read(); err == nil && client.Token == "" {
			client.Token, err = dir.Token()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: run as the service's user, or set NATRON_URL and NATRON_TOKEN", err)
	}
	if cfg.Admin.TLS.Cert != "" {
		client.HTTP, err = trusting(cfg.Admin.TLS.Cert)
	}
	return client, err
}

// trusting returns a client for the service's own certificate, whichever names that is for.
func trusting(certFile string) (*http.Client, error) {
	text, err := os.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	own := x509.NewCertPool()
	own.AppendCertsFromPEM(text)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, // only the name goes unchecked
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: own})
			return err
		},
	}}}, nil
}
