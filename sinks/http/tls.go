package http

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/sinks"
)

var tlsKeys = []string{"ca", "cert", "key"}

// tlsFiles name the PEM files of a step. Each may be empty.
type tlsFiles struct{ ca, cert, key string }

func tlsFilesOf(args sinks.Args) tlsFiles {
	settings, _ := args["tls"].(map[string]any)
	paths := sinks.Args(settings)
	return tlsFiles{ca: paths.String("ca"), cert: paths.String("cert"), key: paths.String("key")}
}

// checkTLS serves both when a rule loads, where an expression is nil, and once its keys are filled in.
func checkTLS(args sinks.Args) error {
	settings, _ := args["tls"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(tlsKeys, name) {
			return fmt.Errorf("tls: unknown key %q: %s", name, suggest.Instead(name, tlsKeys))
		}
		path := textOf(settings[name])
		if settings[name] != nil && path.String() == "" {
			return fmt.Errorf("tls: %s must be the path of a PEM file", name)
		}
		if slices.ContainsFunc(path, func(s sinks.Span) bool { return s.Filled }) {
			return fmt.Errorf("tls: %s is filled in, and decides whom to trust or to be; write it in the rule or in vars, or use raw()", name)
		}
	}
	_, hasCert := settings["cert"]
	_, hasKey := settings["key"]
	if hasCert != hasKey {
		return errors.New("tls: give cert and key together")
	}
	return nil
}

// maxClients bounds how many sets of files keep their connections alive.
const maxClients = 64

// clients keeps one client for each set of files, so that no connection is
// shared between steps that trust or present different certificates.
type clients struct {
	dir   string // what paths are relative to
	plain *http.Client

	mu      sync.Mutex
	byFiles map[tlsFiles]keptClient
}

type keptClient struct {
	*http.Client
	sum [sha256.Size]byte // of what the files held
}

// get reads the files each time, so a renewed certificate is used at once.
func (c *clients) get(files tlsFiles) (*http.Client, error) {
	if files == (tlsFiles{}) {
		return c.plain, nil
	}
	ca, caErr := c.read(files.ca)
	cert, certErr := c.read(files.cert)
	key, keyErr := c.read(files.key)
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	sum := sha256.Sum256(slices.Concat(ca, cert, key))

	c.mu.Lock()
	defer c.mu.Unlock()
	if kept, exists := c.byFiles[files]; exists && kept.sum == sum {
		return kept.Client, nil
	}
	config, err := files.config(ca, cert, key)
	if err != nil {
		return nil, err
	}
	c.makeRoomFor(files)
	client := newClient(config)
	c.byFiles[files] = keptClient{Client: client, sum: sum}
	return client, nil
}

func (c *clients) read(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	return os.ReadFile(path)
}

// makeRoomFor drops the earlier client of these files, and any others past the bound.
func (c *clients) makeRoomFor(files tlsFiles) {
	for other, kept := range c.byFiles {
		if other == files || len(c.byFiles) >= maxClients {
			kept.CloseIdleConnections()
			delete(c.byFiles, other)
		}
	}
}

// config takes what the files hold.
func (f tlsFiles) config(ca, cert, key []byte) (*tls.Config, error) {
	config := &tls.Config{}
	if f.ca != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("tls: %s holds no PEM certificate", f.ca)
		}
	}
	if f.cert != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%w, in %s and %s", err, f.cert, f.key)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
