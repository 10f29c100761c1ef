// Package reactor carries out rules on the events of a bus, durably.
//
// One instance at a time owns the journal. It feeds events to the engine,
// commits what changed, and only then lets steps act (loop.go). The others stand
// by, and pass questions on to it.
package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/store/values"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

// Config is what a Reactor works with. Bus and Rules are required.
type Config struct {
	Bus   *bus.Bus
	Rules *rules.Set
	// Relay fires the events of emit steps that say salt: true.
	Relay sinks.Sink
	// URL is the console's address, from which run.url is made.
	URL string
	// RetainFailed, if set, has a failed run dismissed once it has been so for this long.
	RetainFailed time.Duration
	// RetainAudit is how long the record of each change is kept. The default is 400 days.
	RetainAudit time.Duration
	// Name tells this instance from others. The default is the host's name.
	Name     string
	Observer Observer
	// Logger defaults to slog.Default().
	Logger *slog.Logger

	hooksHandle
}

type hooksHandle = hooks.Handle

// An Observer is told what this instance's runs do. Its methods are called from
// many goroutines, and must not block.
type Observer interface {
	// RunEnded gets a run without its steps' results. Child runs go instead to a
	// method ChildEnded(Run), if the Observer has one.
	RunEnded(Run)
	// SinkCalled gets each call of a step, with its error if it failed.
	SinkCalled(kind string, took time.Duration, err error)
}

// A Reactor runs rules. Its methods are safe for concurrent use.
type Reactor struct {
	handle

	cfg     Config
	log     *slog.Logger
	store   *store.Store
	history *history.History
	values  *values.Values
	peers   *peers
	hooks   hooks.Hooks

	rules    atomic.Pointer[rules.Set]
	term     atomic.Pointer[term] // while this instance is the owner
	notReady atomic.Pointer[error]
}

var errStarting = errors.New("the reactor is starting")

// New returns a Reactor, which does nothing until Run.
func New(cfg Config) *Reactor {
	host, _ := os.Hostname() // a name is only for people
	cfg.Name = cmp.Or(cfg.Name, host)
	cfg.RetainAudit = cmp.Or(cfg.RetainAudit, audit.DefaultRetain)
	cfg.URL = strings.TrimSuffix(cfg.URL, "/")
	r := &Reactor{
		cfg:   cfg,
		log:   cmp.Or(cfg.Logger, slog.Default()),
		store: store.Of(cfg.Bus),
		hooks: hooks.Of(cfg.hooksHandle),
	}
	r.handle = engine.NewHandle(driver{r})
	r.history = history.New(r.store)
	r.values = values.New(r.store)
	r.peers = &peers{store: r.store, log: r.log, self: r.self, byName: map[string]peer{}}
	r.rules.Store(cfg.Rules)
	r.setNotReady(errStarting)
	return r
}

// Run works until ctx ends. It then gives steps in flight a few seconds, and
// hands the journal over. It outlasts trouble with NATS or the disk, and returns
// an error only if what is stored is beyond this release. If that is damaged, it
// stops acting and waits for ctx to end, while Ready says what to do.
func (r *Reactor) Run(ctx context.Context) error {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.store.Shared {
		work.Go(func() { r.peers.run(ctx) })
	}
	if err := r.serveTerms(ctx); err != nil {
		return err
	}
	if damage := r.store.Damage(); damage != nil {
		r.log.Error("stopped acting, as the store is damaged", "error", damage)
	}
	<-ctx.Done()
	return nil
}

// serveTerms serves one term after another, until ctx ends or damage is found.
// Either way the steps in flight get their time, so that they need not be repeated.
func (r *Reactor) serveTerms(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(r.store.Halted(), cancel)
	defer stopWatching()

	for r.store.Damage() == nil {
		err := r.serveTerm(ctx)
		switch {
		case r.store.HaltIfDamaged(err):
			return nil
		case errors.Is(err, store.ErrUnreadable):
			return err
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, store.ErrFenced):
			r.log.Warn("another instance has taken over the runs; standing by")
		default:
			r.reportHeldUp(err)
			retry.Sleep(ctx, time.Second)
		}
	}
	return nil
}

// serveTerm waits until the journal is free, and then owns it until something ends that.
func (r *Reactor) serveTerm(ctx context.Context) error {
	journal := store.NewJournal(r.store.Journal, r.cfg.Name)
	leftAt, err := r.standBy(ctx, journal)
	if err != nil {
		return err
	}
	return r.own(ctx, journal, leftAt)
}

func (r *Reactor) reportHeldUp(cause error) {
	heldUp := fmt.Errorf("runs are held up: %w", cause)
	was := r.Ready()
	if was == nil || was.Error() != heldUp.Error() {
		r.log.Error("runs are held up until the journal can be written", "error", cause)
	}
	r.setNotReady(heldUp)
}

// Ready returns nil if rules are being run, here or by another instance.
func (r *Reactor) Ready() error { return cmp.Or(r.store.Damage(), *r.notReady.Load()) }

func (r *Reactor) setNotReady(why error) { r.notReady.Store(&why) }

// Rules returns the rules that new events are matched against.
func (r *Reactor) Rules() *rules.Set { return r.rules.Load() }

// SetRules replaces the rules. Runs that exist keep the rules that they were
// made by. A Courier among the sinks must be the same value as before.
func (r *Reactor) SetRules(set *rules.Set) {
	r.rules.Store(set)
	if t := r.term.Load(); t != nil {
		_ = t.loop.do(t.ctx, t.adoptRules) // if the term is over, the next starts with these rules
	}
}

const maxErrorSize = 4 << 10

// clean readies a message for storing and for logs.
func (r *Reactor) clean(message string) string {
	message = r.store.Scrubber.Clean(message)
	if len(message) <= maxErrorSize {
		return message
	}
	kept := strings.ToValidUTF8(message[:maxErrorSize], "")
	return fmt.Sprintf("%s [%d bytes trimmed]", kept, len(message)-maxErrorSize)
}
