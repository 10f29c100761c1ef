package service

import (
	"context"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/rules/sls"
)

// openReactorMap puts the entries of the config's reactor map in book, or else why it cannot be read.
func (p *Project) openReactorMap(cfg *config.Config, master *wire.Config, book *rulebook) {
	book.watched = append(book.watched, cfg.Salt.Reactor...)

	slsConfig := sls.Config{
		Map:      cfg.Salt.Reactor[0],
		CacheDir: p.cacheDir,
		Logger:   p.log,
	}
	if p.master != nil {
		slsConfig.MasterConfig = p.master.Path
	}
	wire.Attach(&slsConfig, master)
	if p.masterClient != nil {
		slsConfig.Master = p.masters
	}
	files, err := sls.OpenAll(slsConfig, cfg.Salt.Reactor[1:])
	if err != nil {
		book.mistakes = diagnostic.From(err, cfg.At("salt.reactor"))
		for _, mistake := range book.mistakes { // a glob or an include may have led to its file
			book.watched = append(book.watched, mistake.Pos.File)
		}
		return
	}

	book.reactorFiles = files
	book.watched = append(book.watched, files.Watched()...)
	book.conflicts = diagnosticsOf(files.Conflicts())
	book.inspectReactorFiles()
}

// inspectReactorFiles judges the map's files as they are now.
func (b *rulebook) inspectReactorFiles() {
	b.entries = b.reactorFiles.Entries()
	found := diagnostic.Of(b.reactorFiles)
	b.warnings = append(b.warnings, found.Warnings()...)
	b.brokenFiles = found.Errors()
}

// fetchReactorFiles gets the files that only the master has, and judges them too.
func (b *rulebook) fetchReactorFiles(ctx context.Context) error {
	if b.reactorFiles == nil {
		return nil
	}
	err := b.reactorFiles.Fetch(ctx)
	b.inspectReactorFiles()
	return err
}

// scriptsOf makes a rule of each entry.
func scriptsOf(entries []sls.Entry) []rules.Script {
	var scripts []rules.Script
	for _, entry := range entries {
		scripts = append(scripts, rules.Script{
			Name:    entry.Name,
			Tag:     entry.Tag,
			Ref:     entry.Ref,
			File:    entry.File,
			Line:    entry.Line,
			Ignores: sls.Skips,
		})
	}
	return scripts
}
