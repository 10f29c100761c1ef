package service

import (
	"context"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/sinks/salt"
)

// indexFolder is within the data folder or, for a dry run, within that of its store.
const indexFolder = "index"

// openFleet must come before any source runs.
func (s *Service) openFleet(ctx context.Context) (*fleet.Fleet, error) {
	p := s.project
	folder := indexFolder
	if s.opts.DryRun {
		folder = filepath.Join(dryRunFolder, indexFolder)
	}
	if err := p.dataDir().CheckWritable(folder); err != nil {
		s.log.Warn("the index cannot be kept, so searches by minion are slow and incomplete", "error", err)
	}
	cfg := fleet.Config{
		Bus:       s.bus,
		Inbox:     &s.inbox,
		Dir:       p.dataDir().Path(folder),
		LostAfter: p.config.Fleet.LostAfter,
		Grains:    p.grains,
		Logger:    s.log,
	}
	if p.master != nil {
		cfg.Keys = p.masters.Keys
	}
	if p.master != nil && !s.opts.DryRun { // a ping is an act
		cfg.Master = watchedMaster{Master: p.salt, service: s}
	}
	if p.master != nil && !s.opts.DryRun && p.master.KeepsReturns() { // other caches are read by starting a runner
		cfg.JobCache = p.masters.EachReturn
	}
	return fleet.Open(ctx, cfg)
}

// eventStored is told of each event that this instance stores.
func (s *Service) eventStored(e event.Event) {
	s.metrics.EventStored(e)
	s.inbox.Add(e)
}

// A watchedMaster is the master as the fleet needs it.
type watchedMaster struct {
	*salt.Master
	service *Service
}

func (m watchedMaster) IsHeard() bool {
	if group := m.service.project.masters; group.AreSeveral() {
		return len(m.Away()) < len(group.Names())
	}
	return m.service.feed.Connected()
}

func (m watchedMaster) Away() []string { return m.service.project.masters.Outlook().Away }

func (m watchedMaster) StartTime() time.Time { return m.service.project.masters.Outlook().Disturbed }
