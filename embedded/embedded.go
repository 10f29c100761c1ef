// Package embedded runs a NATS server with JetStream inside the process.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	maxPayload   = 9 << 20 // the largest event, and its envelope
	startTimeout = 2 * time.Minute
)

// Config says where a Server keeps its data and who may connect.
type Config struct {
	// Dir holds the data. Every write is synced before it is acknowledged.
	Dir string
	// StagingDir, if set, is a folder in memory, such as one in /run, that only this
	// server uses. Atomic batches wait there until they are written to Dir and synced,
	// which makes them quicker. A crash may then leave the start of a batch without its
	// end, though never of one that was acknowledged.
	StagingDir string
	// Listen is a host:port for outside clients. If it is empty, no port is opened.
	Listen string
	// Token is what outside clients must present.
	Token string
	// Publish and Subscribe are the only subjects that outside clients may use,
	// beside their own reply inboxes.
	Publish, Subscribe []string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Server is a running NATS server.
type Server struct {
	cfg     Config
	secret  string // the token of in-process connections
	staging *staging
	stop    chan struct{}
	watcher sync.WaitGroup

	mu    sync.Mutex
	nats  *server.Server
	fault error
}

// Start starts a server and waits until it is ready.
func Start(cfg Config) (*Server, error) {
	if cfg.Listen != "" && cfg.Token == "" {
		return nil, errors.New("a NATS server that listens needs a token")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.Default()
	}
	staging, err := newStaging(cfg)
	if err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, secret: rand.Text(), staging: staging, stop: make(chan struct{})}
	newest, older := blockFiles(cfg.Dir)
	s.mendBlocks(newest)
	if err := s.start(); err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	s.watcher.Go(func() { s.mendBlocks(older) }) // gigabytes, which must not put off the start
	s.watcher.Go(s.watch)
	return s, nil
}

// Connect returns an unrestricted in-process connection.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(pipe{s}), nats.Token(s.secret),
		nats.CustomInboxPrefix("_NATRON"), // outside clients may listen on _INBOX
		nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	close(s.stop)
	s.watcher.Wait()
	s.shutdown()
	s.staging.end()
}

func (s *Server) current() *server.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nats
}

func (s *Server) start() error {
	opts := &server.Options{
		ServerName: "natron",
		JetStream:  true,
		StoreDir:   s.cfg.Dir,
		SyncAlways: true,
		// Streams have limits of their own. The server's would go by the space
		// that is free at start, and refuse to open on a disk that is nearly full.
		JetStreamMaxStore:          1 << 60,
		MaxPayload:                 maxPayload,
		DontListen:                 s.cfg.Listen == "",
		NoSigs:                     true,
		CustomClientAuthentication: guard{s},
	}
	if s.cfg.Listen != "" {
		host, port, err := net.SplitHostPort(s.cfg.Listen)
		if err != nil {
			return err
		}
		opts.Host = host
		if opts.Port, err = strconv.Atoi(port); err != nil {
			return fmt.Errorf("port of %s: %w", s.cfg.Listen, err)
		}
	}
	ns, err := server.NewServer(opts)
	if err != nil {
		return err
	}
	log := &logger{Logger: s.cfg.Logger, staging: s.staging, fatal: make(chan error, 1)}
	ns.SetLogger(log, false, false)
	ns.Start()
	select {
	case err = <-log.fatal:
	default:
		if !ns.ReadyForConnections(startTimeout) {
			err = errors.New("not ready in time")
		}
	}
	if err != nil {
		ns.Shutdown()
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nats = ns
	return nil
}

func (s *Server) shutdown() {
	ns := s.current()
	ns.Shutdown()
	ns.WaitForShutdown()
}

// pipe lets a connection find the server again after a restart.
type pipe struct{ s *Server }

func (p pipe) InProcessConn() (net.Conn, error) { return p.s.current().InProcessConn() }
