package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/store"
)

const (
	// The keys are listed every listKeysEvery, and as often as listKeysAtMost while events tell of changes.
	listKeysEvery  = time.Minute
	listKeysAtMost = time.Second
)

// A keeper keeps a roster for one spell as a standby, or as the owner. Any trouble
// ends it, and the next begins again from the checkpoints.
type keeper struct {
	fleet *Fleet
	term  *hooks.Term // nil on a standby

	// mu guards what answers read. Only the keeper's goroutine writes, so it reads without.
	mu     sync.RWMutex
	roster *roster.Roster
	// hasCaughtUp says that it has reached the end of the bus and listed the keys, at least once.
	hasCaughtUp bool
	// nobodyAnswers says that silent minions are not being found lost.
	nobodyAnswers bool

	checkpoints *checkpoints
	watcher     *watcher // nil unless minions are pinged
	fetcher     fetcher
	listedAt    time.Time
	listError   string
}

func (f *Fleet) keepRoster(ctx context.Context) {
	f.persist(ctx, "cannot keep track of the minions just now", func() error {
		k, err := f.newKeeper(ctx)
		if err != nil {
			return err
		}
		return k.run(ctx)
	})
}

func (f *Fleet) newKeeper(ctx context.Context) (*keeper, error) {
	k := &keeper{fleet: f, term: f.currentTerm(), checkpoints: newCheckpoints(f), fetcher: fetcher{fleet: f}}
	var err error
	k.roster, err = k.checkpoints.load(ctx)
	if err != nil {
		return nil, err
	}
	events, err := f.store.Events.State(ctx)
	if err != nil {
		return nil, err
	}
	k.fitTo(events)
	if k.term == nil || f.cfg.LostAfter == 0 {
		k.roster.EndWatch()
		return k, nil
	}
	k.roster.BeginWatch(roster.Watch{Since: k.now(), After: max(f.lastAtStart, k.roster.Cursor())})
	if f.cfg.Master != nil {
		k.watcher = newWatcher(f.cfg.Master, f.cfg.LostAfter, f.log)
	}
	return k, nil
}

// fitTo allows for a repair that has given up the last events.
func (k *keeper) fitTo(events store.State) {
	if k.roster.Cursor() > events.Last {
		k.roster.MoveTo(min(k.fleet.lastAtStart, events.Last))
	}
}

func (k *keeper) now() time.Time { return k.fleet.store.Clock.Now() }

// run returns nil once this instance has become the owner, or has ceased to be.
func (k *keeper) run(ctx context.Context) error {
	for k.fleet.currentTerm() == k.term {
		before := k.roster.Cursor()
		isAtEnd, err := k.follow(ctx)
		if err != nil {
			return err
		}
		if isAtEnd {
			k.listKeysIfDue()
		}
		k.show()
		if err := k.serve(ctx, isAtEnd); err != nil {
			return err
		}
		if isAtEnd {
			k.fleet.pace.pause(ctx, k.roster.Cursor()-before)
		}
	}
	return nil
}

// follow takes in the next events, and reports whether they were the last.
func (k *keeper) follow(ctx context.Context) (isAtEnd bool, err error) {
	events, err := k.fleet.store.Events.State(ctx)
	if err != nil {
		return false, err
	}
	cursor := k.roster.Cursor()
	if cursor > 0 && cursor+1 < events.First {
		k.fleet.log.Warn("retention has dropped events before the fleet could read them", "events", events.First-cursor-1)
	}
	span := nextEvents(cursor, events, &k.fleet.cfg.Inbox.forKeeper)
	if err := k.fleet.readEvents(ctx, span, k.apply); err != nil {
		return false, err
	}
	k.change(func() { k.roster.MoveTo(max(cursor, span.last)) })
	return span.last == events.Last, nil
}

func (k *keeper) apply(stored event.Stored) error {
	if k.watcher != nil {
		k.watcher.see(stored.Envelope, k.now)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.roster.Apply(stored)
}

func (k *keeper) change(edit func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	edit()
}

// show has answers come from this keeper, once it knows as much as the one before.
func (k *keeper) show() {
	shown := k.fleet.shown.Load()
	if shown == nil || k.hasCaughtUp || k.roster.Cursor() > shown.roster.Cursor() {
		k.fleet.shown.Store(k)
	}
}

func (k *keeper) listKeysIfDue() {
	age := time.Since(k.listedAt)
	if age < listKeysAtMost || age < listKeysEvery && !k.roster.KeysHaveAged() {
		return
	}
	k.listedAt = time.Now()
	keys := k.listKeys()
	k.change(func() {
		if keys != nil {
			k.roster.SetKeys(keys, k.now())
		}
		k.roster.Expire(k.now())
		k.hasCaughtUp = true
	})
}

// listKeys returns nil if they cannot be listed.
func (k *keeper) listKeys() map[string]roster.Key {
	if k.fleet.cfg.Keys == nil {
		return nil
	}
	listed, err := k.fleet.cfg.Keys()
	if err != nil {
		if k.term != nil && err.Error() != k.listError {
			k.fleet.log.Info("the master's keys cannot be listed, so they are known only from its events", "reason", err)
		}
		k.listError = err.Error()
		return nil
	}
	keys := map[string]roster.Key{}
	add := func(key roster.Key, ids []string) {
		for _, id := range ids {
			keys[id] = key
		}
	}
	add(roster.KeyPending, listed.Pending)
	add(roster.KeyAccepted, listed.Accepted)
	add(roster.KeyRejected, listed.Rejected) // which the master looks for first
	return keys
}

// serve does the owner's work. Nothing is sent before the end of the bus, as the
// last owner may have sent it already.
func (k *keeper) serve(ctx context.Context, isAtEnd bool) error {
	if k.term == nil {
		k.roster.DiscardChanges()
		return nil
	}
	if err := k.checkpoints.saveIfDue(ctx, k.roster); err != nil || !isAtEnd {
		return err
	}
	if k.fleet.cfg.JobCache != nil {
		k.fetcher.advance(ctx, k.roster)
	}
	notices := k.roster.Notices()
	if k.watcher != nil && k.term.AwaitProof() {
		notices = append(notices, k.watcher.advance(ctx, k.roster, k.now())...)
		k.change(func() { k.nobodyAnswers = k.watcher.isCutOff() })
	}
	return k.send(ctx, notices)
}

func (k *keeper) send(ctx context.Context, notices []roster.Notice) error {
	for chunk := range slices.Chunk(notices, store.PageSize) {
		events := make([]event.Event, len(chunk))
		for i, notice := range chunk {
			events[i] = notice.Event()
		}
		if !k.term.AwaitProof() { // after a long pause, the bus would not know them for repeats
			return nil
		}
		if err := k.fleet.cfg.Bus.Publish(ctx, events...); err != nil {
			return fmt.Errorf("store the fleet's events: %w", err)
		}
		k.fleet.pace.hurry()
	}
	return nil
}
