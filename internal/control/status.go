package control

import (
	"context"

	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/worker"
	"github.com/natron/natron/reactor"
)

// Status is the state of an instance, and of the reactor that it is part of.
type Status struct {
	Version string `json:"version"`
	DryRun  bool   `json:"dry_run"`
	// NotReady is why /readyz fails.
	NotReady string `json:"not_ready"`
	// ReloadError is why the rules or secrets on disk are not in use.
	ReloadError string `json:"reload_error"`
	Rules       int    `json:"rules"`
	// BrokenRules are those whose reactor files cannot be rendered.
	BrokenRules []BrokenRule `json:"broken_rules,omitempty"`
	// Masters is set if there are several.
	Masters []masters.State `json:"masters,omitempty"`
	// Worker is that of the master beside the instance that answers. It is absent without one, and with salt.worker off.
	Worker *worker.Status `json:"worker,omitempty"`
	// Slack is that of the instance that answers. It is absent without slack.app_token, and in a dry run.
	Slack *SlackStatus `json:"slack,omitempty"`
	reactor.Status
}

// Status reports on the service. With an error, it still has what this instance knows by itself.
func (c *Caller) Status(ctx context.Context) (Status, error) {
	if err := c.require(PermRead, ""); err != nil {
		return Status{}, err
	}
	status := Status{
		Version:     c.service.Version,
		DryRun:      c.service.DryRun,
		NotReady:    textOf(c.service.Ready()),
		ReloadError: textOf(c.service.ReloadError()),
		Rules:       len(c.ruleSet().Rules()),
		BrokenRules: c.brokenRules(),
	}
	if c.service.Masters != nil {
		status.Masters = c.service.Masters.States()
		status.Worker = c.service.Masters.WorkerStatus()
	}
	if c.service.Slack != nil {
		status.Slack = c.service.Slack()
	}
	var err error
	status.Status, err = c.service.Reactor.Status(ctx)
	return c.shownStatus(status), err
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
