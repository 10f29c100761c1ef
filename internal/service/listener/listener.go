// Package listener serves HTTP with the timeouts and the shutdown that both of
// Natron's listeners need.
package listener

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	drainTime     = 3 * time.Second
)

// A Listener is an open port.
type Listener struct {
	net.Listener
	scheme string
	log    *slog.Logger
}

// Listen opens address, with TLS if cert is not empty. The certificate is read
// for each connection, so a renewed one needs no restart.
func Listen(address, cert, key string, log *slog.Logger) (*Listener, error) {
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(cert, key)
		return &pair, err
	}
	if cert != "" {
		if _, err := load(nil); err != nil {
			return nil, fmt.Errorf("load the TLS certificate: %w", err)
		}
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	if cert == "" {
		return &Listener{Listener: l, scheme: "http", log: log}, nil
	}
	secured := tls.NewListener(l, &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12})
	return &Listener{Listener: secured, scheme: "https", log: log}, nil
}

// Port returns the port, which the system chose if 0 was asked for.
func (l *Listener) Port() int { return l.Addr().(*net.TCPAddr).Port }

// URL returns the listener's address as this machine reaches it.
func (l *Listener) URL() string {
	ip := l.Addr().(*net.TCPAddr).IP
	if ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	return l.scheme + "://" + net.JoinHostPort(ip.String(), strconv.Itoa(l.Port()))
}

// Serve answers requests until ctx ends. Those under way get a moment to finish.
func (l *Listener) Serve(ctx context.Context, handler http.Handler) {
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(l.log.Handler(), slog.LevelDebug),
		BaseContext:       func(net.Listener) context.Context { return requests },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		l.log.Error("the listener has stopped", "url", l.URL(), "error", err)
	case <-ctx.Done():
	}

	endFeeds := time.AfterFunc(drainTime/3, endRequests) // a live feed never finishes by itself
	defer endFeeds.Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := server.Shutdown(deadline); err != nil {
		_ = server.Close() // nothing more can be done for them
	}
}
