package control

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/store"
)

// topicSignOut is in the log of deliveries, which every instance may write, and
// which forgets an entry by itself, well after any session has expired.
const topicSignOut = "signout"

const signOutTimeout = 5 * time.Second

// A signOut is the stored form of a session's end.
type signOut struct {
	Format int       `json:"format"`
	ID     string    `json:"id"`
	Expiry time.Time `json:"expiry"`
}

// signOuts knows the sessions that were ended before their time. Its zero value is ready.
type signOuts struct {
	mu     sync.Mutex
	expiry map[string]time.Time // by session id
	read   uint64               // how far the log has been read
	swept  time.Time
}

// add ends a session here at once, and everywhere if it returns nil.
func (s *signOuts) add(ctx context.Context, b *bus.Bus, ended session) error {
	entry := signOut{Format: store.Format, ID: ended.ID, Expiry: ended.Expiry}
	s.note(entry, 0)
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // a tab that is closed at once has still signed out
	return store.Of(b).Deliveries.Append(ctx, []store.Message{{Topic: topicSignOut, Data: data}})
}

// has catches up with the log, and reports whether a session has been ended.
func (s *signOuts) has(ctx context.Context, b *bus.Bus, id string) (bool, error) {
	if err := s.catchUp(ctx, store.Of(b).Deliveries); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, isEnded := s.expiry[id]
	return isEnded, nil
}

// catchUp holds no lock while it reads, so that requests do not queue in an outage.
func (s *signOuts) catchUp(ctx context.Context, log *store.Log) error {
	ctx, cancel := context.WithTimeout(ctx, signOutTimeout)
	defer cancel()
	for {
		page, err := log.Read(ctx, topicSignOut, s.next(), store.PageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, m := range page {
			var entry signOut
			if err := json.Unmarshal(m.Data, &entry); err != nil {
				return fmt.Errorf("stored sign-out %d: %w", m.Seq, err)
			}
			s.note(entry, m.Seq)
		}
	}
}

func (s *signOuts) next() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read + 1
}

// note remembers an entry. Its sequence number is zero unless it was read from the log.
func (s *signOuts) note(entry signOut, seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiry == nil {
		s.expiry = map[string]time.Time{}
	}
	s.expiry[entry.ID] = entry.Expiry
	s.read = max(s.read, seq)

	if now := time.Now(); now.Sub(s.swept) > time.Hour {
		maps.DeleteFunc(s.expiry, func(_ string, expiry time.Time) bool { return expiry.Before(now) })
		s.swept = now
	}
}
