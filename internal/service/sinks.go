package service

import (
	"slices"

	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/exec"
	"github.com/natron/natron/sinks/http"
	"github.com/natron/natron/sinks/reclass"
	"github.com/natron/natron/sinks/salt"
	"github.com/natron/natron/sinks/slack"
)

// openSinks lists the kinds of step that ship with Natron. A new sink is one more line here.
func (p *Project) openSinks() {
	master := p.openSalt()
	p.salt = master
	p.master = wire.ConfigOf(master)
	p.masters = masters.Of(master)
	p.masters.SetNames(p.config.Salt.Name, p.config.Salt.Masters)
	if err := p.masters.SetMergeJobs(p.config.Salt.MergeJobs); err != nil {
		p.warnings.Warnf(p.config.At("salt.merge_jobs"), "salt.merge_jobs has no effect: %v", err)
	}
	if p.master != nil {
		p.grains = fleet.NewGrains(p.master, p.masters.GrainsElsewhere)
	}
	p.relay = master.Relay()
	p.inventory = p.openReclass()

	p.addSinks(master.Sinks()...)
	p.addSinks(p.inventory.Sinks()...)
	p.addSinks(p.openSlack())
	p.addSinks(http.NewIn(p.config.Dir))
	p.addSinks(exec.New(p.config.Dir))
}

func (p *Project) addSinks(more ...sinks.Sink) { p.sinks = append(p.sinks, more...) }

// openSalt falls back on a Master that is not configured. That still gives the
// kinds of step, so rules can be checked on a machine with no Salt.
func (p *Project) openSalt() *salt.Master {
	master, err := salt.Open(p.config.Salt.Config)
	if err != nil {
		p.missing.Errorf(p.config.At("salt.config"), "%v", err)
		master, _ = salt.Open("") // with nothing to read, it cannot fail
	}
	return master
}

// openReclass falls back on an Inventory that is not configured, as openSalt does.
func (p *Project) openReclass() *reclass.Inventory {
	inventory, err := reclass.Open(reclass.Config{
		Inventory:    p.config.Reclass.Inventory,
		ClassMapping: p.config.Reclass.ClassMapping,
		Logger:       p.log,
	})
	if err != nil {
		p.missing = append(p.missing, diagnostic.From(err, p.config.At("reclass.inventory"))...)
		inventory, _ = reclass.Open(reclass.Config{}) // with nothing to read, it cannot fail
	}
	p.warnings = append(p.warnings, diagnostic.Of(inventory)...)
	return inventory
}

func (p *Project) openSlack() sinks.Sink {
	sink := slack.New(p.slackConfig())
	p.slack = sink.(slackSink)
	return sink
}

func (p *Project) slackConfig() slack.Config {
	return slack.Config{
		Token:      p.creds.SlackToken,
		WebhookURL: p.creds.SlackWebhook,
		APIURL:     p.config.Slack.APIURL,
		Channel:    p.config.Slack.Channel,
		Buttons:    p.config.Slack.AppToken.IsSet(),
		Logger:     p.log,
	}
}

// Rehearse replaces every sink with one that acts on nothing, and whose steps
// succeed. It holds for rules that are loaded from now on.
func (p *Project) Rehearse() {
	for i, sink := range p.sinks {
		if sink.Kind().Name != ruleset.KindTargets { // which only asks
			p.sinks[i] = standin.For(sink, standin.Unknown)
		}
	}
	p.relay = standin.For(p.relay, standin.Unknown)
}

// standInFor has answer take the calls of the given kinds of step.
func (p *Project) standInFor(kinds []string, answer standin.Answer) {
	for i, sink := range p.sinks {
		if slices.Contains(kinds, sink.Kind().Name) {
			p.sinks[i] = standin.For(sink, answer)
		}
	}
}

// Kinds returns every kind of step by name. They are the same under any config, even a broken one.
func (p *Project) Kinds() (map[string]sinks.Kind, error) {
	set, err := ruleset.Load(nil, ruleset.Options{Sinks: p.sinks})
	if err != nil {
		return nil, err
	}
	return set.Kinds(), nil
}
