package service

import (
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/reclass"
	"github.com/natron/natron/sinks/salt"
)

// A Project is a config, and the sinks and rules that come of it.
type Project struct {
	config *config.Config
	log    *slog.Logger

	// creds are the secrets as they were first read.
	creds config.Credentials
	// secrets and busToken follow their files, while a service runs.
	secrets  *ruleset.Secrets
	busToken atomic.Pointer[string]

	sinks     []sinks.Sink
	slack     slackSink
	inventory *reclass.Inventory
	// relay fires the events of emit steps on the master's bus.
	relay sinks.Sink

	salt         *salt.Master
	grains       *fleet.Grains // nil without salt.config
	master       *wire.Config  // nil without salt.config
	masterClient *wire.Client  // nil until Connect
	masters      *masters.Group
	// cacheDir keeps reactor files that were fetched. It is empty unless this
	// process is to hold the data folder.
	cacheDir string

	// mistakes are in the config.
	mistakes diagnostic.List
	// missing is what this machine lacks, such as a secret or the master's
	// config. Commands that act on nothing can do without it.
	missing  diagnostic.List
	warnings diagnostic.List
}

// Open reads the config at path, or the one that config.Find gives if that is
// empty. It connects to nothing. It cannot fail: what is wrong is kept, so that
// each command can report the mistakes that matter to it, and all at once.
func Open(path string, log *slog.Logger) *Project {
	cfg, configErr := config.Load(config.Find(path))
	creds, credsErr := cfg.ReadCredentials()
	p := &Project{
		config:   cfg,
		creds:    creds,
		secrets:  ruleset.NewSecrets(creds.Named),
		log:      log,
		mistakes: diagnosticsOf(configErr),
		missing:  diagnosticsOf(credsErr),
		warnings: slices.Concat(cfg.Warnings, weakTokens(cfg, creds), swappedSlackTokens(cfg, creds)),
	}
	p.busToken.Store(&creds.BusToken)
	p.openSinks()
	return p
}

// Path returns the path of the config. It is empty if there is none.
func (p *Project) Path() string { return p.config.Path }

// RulePaths returns the rule files and folders that the config names.
func (p *Project) RulePaths() []string { return p.config.Rules }

// Mistakes returns the mistakes in the config.
func (p *Project) Mistakes() diagnostic.List { return p.mistakes }

// Missing returns what the config names and this machine lacks.
func (p *Project) Missing() diagnostic.List { return p.missing }

// Scrubber returns what removes the config's secrets from output.
func (p *Project) Scrubber() *mask.Scrubber { return mask.NewScrubber(p.creds.Scrub) }

// Connect lets the master fetch and render the reactor files of rules that are
// loaded from now on.
func (p *Project) Connect() {
	if p.master != nil {
		p.masterClient = wire.NewClient(p.master)
	}
}

// reservedTags returns the tags that only webhooks may use. The bus and every
// load of the rules take them from here, so that a test sees what production
// does. They do not depend on whether the endpoints' secrets could be read.
func (p *Project) reservedTags() []string { return webhook.ReservedTags(p.creds.Endpoints) }

// diagnosticsOf returns the mistakes in err, which name their own positions if they have any.
func diagnosticsOf(err error) diagnostic.List { return diagnostic.From(err, diagnostic.Pos{}) }
