package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/watch"
	"github.com/natron/natron/rules"
)

// A reloader keeps the rules, the vars and the reactor map in step with their files.
type reloader struct {
	*Service
	watcher *watch.Watcher
	hangups chan os.Signal
}

// openReloader starts watching at once, before the service says that it runs,
// so that no change is missed.
func (s *Service) openReloader() (part, error) {
	watcher, err := watch.New(s.project.config.DataDir)
	if err != nil {
		return nil, fmt.Errorf("watch the rules: %w", err)
	}
	r := &reloader{
		Service: s,
		watcher: watcher,
		hangups: make(chan os.Signal, 1),
	}
	r.watch(s.firstRules)
	signal.Notify(r.hangups, syscall.SIGHUP)
	return r.reloadOnChange, nil
}

func (r *reloader) reloadOnChange(ctx context.Context) {
	defer r.watcher.Close()
	r.prefetch(ctx, r.firstRules)
	for r.watcher.Wait(ctx, r.hangups) {
		r.reload(ctx)
	}
}

func (r *reloader) reload(ctx context.Context) {
	cfg, configErr := config.Load(r.project.Path())
	book := r.project.reloadRules(cfg)
	r.watch(book) // even a broken load, so that its mending is seen

	mistakes := slices.Concat(diagnosticsOf(configErr), r.objectionsTo(book))
	err := mistakes.Err()
	r.rulesError.Store(&err)
	if err != nil {
		r.recordReload("rules", "", err)
		for _, mistake := range mistakes {
			r.log.Error("reload failed; the last good rules stay in use", "error", mistake.Text())
		}
		r.log.Warn("natron will not start again until that is mended")
		return
	}

	r.warnOfRemovedRules(book.set)
	r.reactor.SetRules(book.set)
	r.recordReload("rules", fmt.Sprintf("%d in use", len(book.set.Rules())), nil)
	r.warnOf(book.warnings, book.brokenFiles)
	r.log.Info("rules reloaded", "rules", len(book.set.Rules()))
	if keys := r.project.config.NeedsRestart(cfg); len(keys) > 0 {
		r.log.Warn("these settings take effect only after a restart", "keys", strings.Join(keys, ", "))
	}
	r.prefetch(ctx, book)
}

func (r *reloader) warnOfRemovedRules(next *rules.Set) {
	kept := map[string]bool{}
	for _, rule := range next.Rules() {
		kept[rule.Name] = true
	}
	for _, rule := range r.reactor.Rules().Rules() {
		if !kept[rule.Name] {
			r.log.Warn("a rule is gone, and new events no longer reach it", "rule", rule.Name, "file", rule.File)
		}
	}
}

func (r *reloader) watch(book *rulebook) {
	paths := slices.Clone(book.watched)
	if configPath := r.project.Path(); configPath != "" {
		paths = append(paths, configPath)
	}
	if err := r.watcher.Set(paths); err != nil {
		r.log.Warn("changes may go unnoticed; send SIGHUP to reload", "error", err)
	}
}

// prefetch gets the reactor files that only the master has, so that a copy is
// at hand when an event needs it.
func (r *reloader) prefetch(ctx context.Context, book *rulebook) {
	if book.reactorFiles == nil || r.project.masterClient == nil {
		return
	}
	go func() {
		err := book.reactorFiles.Fetch(ctx)
		if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot fetch reactor files yet; each is tried again when an event needs it", "error", err)
		}
	}()
}

// recordReload puts a reload in the audit record: as a failure, or else with what it has changed.
func (s *Service) recordReload(what, changes string, failure error) {
	note := control.Note{
		By:      control.Person{Name: "natron"},
		Via:     audit.ViaService,
		Action:  control.ActionReload,
		Target:  what,
		Reason:  changes,
		Allowed: failure == nil,
	}
	if failure != nil {
		note.Reason = "it failed, and the log says why" // a mistake may quote a credential, and viewers read the record
	}
	s.control.Record(note)
}

// lastReloadError returns why the rules or secrets on disk are not the ones in use, or nil.
func (s *Service) lastReloadError() error {
	return errors.Join(errorIn(&s.rulesError), errorIn(&s.secretsError), errorIn(&s.peopleError))
}

func errorIn(outcome *atomic.Pointer[error]) error {
	if err := outcome.Load(); err != nil {
		return *err
	}
	return nil
}
