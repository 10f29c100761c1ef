package service

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/store"
)

// noteHeardEvery is how much too early a gap can be said to begin, beside one of several masters.
const noteHeardEvery = 5 * time.Second

// instanceName has the master's name too if there are several, as their hosts' names may be the same.
func (p *Project) instanceName(adminPort int) string {
	host, _ := os.Hostname() // a name is only for people
	name := fmt.Sprintf("%s:%d", host, adminPort)
	if len(p.config.Salt.Masters) > 0 {
		return p.config.Salt.Name + "@" + name
	}
	return name
}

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
		return nil, fmt.Errorf("%s: %w", s.project.config.At("salt.name"), err)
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
