package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/repair"
)

// Files of a repair, within the data folder.
const (
	// pendingRepairFile holds the repaired store until that has replaced the damaged one.
	pendingRepairFile = "repair.pending"
	repairLogFile     = "repairs.log"
)

// A RepairReport says what is damaged, and what a repair gives up. It is empty for a store that is whole.
type RepairReport = repair.Report

var errRepairPending = errors.New("a repair was cut short: run `natron repair --apply` again to finish it")

// checkNoRepairPending keeps everything else away from a store that is half replaced.
func (p *Project) checkNoRepairPending() error {
	_, err := os.Stat(p.dataDir().Path(pendingRepairFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return errRepairPending
}

// AssessDamage reads the whole store, and changes nothing.
func (p *Project) AssessDamage(ctx context.Context, rules *ruleset.Set) (report RepairReport, err error) {
	err = p.withIdleStore(ctx, func(s *store.Store) error {
		if err := p.checkNoRepairPending(); err != nil {
			return err
		}
		plan, err := repair.Assess(ctx, s, rules)
		if err == nil {
			report = plan.Report
		}
		return err
	})
	return report, err
}

// Repair replaces a damaged store with what can be saved of it, or finishes doing so.
func (p *Project) Repair(ctx context.Context, rules *ruleset.Set) (report RepairReport, err error) {
	err = p.withIdleStore(ctx, func(s *store.Store) error {
		if errors.Is(p.checkNoRepairPending(), errRepairPending) {
			report.Damage = []string{"an earlier repair was cut short; " + repairLogFile + " says what it gives up"}
			return p.finishRepair(ctx, s)
		}
		plan, err := repair.Assess(ctx, s, rules)
		if err != nil || !plan.IsNeeded() {
			return err
		}
		report = plan.Report
		if err := p.beginRepair(ctx, plan); err != nil {
			return err
		}
		return p.finishRepair(ctx, s)
	})
	return report, err
}

func (p *Project) withIdleStore(ctx context.Context, use func(*store.Store) error) error {
	return p.withStore(ctx, func(s *store.Store) error {
		running, err := s.Instances(ctx)
		if err != nil {
			return err
		}
		if len(running) > 0 {
			return fmt.Errorf("stop every instance first; these are running: %s", strings.Join(running, ", "))
		}
		return use(s)
	})
}

func (p *Project) beginRepair(ctx context.Context, plan *repair.Plan) error {
	path := p.dataDir().Path(pendingRepairFile)
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(p.config.DataDir))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake

	if err := plan.Write(ctx, file); err != nil {
		return err
	}
	if err := p.logRepair(plan.Report); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// logRepair leaves a record that outlasts the repair's event.
func (p *Project) logRepair(report RepairReport) error {
	file, err := os.OpenFile(p.dataDir().Path(repairLogFile), os.O_CREATE|os.O_APPEND|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(struct {
		Time time.Time `json:"time"`
		RepairReport
	}{Time: time.Now().UTC(), RepairReport: report})
	return errors.Join(err, file.Close())
}

func (p *Project) finishRepair(ctx context.Context, s *store.Store) error {
	path := p.dataDir().Path(pendingRepairFile)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	if err := s.Replace(ctx, file); err != nil {
		return fmt.Errorf("%w: %w", errRepairPending, err)
	}
	return os.Remove(path)
}
