package reactor

import (
	"context"
	"slices"
	"strings"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/store"
)

// Status is the state of the whole reactor, on whichever instance it is asked.
type Status struct {
	// Lag counts the stored events that have yet to be matched.
	Lag    uint64 `json:"lag"`
	Queued int    `json:"queued"`
	Active int    `json:"active"` // running or waiting
	Failed int    `json:"failed"` // and neither retried nor dismissed
	// Held counts those of the queued and active runs that a window or a silence keeps back.
	Held int `json:"held"`
	// Children counts the child runs under way, which are in no other count.
	Children int `json:"children"`
	// FailedBytes is what the failed runs take, with the events and results that
	// they need. It follows Failed within a minute.
	FailedBytes int64 `json:"failed_bytes"`
	// StorageWarning says that open or failed runs take much room, and what to do.
	StorageWarning string `json:"storage_warning"`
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
	self := r.self()
	status := Status{
		Storage:   map[string]int64{},
		Instances: append([]Instance{self}, r.peers.others(self)...),
	}
	var lastEvent uint64
	for _, log := range r.store.Logs() {
		state, err := log.State(ctx)
		if err != nil {
			return status, err
		}
		status.Storage[log.Name] = state.Bytes
		if log == r.store.Events {
			lastEvent = state.Last
		}
	}
	a, err := r.ask(ctx, question{Op: opLoad})
	status.Lag = lastEvent - min(lastEvent, a.Stats.Cursor)
	status.Queued = a.Stats.Queued
	status.Active = a.Stats.Active
	status.Failed = a.Stats.Failed
	status.Held = a.Load.Held
	status.Children = a.Load.Children
	status.FailedBytes = a.FailedBytes
	status.StorageWarning = storageWarning(r.store, a)
	return status, err
}

func storageWarning(s *store.Store, a answer) string {
	warnings := []string{backlogWarning(s, a.BacklogBytes), failedWarning(s, a.FailedBytes)}
	return strings.Join(slices.DeleteFunc(warnings, func(w string) bool { return w == "" }), "; ")
}

func (r *Reactor) self() Instance {
	var parts []string
	for _, rule := range r.Rules().Rules() {
		parts = append(parts, rule.Hash)
		parts = append(parts, rule.On...)
	}
	return Instance{Name: r.cfg.Name, Owner: r.term.Load() != nil, Rules: bus.DeriveID(parts...)[:12]}
}
