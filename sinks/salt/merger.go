package salt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

const (
	// commitPatience bounds the wait for steps that have planned a jid and are putting it on
	// record. They come with the next commit, unless their runs have been cancelled.
	commitPatience = 500 * time.Millisecond
	// jidMemory is how long a jid is remembered after its last use.
	jidMemory = time.Minute
)

// errLeftBehind tells a step that its jid has gone out without it, or may have.
var errLeftBehind = errors.New("the merged job has gone out")

// A merger has jobs that differ only in their one minion go out as one:
//
//  1. Each step's first call plans its job, and gets the jid of an open batch. It parks with that.
//  2. Its next call, which proves that the jid is on record, joins the batch.
//  3. The batch waits for a turn at the master like any job, and until then is open.
//  4. It goes out to the minions of the steps that are making that call just then.
//
// Nothing here needs to outlast a crash. The zero merger is ready for use.
type merger struct {
	mu sync.Mutex
	// open has more than one batch for a digest only if a minion has more than one job.
	open map[wire.Digest][]*batch
	jids map[string]*mergedJID
}

// A mergedJID goes out in one batch, and in more only for steps that are in doubt.
type mergedJID struct {
	next *batch // nil once that has left
	// sending is held by one batch at a time.
	sending sync.Mutex
	// reached has the minions that the jid is known to have gone to. The job cache lists only the last batch:
	//
	//  1. The job goes to a, and Natron crashes before b has joined.
	//  2. The step of b finds that it is not listed, and sends the job.
	//  3. The step of a would find that it is not listed either.
	reached map[string]bool
	expiry  *time.Timer
}

// A batch is one request to publish.
type batch struct {
	jid    string
	digest wire.Digest // zero unless it was opened for planning
	// planned has all minions that were given the jid, and expected those whose steps may yet offer their jobs.
	planned  map[string]bool
	expected map[string]bool
	offers   map[string]*offer
	// hasBegun says that the batch has asked for a turn.
	hasBegun bool
	abort    context.CancelFunc // set once it has left

	hasTurn    chan struct{}
	isComplete chan struct{} // gets an item when nobody is expected any more
	done       chan struct{}
	away       []string
	err        error
}

// A ticket is a step's claim to a place in a batch.
type ticket struct {
	jid, minion string
	isInDoubt   bool // see share
	acquire     func(context.Context) (release func(), err error)
	publish     func(context.Context, wire.Job) (verdict.Listing, error)
}

// An offer is a job that is ready to go.
type offer struct {
	alone, several wire.Job
	isWithdrawn    func() bool
}

// plan returns the jid for a minion's job.
func (m *merger) plan(digest wire.Digest, minion string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.open[digest], func(b *batch) bool { return !b.planned[minion] })
	if i < 0 {
		i = len(m.open[digest])
		opened := m.newBatch(wire.NewJID())
		opened.digest = digest
		m.open[digest] = append(m.open[digest], opened)
	}
	b := m.open[digest][i]
	b.planned[minion] = true
	b.expected[minion] = true
	m.remember(b.jid)
	return b.jid
}

func (m *merger) newBatch(jid string) *batch {
	b := &batch{
		jid:        jid,
		planned:    map[string]bool{},
		expected:   map[string]bool{},
		offers:     map[string]*offer{},
		hasTurn:    make(chan struct{}),
		isComplete: make(chan struct{}, 1),
		done:       make(chan struct{}),
	}
	m.remember(jid).next = b
	return b
}

// remember returns what is known of a jid, and keeps that for a while longer.
func (m *merger) remember(jid string) *mergedJID {
	if m.jids == nil {
		m.jids = map[string]*mergedJID{}
		m.open = map[wire.Digest][]*batch{}
	}
	known := m.jids[jid]
	if known == nil {
		known = &mergedJID{reached: map[string]bool{}}
		known.expiry = time.AfterFunc(jidMemory, func() { m.forget(jid, known) })
		m.jids[jid] = known
	}
	known.expiry.Reset(jidMemory)
	return known
}

func (m *merger) forget(jid string, known *mergedJID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.jids[jid] != known:
	case known.next == nil:
		delete(m.jids, jid)
	case known.next.hasBegun:
		m.remember(jid)
	default: // none of its steps has come
		m.close(known.next)
		delete(m.jids, jid)
	}
}

// close has no more jobs planned for b.
func (m *merger) close(b *batch) {
	m.open[b.digest] = slices.DeleteFunc(m.open[b.digest], func(other *batch) bool { return other == b })
	if len(m.open[b.digest]) == 0 {
		delete(m.open, b.digest)
	}
}

// noteReached adds to the minions that a jid has gone to, and reports whether own is among them.
func (m *merger) noteReached(jid string, minions []string, own string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	reached := m.remember(jid).reached
	for _, minion := range minions {
		reached[minion] = true
	}
	return reached[own]
}

// join has a step's batch expect it, or take its offer. It returns nil if the step has been left behind.
func (m *merger) join(t ticket, ready *offer) *batch {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.remember(t.jid)
	if known.next == nil && !t.isInDoubt {
		return nil
	}
	b := known.next
	if b == nil {
		b = m.newBatch(t.jid)
	}
	if ready == nil {
		b.expected[t.minion] = true
	} else {
		b.offers[t.minion] = ready
		b.stopExpecting(t.minion)
	}
	if !b.hasBegun {
		b.hasBegun = true
		go m.carryOut(known, b, t)
	}
	return b
}

func (b *batch) stopExpecting(minion string) {
	delete(b.expected, minion)
	if len(b.expected) == 0 {
		select {
		case b.isComplete <- struct{}{}:
		default:
		}
	}
}

// awaitTurn blocks until the step's batch has its turn. If the step then offers no job, release lets the batch go without.
func (m *merger) awaitTurn(ctx context.Context, t ticket) (release func(), err error) {
	b := m.join(t, nil)
	if b == nil {
		return func() {}, nil
	}
	release = func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		b.stopExpecting(t.minion)
	}
	select {
	case <-b.hasTurn:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

// send offers a job, and waits until its batch is published. The listing has the step's own minion or none.
func (m *merger) send(ctx context.Context, t ticket, ready offer) (verdict.Listing, error) {
	ready.isWithdrawn = func() bool { return ctx.Err() != nil }
	b := m.join(t, &ready)
	if b == nil {
		return verdict.Listing{}, errLeftBehind
	}
	select {
	case <-b.done:
	case <-ctx.Done():
		m.withdraw(b, t.minion, &ready)
	}
	switch {
	case m.noteReached(t.jid, nil, t.minion):
		return verdict.Listing{Minions: []string{t.minion}, Away: m.awayFrom(b)}, nil
	case ctx.Err() != nil:
		return verdict.Listing{}, fmt.Errorf("%w: %w", wire.ErrUnreachable, ctx.Err())
	}
	return verdict.Listing{Away: m.awayFrom(b)}, b.err
}

func (m *merger) awayFrom(b *batch) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return b.away
}

// withdraw gives up a request that is under way once nobody waits for it.
func (m *merger) withdraw(b *batch, minion string, ready *offer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if b.offers[minion] == ready {
		delete(b.offers, minion)
	}
	if len(b.offers) == 0 && b.abort != nil {
		b.abort()
	}
}

// carryOut is the life of a batch, from when its first step joins.
func (m *merger) carryOut(known *mergedJID, b *batch, t ticket) {
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	defer close(b.done)
	known.sending.Lock()
	defer known.sending.Unlock()
	release, _ := t.acquire(ctx) // it fails only if ctx ends, which nobody can bring about yet
	defer release()

	m.gather(b)
	job, hasMinions := m.depart(known, b, abort)
	if !hasMinions {
		return
	}
	listing, err := t.publish(ctx, job)

	m.mu.Lock()
	defer m.mu.Unlock()
	b.away = listing.Away
	b.err = err
	for _, minion := range listing.Minions {
		m.remember(b.jid).reached[minion] = true
	}
}

// gather closes b, and waits for the steps that are on their way to it.
func (m *merger) gather(b *batch) {
	m.mu.Lock()
	m.close(b)
	m.mu.Unlock()
	close(b.hasTurn)

	patience := time.NewTimer(commitPatience)
	defer patience.Stop()
	for m.expectsAny(b) {
		select {
		case <-b.isComplete:
		case <-patience.C:
			return
		}
	}
}

func (m *merger) expectsAny(b *batch) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(b.expected) > 0
}

// depart fixes whom b goes to.
func (m *merger) depart(known *mergedJID, b *batch, abort context.CancelFunc) (job wire.Job, hasMinions bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known.next = nil
	b.abort = abort
	maps.DeleteFunc(b.offers, func(minion string, o *offer) bool { return o.isWithdrawn() || known.reached[minion] })
	minions := slices.Sorted(maps.Keys(b.offers))
	switch len(minions) {
	case 0:
		return wire.Job{}, false
	case 1:
		return b.offers[minions[0]].alone, true
	}
	job = b.offers[minions[0]].several
	job.Target = listTarget(minions)
	return job, true
}
