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
	const name = "sightings"
	prefix := subjectPrefix(name)
	log := &Log{
		Name:      name,
		nc:        s.Conn,
		js:        s.Events.js,
		prefix:    prefix,
		cfg:       streamConfig(name, prefix, Options{Replicas: s.Events.cfg.Replicas}),
		halt:      func(error) {},
		watermark: &watermark{},
	}
	log.cfg.MaxAge = sightingsLife
	if err := log.open(ctx); err != nil {
		return nil, fmt.Errorf("open stream %s: %w", log.cfg.Name, explainLimit(err))
	}
	return log, nil
}
