package service

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/store"
)

// noteHeardEvery is how much too early a gap can be said to begin, beside one of several masters.
const noteHeardEvery = 5 * time.Second

func (s *Service) hasSeveralMasters() bool {
	return s.feed != nil && s.project.master.Name != "" && store.Of(s.bus).Shared
}

// joinMasters returns the parts that let steps reach the other masters, and other instances this one.
func (s *Service) joinMasters() ([]part, error) {
	if !s.hasSeveralMasters() {
		return nil, nil
	}
	stayInTouch, err := s.project.masters.Join(masters.Seat{
		Link:        store.Of(s.bus),
		Instance:    s.name,
		IsListening: s.feed.Connected,
		Logger:      s.log,
	})
	if err != nil {
		return nil, fmt.Errorf("listen to the instances beside other masters: %w", err)
	}
	return []part{stayInTouch, s.noteHeard}, nil
}

// noteHeard keeps a note of how long the master has been listened to. The bus may not
// tell, since the other masters' events can bury this one's last.
func (s *Service) noteHeard(ctx context.Context) {
	for range (retry.Policy{Pause: noteHeardEvery}).Attempts(ctx) {
		if !s.feed.Connected() {
			continue
		}
		if err := s.project.dataDir().SetSaltHeard(time.Now()); err != nil {
			s.log.Warn("cannot note that the master is heard, so the next gap may seem longer than it is", "error", err)
			return
		}
	}
}
