package service

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/ruletest"
)

// A Report is what a check has found.
type Report struct {
	Rules int
	// ReactorFiles has the entries of the reactor map that can be rendered.
	ReactorFiles []ReactorFile
	Diagnostics  diagnostic.List
}

// A ReactorFile is an entry of the reactor map.
type ReactorFile struct {
	Ref string
	Tag string
	// Via says why the master renders the file. It is empty if Natron does.
	Via string
}

// Check finds all that is wrong with the config and the rules. It connects to nothing.
func (p *Project) Check() Report {
	return p.report(p.loadRules(), nil)
}

// CheckConnected is Check, and also tries each server that the config names. It
// tells progress of those that do not fail. If all answer, it has the master
// fetch the reactor files that only it has, and checks those too.
func (p *Project) CheckConnected(ctx context.Context, progress func(Connection)) Report {
	p.Connect()
	unreached := p.tryConnections(ctx, progress)
	book := p.loadRules()
	if p.masterClient != nil && len(unreached) == 0 {
		unreached = slices.Concat(p.saltWeaknesses(ctx), diagnosticsOf(book.fetchReactorFiles(ctx)))
	}
	return p.report(book, unreached)
}

func (p *Project) report(book *rulebook, unreached diagnostic.List) Report {
	report := Report{Rules: len(book.set.Rules())}
	for _, entry := range book.entries {
		renders := entry.Via != "" || len(entry.Errors) == 0
		if renders {
			report.ReactorFiles = append(report.ReactorFiles, ReactorFile{Ref: entry.Ref, Tag: entry.Tag, Via: entry.Via})
		}
	}
	report.Diagnostics = slices.Concat(
		p.warnings,
		book.warnings,
		p.checkTests(book),
		p.mistakes,
		p.missing,
		book.mistakes,
		book.conflicts,
		book.brokenFiles,
		unreached,
	)
	return report
}

// checkTests only warns, as the service runs whatever state the tests are in.
func (p *Project) checkTests(book *rulebook) diagnostic.List {
	if len(p.mistakes) > 0 || len(book.mistakes) > 0 {
		return nil
	}
	files, _ := ruletest.Find(p.config.Rules) // loading the rules has reported that
	_, problems := ruletest.Read(files, ruleset.Of(book.set))
	return slices.Concat(problems.Warnings(), problems.Errors().AsWarnings())
}
