package store

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/retry"
)

// Each instance of a cluster, of every release, says its name on TopicHello every HelloEvery.
const (
	TopicHello = "hello"
	HelloEvery = time.Second
)

// Upgrade marks the streams with this release's format, after which earlier
// releases refuse them. It must come before anything is stored. On a cluster it
// waits until no instance of an earlier release is running. Otherwise:
//
//  1. This instance stores an event in the new format.
//  2. The owner is of the old release, and cannot read it. All runs stop.
func (s *Store) Upgrade(ctx context.Context, log *slog.Logger) error {
	var awaited []string
	for {
		isOld, err := s.hasOldFormat(ctx)
		if err != nil || !isOld {
			return err
		}
		// An instance says hello only once it has upgraded, so these are old.
		running, err := s.Instances(ctx)
		if err != nil {
			return fmt.Errorf("wait for the instances of an earlier release to stop: %w", err)
		}
		if len(running) == 0 {
			break
		}
		if !slices.Equal(running, awaited) {
			log.Warn("waiting until the instances of an earlier release have stopped, as they cannot read what this one stores",
				"instances", running, "format", Format)
		}
		awaited = running
	}
	if err := s.raiseFormat(ctx); err != nil {
		return err
	}
	log.Info("the store has been upgraded; earlier releases now refuse it", "format", Format)
	return nil
}

// Instances listens for a few seconds, and returns the names of the instances
// that are running. Alone, the lock on the data folder shows that there are none.
func (s *Store) Instances(ctx context.Context) ([]string, error) {
	if !s.Shared {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	names := map[string]bool{}
	err := s.Answer(ctx, TopicHello, func(hello []byte) []byte {
		var instance struct{ Name string }
		_ = json.Unmarshal(hello, &instance) // even without a name, it is running
		mu.Lock()
		defer mu.Unlock()
		names[instance.Name] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !retry.Sleep(ctx, 3*HelloEvery) {
		return nil, ctx.Err()
	}
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(maps.Keys(names)), nil
}

func formatOf(info *jetstream.StreamInfo) int {
	format, _ := strconv.Atoi(info.Config.Metadata[formatKey])
	return format
}

func (s *Store) hasOldFormat(ctx context.Context) (bool, error) {
	for _, log := range s.Logs() {
		info, err := log.info(ctx)
		if err != nil {
			return false, err
		}
		if formatOf(info) < Format {
			return true, nil
		}
	}
	return false, nil
}

func (s *Store) raiseFormat(ctx context.Context) error {
	for _, log := range s.Logs() {
		info, err := log.info(ctx)
		if err != nil {
			return err
		}
		if formatOf(info) >= Format {
			continue
		}
		raised := info.Config
		raised.Metadata = log.cfg.Metadata
		if err := log.update(ctx, raised); err != nil {
			return log.wrap(err)
		}
	}
	return nil
}
