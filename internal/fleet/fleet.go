// Package fleet knows the minions: who is failing, drifting or gone, and where the
// events and runs of each one lie. It runs on every instance, and holds up no run.
//
// It has two parts, each of which follows the bus at its own pace. The keeper folds
// events into a roster. On the owner it also saves that, sends the events that
// follow from it, pings silent minions, and fetches the returns of highstates that
// were missed. The indexer fills the index.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store"
)

// Config is what a Fleet works with. Bus, Dir and Logger are required.
type Config struct {
	Bus *bus.Bus
	// Inbox, if set, is one that the bus adds to.
	Inbox *Inbox
	// Dir is the index's folder.
	Dir string
	// LostAfter, if set, has changes announced, and minions pinged that are silent for so long.
	LostAfter time.Duration
	// Keys lists the master's keys. Without it, they are known from events alone.
	Keys func() (wire.Keys, error)
	// Master is nil if nobody is to be pinged.
	Master Master
	// JobCache is nil if no return is to be fetched after a gap.
	JobCache JobCache
	// Grains is nil without a master.
	Grains *Grains
	Logger *slog.Logger
}

// A Master is what the fleet needs of Salt to find a minion lost. One goroutine calls it.
type Master interface {
	// Ping is that of sinks/salt.
	Ping(ctx context.Context, jid string, minions []string) (reached []string, wait time.Duration, err error)
	// IsHeard reports whether any master's events are coming in.
	IsHeard() bool
	// Away names those of several masters whose events are not.
	Away() []string
	// StartTime returns when a master last started or went away, or the zero time.
	StartTime() time.Time
}

// A Fleet is safe for concurrent use.
type Fleet struct {
	cfg   Config
	log   *slog.Logger
	store *store.Store
	// lastAtStart is the last event that was stored before this instance began.
	lastAtStart uint64

	term    atomic.Pointer[hooks.Term] // the latest, which may be over
	shown   atomic.Pointer[keeper]     // whose roster answers come from
	pace    pace                       // the keeper's
	indexer *indexer
}

// Open returns a Fleet that does nothing until Run. It must come before events are taken in.
func Open(ctx context.Context, cfg Config) (*Fleet, error) {
	last, err := cfg.Bus.Last(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the fleet: %w", err)
	}
	cfg.Inbox = cmp.Or(cfg.Inbox, new(Inbox))
	f := &Fleet{cfg: cfg, log: cfg.Logger, store: store.Of(cfg.Bus), lastAtStart: last, pace: newPace()}
	f.indexer = newIndexer(f)
	return f, nil
}

// Hooks returns what the reactor is to be given.
func (f *Fleet) Hooks() hooks.Hooks {
	return hooks.Hooks{Index: f.historyIndex, Own: f.own}
}

func (f *Fleet) own(term hooks.Term) {
	f.term.Store(&term)
	f.pace.hurry()
}

// currentTerm returns nil unless this instance is the owner.
func (f *Fleet) currentTerm() *hooks.Term {
	term := f.term.Load()
	if term == nil || term.Context.Err() != nil {
		return nil
	}
	return term
}

// Run works until ctx ends, or the store is found damaged.
func (f *Fleet) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(f.store.Halted(), cancel)
	defer stopWatching()

	var parts sync.WaitGroup
	parts.Go(func() { f.keepRoster(ctx) })
	parts.Go(func() { f.indexer.run(ctx) })
	parts.Wait()
}
