package reactor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/natron/natron/bus"
)

// Status is the state of the whole reactor, on whichever instance it is asked.
type Status struct {
	// Lag counts the stored events that have yet to be matched.
	Lag    uint64 `json:"lag"`
	Queued int    `json:"queued"`
	Active int    `json:"active"` // running or waiting
	Failed int    `json:"failed"` // and neither retried nor dismissed
	// Storage has the bytes in each log.
	Storage   map[string]int64 `json:"storage"`
	Instances []Instance       `json:"instances"` // this one first
}

// An Instance is one Natron process.
type Instance struct {
	Name  string `json:"name"`
	Owner bool   `json:"owner"`
	// Rules is a digest of its rules. Instances should agree on it.
	Rules string `json:"rules"`
}

// Status reports on the reactor.
func (r *Reactor) Status(ctx context.Context) (Status, error) {
	s := Status{Storage: map[string]int64{}, Instances: r.instances()}
	var last uint64
	for _, log := range r.store.Logs() {
		state, err := log.State(ctx)
		if err != nil {
			return s, err
		}
		if s.Storage[log.Name] = state.Bytes; log == r.store.Events {
			last = state.Last
		}
	}
	a, err := r.ask(ctx, question{Op: opStats})
	s.Lag, s.Queued, s.Active, s.Failed = last-min(last, a.Stats.Cursor), a.Stats.Queued, a.Stats.Active, a.Stats.Failed
	return s, err
}

const (
	topicHello = "hello"
	helloEvery = time.Second
)

type peer struct {
	Instance
	heard time.Time
}

func (r *Reactor) self() Instance {
	var hashes []string
	for _, rule := range r.Rules().Rules() {
		hashes = append(append(hashes, rule.Hash), rule.On...)
	}
	return Instance{Name: r.cfg.Name, Owner: r.term.Load() != nil, Rules: bus.DeriveID(hashes...)[:12]}
}

func (r *Reactor) instances() []Instance {
	self := r.self()
	var others []Instance
	r.mu.Lock()
	for name, p := range r.peers {
		p.Owner = p.Owner && !self.Owner // its last word may be from before we took over
		if time.Since(p.heard) > 4*helloEvery {
			delete(r.peers, name)
		} else {
			others = append(others, p.Instance)
		}
	}
	r.mu.Unlock()
	slices.SortFunc(others, func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) })
	return append([]Instance{self}, others...)
}

// meetPeers lets the instances of a cluster know of one another. Which rules
// apply depends on who is the owner, so a difference must not go unnoticed.
func (r *Reactor) meetPeers(ctx context.Context) {
	err := r.store.Answer(ctx, topicHello, func(news []byte) []byte {
		var other Instance
		if json.Unmarshal(news, &other) == nil && other.Name != r.cfg.Name {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.peers[other.Name] = peer{other, time.Now()}
		}
		return nil
	})
	if err != nil {
		r.log.Warn("cannot listen for other instances", "error", err)
	}
	warned := map[string]string{}
	for going := true; going; going = pause(ctx, helloEvery) {
		all := r.instances()
		hello, _ := json.Marshal(all[0])    // strings always encode
		_ = r.store.Tell(topicHello, hello) // it is said again soon
		for _, other := range all[1:] {
			if pair := all[0].Rules + other.Rules; other.Rules != all[0].Rules && warned[other.Name] != pair {
				warned[other.Name] = pair
				r.log.Warn("another instance has different rules; those of the owner apply", "instance", other.Name, "theirs", other.Rules, "ours", all[0].Rules)
			}
		}
	}
}
