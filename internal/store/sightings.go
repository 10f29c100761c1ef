package store

import (
	"context"
	"fmt"
	"time"
)

// sightingsLife lets a feed that could not store anything for a while still find its events' originals.
const sightingsLife = time.Hour

// OpenSightings returns the log in which the feeds of several masters agree on which
// events are copies. It is no part of Logs: nothing refers to it, so it is in no backup,
// and damage to it halts nothing.
func (s *Store) OpenSightings(ctx context.Context) (*Log, error) {
	log := newLog(s.Events.js, "sightings", Options{Replicas: s.Events.cfg.Replicas}, func(error) {})
	log.cfg.MaxAge = sightingsLife
	if err := log.open(ctx); err != nil {
		return nil, fmt.Errorf("open stream %s: %w", log.cfg.Name, explainLimit(err))
	}
	return log, nil
}
