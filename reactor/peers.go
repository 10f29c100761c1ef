package reactor

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

// peerTimeout is how long an instance stays listed after its last hello.
const peerTimeout = 4 * store.HelloEvery

// peers lets the instances of a cluster know of one another. Which rules apply
// depends on who is the owner, so a difference must not go unnoticed.
type peers struct {
	store *store.Store
	log   *slog.Logger
	self  func() Instance

	mu     sync.Mutex
	byName map[string]peer
}

type peer struct {
	Instance
	heard time.Time
}

// A rulesMismatch is the digests of two instances' rules, where they differ.
type rulesMismatch struct{ ours, theirs string }

func (p *peers) run(ctx context.Context) {
	if err := p.store.Answer(ctx, store.TopicHello, p.hear); err != nil {
		p.log.Warn("cannot listen for other instances", "error", err)
	}
	p.listenForCopies(ctx)
	warned := map[string]rulesMismatch{}
	for range (retry.Policy{Pause: store.HelloEvery}).Attempts(ctx) {
		self := p.self()
		hello, _ := json.Marshal(self)            // strings always encode
		_ = p.store.Tell(store.TopicHello, hello) // it is said again soon
		for _, other := range p.others(self) {
			mismatch := rulesMismatch{ours: self.Rules, theirs: other.Rules}
			if other.Rules == self.Rules || warned[other.Name] == mismatch {
				continue
			}
			warned[other.Name] = mismatch
			p.log.Warn("another instance has different rules; those of the owner apply", "instance", other.Name, "theirs", other.Rules, "ours", self.Rules)
		}
	}
}

func (p *peers) hear(hello []byte) []byte {
	var other Instance
	if json.Unmarshal(hello, &other) != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byName[other.Name] = peer{Instance: other, heard: time.Now()}
	return nil
}

// others returns the instances beside self that have been heard lately, by name.
func (p *peers) others(self Instance) []Instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	var others []Instance
	for name, other := range p.byName {
		if name == self.Name || time.Since(other.heard) > peerTimeout {
			delete(p.byName, name)
			continue
		}
		if self.Owner {
			other.Owner = false // its last word may be from before we took over
		}
		others = append(others, other.Instance)
	}
	slices.SortFunc(others, func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) })
	return others
}
