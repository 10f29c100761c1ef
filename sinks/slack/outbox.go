package slack

import (
	"sync"
	"time"

	"github.com/natron/natron/sinks"
)

// An outbox is all that the courier knows. Its runs, messages, groups and lines
// are one ledger entry each; the rest is worked out from them.
type outbox struct {
	*courier
	wake chan struct{}

	mu           sync.Mutex
	writer       ledgerWriter
	lastID       uint64 // the last one given to a message, post or line
	runs         map[string]*run
	owners       map[uint64]*run    // by post
	families     map[string]family  // by top run
	linesByRun   map[string][]*line // oldest first
	groups       map[uint64]*group
	groupsByName map[string][]*group // oldest first
	queue
}

func newOutbox(c *courier, ledger sinks.Ledger) *outbox {
	o := &outbox{
		courier:      c,
		wake:         make(chan struct{}, 1),
		runs:         map[string]*run{},
		owners:       map[uint64]*run{},
		families:     map[string]family{},
		linesByRun:   map[string][]*line{},
		groups:       map[uint64]*group{},
		groupsByName: map[string][]*group{},
		queue:        newQueue(),
	}
	o.writer = ledgerWriter{mu: &o.mu, ledger: ledger}
	return o
}

func (o *outbox) nextID() uint64 {
	o.lastID++
	return o.lastID
}

// postOf finds a group's post or a run's, or returns nil.
func (o *outbox) postOf(id uint64) *post {
	if g := o.groups[id]; g != nil {
		return &g.post
	}
	if r := o.owners[id]; r != nil {
		return r.Posts[id]
	}
	return nil
}

// isObsolete reports whether nothing can refer to r any more.
func (o *outbox) isObsolete(r *run, now time.Time) bool {
	if !r.hasEnded() || r.queued > 0 {
		return false
	}
	top := o.runs[r.Top]
	mayBeRetried := r.mayGoOn(now) || r.Failed && top != nil && top.mayGoOn(now)
	return !r.hasPosted() || !mayBeRetried
}

func (o *outbox) dropRun(r *run) {
	for id := range r.Posts {
		delete(o.owners, id)
	}
	delete(o.runs, r.ID)
	o.writer.drop(r.key())
}

// sweep deletes what has run out of time.
func (o *outbox) sweep(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.runs {
		if o.isObsolete(r, now) {
			o.dropRun(r)
			o.writer.markConsistent()
		}
	}
	for _, g := range o.groups {
		if g.isClosed(now) && !o.isQueued(g) && !o.awaitsRetry(g) {
			o.dropGroup(g)
		}
	}
}
