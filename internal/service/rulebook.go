package service

import (
	"slices"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/rules/sls"
)

// A rulebook is one load of the rule files and the reactor map.
type rulebook struct {
	set *rules.Set
	// watched has the files and folders whose change calls for another load.
	watched []string

	reactorFiles *sls.Files // nil without salt.reactor
	entries      []sls.Entry

	// mistakes stop every command.
	mistakes diagnostic.List
	// conflicts are with the master's own reactor. They stop only what would act.
	conflicts diagnostic.List
	// brokenFiles are mistakes in reactor files, each of which fails only its own runs.
	brokenFiles diagnostic.List
	warnings    diagnostic.List
}

// loadRules loads the rules of the configs that the project was opened with.
func (p *Project) loadRules() *rulebook { return p.load(p.config, p.master) }

// reloadRules loads the rules of a newer config. The reactor files get the
// master's config as that is now, so that a conflict mended there is seen to be.
func (p *Project) reloadRules(newer *config.Config) *rulebook { return p.load(newer, nil) }

// load loads the rules that cfg names. If master is nil and the reactor map needs
// the master's config, that is read again.
func (p *Project) load(cfg *config.Config, master *wire.Config) *rulebook {
	book := &rulebook{watched: slices.Clone(cfg.Rules)}
	opts := rules.Options{
		Sinks:    slices.Clone(p.sinks),
		Vars:     cfg.Vars,
		Secrets:  p.creds.Named,
		Reserved: p.reservedTags(),
	}
	if len(cfg.Salt.Reactor) > 0 {
		p.openReactorMap(cfg, master, book)
	}
	if book.reactorFiles != nil {
		opts.Scripts = scriptsOf(book.entries)
		opts.Sinks = append(opts.Sinks, book.reactorFiles.DetachedSink())
	}

	if len(book.mistakes) == 0 { // without the map, every item would seem to fit no rule
		ruleset.SetScriptOptions(&opts, cfg.Salt.ReactorOptions)
	}

	set, err := rules.Load(cfg.Rules, opts)
	ruleset.Of(set).UseSecrets(p.secrets)
	if p.grains != nil {
		ruleset.Of(set).UseGrains(p.grains.Of)
	}
	book.set = set
	book.mistakes = append(book.mistakes, diagnosticsOf(err)...)
	book.warnings = append(book.warnings, ruleset.Of(set).Diagnostics().Warnings()...)

	book.conflicts = append(book.conflicts, classifyConflicts(p.master, set)...)
	book.warnings = append(book.warnings, unknownEndpoints(cfg, set)...)
	book.warnings = append(book.warnings, unknownStarters(cfg, ruleset.Of(set))...)
	book.warnings = append(book.warnings, ruleset.Of(set).CheckApprovers(approversIn(cfg))...)
	if len(set.Rules()) == 0 && len(book.mistakes) == 0 {
		book.warnings.BlameConfig(diagnostic.Warnf(diagnostic.Pos{}, "there are no rules; `natron init` writes some to start from"))
	}
	p.dropEchoes(book)
	return book
}

// dropEchoes leaves out what may only follow from a fault of the config's, which
// is reported itself: a var seems to be missing, or a step to have no receiver.
func (p *Project) dropEchoes(book *rulebook) {
	if len(p.mistakes) > 0 {
		book.mistakes = book.mistakes.WithoutBlameOfConfig()
	}
	if len(p.mistakes) > 0 || len(p.missing) > 0 {
		book.warnings = book.warnings.WithoutBlameOfConfig()
	}
}

// OfflineRules loads the rule files at paths, and the config's reactor map, for
// a command that acts on nothing. It also returns the mistakes that stop even
// such a command; the set then holds what could be read.
func (p *Project) OfflineRules(paths []string) (*ruleset.Set, diagnostic.List) {
	cfg := *p.config
	cfg.Rules = paths
	book := p.load(&cfg, p.master)
	return ruleset.Of(book.set), slices.Concat(p.mistakes, book.mistakes)
}
