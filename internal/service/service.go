// Package service wires Natron's parts together, as a config says. It is the
// only package that knows them all, and it prints nothing.
//
// A Project is a config with its sinks and rules, which is all that the commands
// that act on nothing need. A Service runs one: sources feed the bus, the reactor
// reads it, and the admin listener shows both.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/saltfeed"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
	"github.com/natron/natron/internal/ui/chat/socket"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/internal/ui/metrics"
	"github.com/natron/natron/reactor"
)

// Options are what a Service takes from outside the config.
type Options struct {
	Version string
	// DryRun has runs recorded in a store of their own, and not carried out.
	DryRun bool
	// StagingDir is that of the embedded NATS server.
	StagingDir string
}

// A Service is a Project at work. It runs once.
type Service struct {
	project *Project
	opts    Options
	log     *slog.Logger
	// firstRules are those that the service starts with.
	firstRules *rulebook

	metrics  *metrics.Metrics
	activity *console.Activity
	inbox    fleet.Inbox
	// rulesError, secretsError and peopleError point to the outcomes of the last reloads.
	rulesError   atomic.Pointer[error]
	secretsError atomic.Pointer[error]
	peopleError  atomic.Pointer[error]
	// adminToken is the one in use.
	adminToken atomic.Pointer[string]

	// These are set while the service starts.
	name     string           // of this instance
	url      string           // of the admin listener, from this machine
	token    string           // the admin token that it starts with
	embedded *embedded.Server // nil on a cluster
	bus      *bus.Bus
	reactor  *reactor.Reactor
	fleet    *fleet.Fleet
	feed     *saltfeed.Feed // nil without a master
	webhooks webhookHandler // nil without endpoints
	control  *control.Control
	notes    *auditlog.Notes // takes the audit entries that are no change

	slackLink *socket.Link // nil without slack.app_token, and in a dry run
}

// cacheFolder keeps the reactor files that were fetched, within the data folder.
const cacheFolder = "reactor-files"

// A part of a service runs until its context ends.
type part func(context.Context)

// New loads the project's rules, and returns a Service that is ready to run, or
// else the mistakes that forbid it. The project is the service's from then on.
func New(p *Project, opts Options) (*Service, diagnostic.List) {
	if opts.DryRun {
		p.Rehearse()
	}
	p.cacheDir = p.dataDir().Path(cacheFolder)
	p.Connect()
	if p.config.Salt.Worker {
		p.masters.UseWorker(p.log)
	}

	s := &Service{
		project:    p,
		opts:       opts,
		log:        p.log,
		firstRules: p.loadRules(),
		metrics:    metrics.New(),
		activity:   &console.Activity{},
	}
	mistakes := slices.Concat(p.mistakes, p.missing, s.objectionsTo(s.firstRules))
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return s, nil
}

// objectionsTo returns the mistakes for which the service must not use book.
func (s *Service) objectionsTo(book *rulebook) diagnostic.List {
	if s.opts.DryRun {
		return book.mistakes
	}
	return slices.Concat(book.mistakes, book.conflicts)
}

// Run serves until ctx ends.
func (s *Service) Run(ctx context.Context) error { return s.run(ctx) }

// RunWhile calls work once all parts run, and serves until that returns or ctx ends.
func (s *Service) RunWhile(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var workErr error // run waits for its parts to return
	runErr := s.run(ctx, func(ctx context.Context) {
		workErr = work(ctx)
		stop()
	})
	return cmp.Or(runErr, workErr)
}

func (s *Service) run(ctx context.Context, extra ...part) error {
	unlock, err := s.project.dataDir().Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.checkDataDir(); err != nil {
		return err
	}

	s.token, err = s.project.ensureAdminToken()
	if err != nil {
		return err
	}
	adminListener, err := s.project.listenForAdmin()
	if err != nil {
		return err
	}
	defer adminListener.Close()
	s.url = adminListener.URL()

	spareProcessors()
	go limitMemory(ctx)
	connected, err := s.openBus(ctx)
	if err != nil {
		return err
	}
	defer connected.close()
	s.embedded = connected.server
	s.bus = connected.Bus
	s.notes = auditlog.New(store.Of(s.bus)).Notes(s.log)
	s.fleet, err = s.openFleet(ctx)
	if err != nil {
		return err
	}
	s.name = s.project.instanceName(adminListener.Port())
	s.reactor = s.newReactor()

	sources, err := s.openSources(ctx)
	if err != nil {
		return err
	}
	s.slackLink = s.openSlackLink()
	admin, err := s.openAdmin(adminListener)
	if err != nil {
		return err
	}
	reloader, err := s.openReloader()
	if err != nil {
		return err
	}
	rotator := s.openRotator()
	registrar := s.openRegistrar()

	s.announce()
	return s.runParts(ctx, slices.Concat(sources, []part{s.notes.Run, s.fleet.Run, admin, s.serveChat, reloader, rotator, registrar}, extra))
}

// checkDataDir looks for files of another user among those that this service will write.
func (s *Service) checkDataDir() error {
	dir := s.project.dataDir()
	if err := dir.CheckWritable(cacheFolder); err != nil {
		s.log.Warn("reactor files that are fetched cannot be kept", "error", err)
	}
	switch {
	case s.opts.DryRun:
		return dir.CheckWritable(dryRunFolder)
	case s.project.config.Bus.IsExternal():
		return nil
	default:
		return dir.CheckWritable(busFolder)
	}
}

func (s *Service) newReactor() *reactor.Reactor {
	cfg := reactor.Config{
		Bus:          s.bus,
		Rules:        s.firstRules.set,
		Relay:        s.project.relay,
		URL:          cmp.Or(s.project.config.Admin.URL, s.url),
		Name:         s.name,
		RetainFailed: s.project.config.Bus.RetainFailed,
		RetainAudit:  s.project.config.Admin.AuditRetain,
		Observer:     observers{Metrics: s.metrics, activity: s.activity},
		Logger:       s.log,
	}
	hooks.Attach(&cfg, s.fleet.Hooks())
	return reactor.New(cfg)
}

func (s *Service) announce() {
	book := s.firstRules
	s.warnOf(s.project.warnings, book.warnings, book.brokenFiles, book.conflicts)
	if err := s.project.checkInventoryWritable(); err != nil {
		s.log.Warn("classify and declassify will fail", "error", err)
	}
	s.log.Info("natron is running",
		"version", s.opts.Version,
		"rules", len(book.set.Rules()),
		"admin", s.url,
		"dry_run", s.opts.DryRun,
	)
}

// warnOf logs what `natron check` would print, and the service can run with.
func (s *Service) warnOf(lists ...diagnostic.List) {
	for _, d := range slices.Concat(lists...) {
		s.log.Warn(d.Text())
	}
}

// runParts runs the reactor, and the other parts for as long as that does.
func (s *Service) runParts(ctx context.Context, parts []part) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	for _, run := range parts {
		running.Go(func() { run(ctx) })
	}
	return s.reactor.Run(ctx)
}

// ready returns nil once events are accepted, rules run and Salt is connected.
func (s *Service) ready() error {
	if err := store.Of(s.bus).Damage(); err != nil {
		return err
	}
	if s.feed != nil && !s.feed.Connected() {
		return errors.New("the Salt master's event socket is not connected")
	}
	return errors.Join(s.bus.Ready(), s.reactor.Ready())
}
