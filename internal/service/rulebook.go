package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/rules/sls"
	"github.com/natron/natron/sinks"
)

// A rulebook is one load of the rule files and the reactor map.
type rulebook struct {
	set     *rules.Set
	files   *sls.Files // nil without salt.reactor
	entries []sls.Entry
	watched []string

	// mistakes stop every command, and conflicts stop only acting. A broken reactor
	// file fails its own runs and nothing else.
	mistakes, conflicts, broken error
	warnings                    []string
}

// loadRules loads the rules that cfg names, which on a reload is newer than the project's own.
func (p *project) loadRules(cfg *config.Config) *rulebook {
	book := &rulebook{watched: slices.Clone(cfg.Rules)}
	opts := rules.Options{Sinks: slices.Clone(p.sinks), Vars: cfg.Vars, Secrets: p.creds.Named}
	if cfg.Salt.Reactor != "" {
		p.loadReactorMap(cfg, book, &opts)
	}
	set, err := rules.Load(cfg.Rules, opts)
	book.set, book.mistakes = set, errors.Join(book.mistakes, err)
	book.warnings = append(book.warnings, set.Warnings()...)
	book.conflicts = errors.Join(book.conflicts, p.classifyConflicts(set))
	book.warnings = append(book.warnings, unknownEndpoints(cfg, set)...)
	if len(set.Rules()) == 0 && book.mistakes == nil {
		book.warnings = append(book.warnings, "warning: there are no rules; `natron init` writes some to start from")
	}
	return book
}

func (p *project) loadReactorMap(cfg *config.Config, book *rulebook, opts *rules.Options) {
	slsConfig := sls.Config{Map: cfg.Salt.Reactor, Logger: p.log}
	if p.master != nil {
		slsConfig.MasterConfig = p.master.Path
	}
	if p.client != nil {
		slsConfig.Master = p.client
	}
	if p.serving {
		slsConfig.CacheDir = datadir.Dir(p.DataDir).Path("reactor-files")
	}
	book.watched = append(book.watched, cfg.Salt.Reactor)
	files, err := sls.Open(slsConfig)
	if err != nil {
		book.mistakes = located(cfg.At("salt.reactor"), err)
		return
	}
	book.files, book.watched = files, append(book.watched, files.Watched()...)
	book.readEntries()
	for _, e := range book.entries {
		opts.Scripts = append(opts.Scripts, rules.Script{Name: e.Name, Tag: e.Tag, Ref: e.Ref, File: e.File, Line: e.Line, Ignores: sls.Skips})
		if e.Conflict != "" {
			book.conflicts = errors.Join(book.conflicts, errors.New(e.Conflict))
		}
	}
	opts.Sinks = append(opts.Sinks, detached{files.Sink()})
}

// detached has the reactions of a reactor file go out without waiting, as they do
// in Salt. It also numbers those that share an id.
type detached struct{ sinks.Sink }

func (d detached) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	outcome, err := d.Sink.Do(ctx, call)
	seen := map[string]int{rules.KindRender: 1}
	for i, step := range outcome.Then {
		if seen[step.ID]++; seen[step.ID] > 1 {
			outcome.Then[i].ID += fmt.Sprintf("#%d", seen[step.ID])
		}
		if step.Kind == "salt" || step.Kind == "runner" {
			step.Args["wait"] = false
		}
	}
	return outcome, err
}

func (b *rulebook) readEntries() {
	b.entries, b.broken = b.files.Entries(), nil
	warn := func(messages []string) {
		for _, message := range messages {
			b.warnings = append(b.warnings, asWarning(message))
		}
	}
	warn(b.files.Warnings())
	for _, e := range b.entries {
		warn(e.Warnings)
		for _, message := range e.Errors {
			b.broken = errors.Join(b.broken, errors.New(message))
		}
	}
}

// fetch gets the reactor files that only the master has, and judges them too.
func (b *rulebook) fetch(ctx context.Context) error {
	if b.files == nil {
		return nil
	}
	err := b.files.Fetch(ctx)
	b.readEntries()
	return err
}

// classifyConflicts finds the rules that classify on a tag which the master's own
// reactor still handles, as both would then write the inventory.
func (p *project) classifyConflicts(set *rules.Set) (conflicts error) {
	if p.master == nil {
		return nil
	}
	classifies := func(s *rules.Step) bool { return s.Kind == "classify" || s.Kind == "declassify" }
	for _, rule := range set.Rules() {
		for _, entry := range p.master.Reactor {
			tags, _ := entry.Value.(map[string]any)
			for tag := range tags {
				overlaps := func(on string) bool { return glob.Match(tag, on) || glob.Match(on, tag) }
				if slices.ContainsFunc(rule.Steps, classifies) && slices.ContainsFunc(rule.On, overlaps) {
					conflicts = errors.Join(conflicts, fmt.Errorf("%s:%d:1: rule %s classifies on %s, which the master's own reactor handles too, so both would write: "+
						"remove that entry from %s (if that file is generated, from salt:master:reactor in the reclass model) and restart the master",
						rule.File, rule.Line, rule.Name, tag, entry.File))
				}
			}
		}
	}
	return conflicts
}

// unknownEndpoints warns of rules that listen to a webhook which is not configured.
func unknownEndpoints(cfg *config.Config, set *rules.Set) (warnings []string) {
	known := slices.Collect(maps.Keys(cfg.Webhooks.Endpoints))
	for _, rule := range set.Rules() {
		for _, pattern := range rule.On {
			rest, isWebhook := strings.CutPrefix(pattern, webhook.DefaultTagPrefix+"/")
			if name, _, _ := strings.Cut(rest, "/"); isWebhook && glob.Prefix(name) == name && !slices.Contains(known, name) {
				warnings = append(warnings, fmt.Sprintf("%s:%d:1: warning: the config has no webhook endpoint %q: %s", rule.File, rule.Line, name, suggest.Instead(name, known)))
			}
		}
	}
	return warnings
}

var hasPlace = regexp.MustCompile(`^[^\n]*?:\d+:\d+: `)

func asWarning(message string) string { return hasPlace.ReplaceAllString(message, "${0}warning: ") }

// located puts at before an error that names no place of its own.
func located(at string, err error) error {
	if hasPlace.MatchString(err.Error()) {
		return err
	}
	return fmt.Errorf("%s: %w", at, err)
}

// report writes warnings and mistakes, a line each, and fails if there is a mistake.
func report(w io.Writer, warnings []string, mistakes error) error {
	lines := slices.Clone(warnings)
	if mistakes != nil {
		lines = append(lines, strings.Split(mistakes.Error(), "\n")...)
	}
	written := map[string]bool{} // a file can be in the map twice
	for _, line := range lines {
		if !written[line] {
			written[line] = true
			fmt.Fprintln(w, line)
		}
	}
	if mistakes != nil {
		return errReported
	}
	return nil
}
