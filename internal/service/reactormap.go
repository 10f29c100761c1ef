package service

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/rules/sls"
	"github.com/natron/natron/sinks"
)

// openReactorMap puts the entries of the config's reactor map in book, or else why it cannot be read.
func (p *Project) openReactorMap(cfg *config.Config, book *rulebook) {
	book.watched = append(book.watched, cfg.Salt.Reactor)

	slsConfig := sls.Config{
		Map:      cfg.Salt.Reactor,
		CacheDir: p.cacheDir,
		Logger:   p.log,
	}
	if p.master != nil {
		slsConfig.MasterConfig = p.master.Path
	}
	if p.masterClient != nil {
		slsConfig.Master = p.masterClient
	}
	files, err := sls.Open(slsConfig)
	if err != nil {
		book.mistakes = interimErr(err, cfg.At("salt.reactor"))
		return
	}

	book.reactorFiles = files
	book.watched = append(book.watched, files.Watched()...)
	book.inspectReactorFiles()
	for _, entry := range book.entries {
		if entry.Conflict != "" {
			book.conflicts = append(book.conflicts, interim([]string{entry.Conflict})...)
		}
	}
}

// inspectReactorFiles judges the map's files as they are now.
func (b *rulebook) inspectReactorFiles() {
	b.entries = b.reactorFiles.Entries()
	b.brokenFiles = nil
	b.warnings = append(b.warnings, interim(b.reactorFiles.Warnings()).AsWarnings()...)
	for _, entry := range b.entries {
		b.warnings = append(b.warnings, interim(entry.Warnings).AsWarnings()...)
		b.brokenFiles = append(b.brokenFiles, interim(entry.Errors)...)
	}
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

var positioned = regexp.MustCompile(`(?s)^([^\n]*?):(\d+):(\d+): (?:warning: )?(.*)`)

// interim reads the messages of the packages that give them as text.
func interim(messages []string) (list diagnostic.List) {
	for _, message := range messages {
		var pos diagnostic.Pos
		if m := positioned.FindStringSubmatch(message); m != nil {
			pos.File, message = m[1], m[4]
			pos.Line, _ = strconv.Atoi(m[2])
			pos.Col, _ = strconv.Atoi(m[3])
		}
		list.Errorf(pos, "%s", message)
	}
	return list
}

func interimErr(err error, at diagnostic.Pos) diagnostic.List {
	list := interim(strings.Split(err.Error(), "\n"))
	if list[0].Pos == (diagnostic.Pos{}) {
		list[0].Pos = at
	}
	return list
}
