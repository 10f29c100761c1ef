package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/exec"
	"github.com/natron/natron/sinks/http"
	"github.com/natron/natron/sinks/reclass"
	"github.com/natron/natron/sinks/salt"
	"github.com/natron/natron/sinks/slack"
)

// A project is a config, and the sinks and rules that come of it. Opening one
// reads files and connects to nothing.
type project struct {
	*config.Config
	log   *slog.Logger
	creds config.Credentials
	sinks []sinks.Sink
	relay sinks.Sink
	// master is nil without salt.config. client is nil until connect.
	master *wire.Config
	client *wire.Client
	// serving says that this process holds the data folder.
	serving bool

	// mistakes are in the config. absent is what this machine lacks, such as a
	// secret or the master's config; commands that act on nothing can do without.
	mistakes, absent error
	warnings         []string
}

func openProject(g *globals, log *slog.Logger) *project {
	p := &project{log: log}
	p.Config, p.mistakes = config.Load(config.Find(g.config))
	p.creds, p.absent = p.ReadCredentials()
	p.warnings = p.Warnings

	master := p.openSalt()
	p.relay = master.Relay()
	p.sinks = slices.Concat(master.Sinks(), p.openReclass().Sinks(), []sinks.Sink{
		slack.New(p.slackConfig()),
		http.New(),
		exec.New(p.Dir),
	})
	return p
}

func (p *project) openSalt() *salt.Master {
	master, err := salt.Open(p.Salt.Config)
	if err == nil && p.Salt.Config != "" {
		p.master, err = wire.LoadConfig(p.Salt.Config)
	}
	if err != nil {
		p.absent = errors.Join(p.absent, fmt.Errorf("%s: %w", p.At("salt.config"), err))
		master, _ = salt.Open("") // it gives the kinds of step, so that rules can still be checked
	}
	return master
}

func (p *project) openReclass() *reclass.Inventory {
	inventory, err := reclass.Open(reclass.Config{Inventory: p.Reclass.Inventory, ClassMapping: p.Reclass.ClassMapping, Logger: p.log})
	if err != nil {
		p.absent = errors.Join(p.absent, located(p.At("reclass.inventory"), err))
		inventory, _ = reclass.Open(reclass.Config{}) // as for Salt
	}
	p.warnings = append(p.warnings, inventory.Warnings()...)
	return inventory
}

func (p *project) slackConfig() slack.Config {
	return slack.Config{Token: p.creds.SlackToken, WebhookURL: p.creds.SlackWebhook, APIURL: p.Slack.APIURL, Channel: p.Slack.Channel, Logger: p.log}
}

// connect lets reactor files be fetched and rendered by the master.
func (p *project) connect() {
	if p.master != nil {
		p.client = wire.NewClient(p.master)
	}
}

// standIn has answer take the calls of the given kinds of step, or with none
// given, of all that act on anything outside Natron.
func (p *project) standIn(answer standin.Answer, kinds ...string) {
	for i, sink := range p.sinks {
		if len(kinds) == 0 || slices.Contains(kinds, sink.Kind().Name) {
			p.sinks[i] = standin.For(sink, answer)
		}
	}
	if len(kinds) == 0 || slices.Contains(kinds, ruleset.KindEmit) {
		p.relay = standin.For(p.relay, answer)
	}
}

// offlineRules loads the rules for a command that acts on nothing. It writes any mistakes to w.
func (p *project) offlineRules(w io.Writer) (*ruleset.Set, error) {
	book := p.loadRules(p.Config)
	return ruleset.Of(book.set), report(w, nil, errors.Join(p.mistakes, book.mistakes))
}
