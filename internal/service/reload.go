package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/watch"
	"github.com/natron/natron/rules"
)

// reloadOnChange keeps the rules, the vars and the reactor map in step with their files.
func (s *service) reloadOnChange(ctx context.Context, watcher *watch.Watcher, hangups <-chan os.Signal) {
	for watcher.Wait(ctx, hangups) {
		cfg, err := config.Load(s.Path)
		book := s.loadRules(cfg)
		s.watch(watcher, book)
		err = errors.Join(err, s.refusal(book))
		if s.reloadError.Store(&err); err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				s.log.Error("reload failed; the last good rules stay in use", "error", line)
			}
			s.log.Warn("natron will not start again until that is mended")
			continue
		}
		for _, was := range s.reactor.Rules().Rules() {
			if !slices.ContainsFunc(book.set.Rules(), func(r *rules.Rule) bool { return r.Name == was.Name }) {
				s.log.Warn("a rule is gone, and new events no longer reach it", "rule", was.Name, "file", was.File)
			}
		}
		s.reactor.SetRules(book.set)
		s.warn(book.warnings, book.broken)
		s.log.Info("rules reloaded", "rules", len(book.set.Rules()))
		if changed := s.NeedsRestart(cfg); changed != nil {
			s.log.Warn("these settings take effect only after a restart", "keys", strings.Join(changed, ", "))
		}
		s.prefetch(ctx, book)
	}
}

// prefetch gets the reactor files that only the master has, so that a copy is
// at hand when an event needs it.
func (s *service) prefetch(ctx context.Context, book *rulebook) {
	if book.files == nil || s.client == nil {
		return
	}
	go func() {
		if err := book.files.Fetch(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot fetch reactor files yet; each is tried again when an event needs it", "error", err)
		}
	}()
}

// startWatching comes before the service says that it runs, so that no change is missed.
func (s *service) startWatching(book *rulebook) (reload func(context.Context), err error) {
	watcher, err := watch.New(s.DataDir)
	if err != nil {
		return nil, err
	}
	s.watch(watcher, book)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return func(ctx context.Context) {
		defer watcher.Close()
		s.prefetch(ctx, book)
		s.reloadOnChange(ctx, watcher, hangups)
	}, nil
}

func (s *service) watch(watcher *watch.Watcher, book *rulebook) {
	paths := slices.Clone(book.watched)
	if s.Path != "" {
		paths = append(paths, s.Path)
	}
	if err := watcher.Set(paths); err != nil {
		s.log.Warn("changes may go unnoticed; send SIGHUP to reload", "error", err)
	}
}

func (s *service) lastReloadError() error {
	if err := s.reloadError.Load(); err != nil {
		return *err
	}
	return nil
}

// warn logs what `natron check` would print, and the service can run with.
func (s *service) warn(warnings []string, tolerated error) {
	if tolerated != nil {
		warnings = slices.Concat(warnings, strings.Split(tolerated.Error(), "\n"))
	}
	for _, warning := range warnings {
		s.log.Warn(strings.Replace(warning, "warning: ", "", 1))
	}
}
