package service

import (
	"maps"
	"os"
	"slices"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/sinks/slack"
)

// A credential is a secret of the running service, with the way to replace it.
type credential struct {
	key    string // in the config
	source config.Secret
	value  string
	// use has the part that needs the secret take a new value. After an error,
	// that part goes on with the old one.
	use func(value string) error
}

// What the public packages return has these methods too.
type (
	slackSink interface {
		SetCredentials(slack.Config) error
	}
	webhookHandler interface {
		SetEndpoint(name string, endpoint webhook.Endpoint) error
	}
)

// credentialsInFiles lists the secrets that can change while the service runs.
func (s *Service) credentialsInFiles() []credential {
	all := slices.Concat(s.namedSecrets(), s.ownCredentials(), s.endpointSecrets())
	return slices.DeleteFunc(all, func(c credential) bool { return !canBeReadAgain(c.source) })
}

// canBeReadAgain leaves out pipes, such as /dev/stdin, which the start has used up.
func canBeReadAgain(source config.Secret) bool {
	if source.File() == "" {
		return false
	}
	info, err := os.Stat(source.File())
	return err != nil || info.Mode().IsRegular()
}

func (s *Service) namedSecrets() []credential {
	p := s.project
	var named []credential
	for _, name := range slices.Sorted(maps.Keys(p.config.Secrets)) {
		named = append(named, credential{
			key:    "secrets." + name,
			source: p.config.Secrets[name],
			value:  p.creds.Named[name],
			use: func(value string) error {
				store.Of(s.bus).Scrubber.Learn(value) // before any step can send it
				p.secrets.Set(name, value)
				return nil
			},
		})
	}
	return named
}

func (s *Service) ownCredentials() []credential {
	p := s.project
	return []credential{
		{
			key:    "admin.token",
			source: p.adminTokenSource(),
			value:  s.token,
			use:    s.scrubbing(s.useAdminToken),
		},
		{
			key:    "bus.token",
			source: p.config.Bus.Token,
			value:  p.creds.BusToken,
			use:    s.scrubbing(s.useBusToken),
		},
		{
			key:    "slack.token",
			source: p.config.Slack.Token,
			value:  p.creds.SlackToken,
			use:    s.scrubbing(s.useSlackToken),
		},
		{
			key:    "slack.app_token",
			source: p.config.Slack.AppToken,
			value:  p.creds.SlackAppToken,
			use:    s.scrubbing(s.useSlackAppToken),
		},
		{
			key:    "slack.webhook_url",
			source: p.config.Slack.WebhookURL,
			value:  p.creds.SlackWebhook,
			use:    s.scrubbing(p.useSlackWebhook),
		},
	}
}

func (s *Service) endpointSecrets() []credential {
	p := s.project
	var secrets []credential
	for _, name := range slices.Sorted(maps.Keys(p.creds.Endpoints)) {
		endpoint := p.creds.Endpoints[name]
		secrets = append(secrets, credential{
			key:    "webhooks.endpoints." + name + ".secret",
			source: p.config.Webhooks.Endpoints[name].Source,
			value:  endpoint.Secret,
			use: s.scrubbing(func(value string) error {
				endpoint.Secret = value
				return s.webhooks.SetEndpoint(name, endpoint)
			}),
		})
	}
	return secrets
}

// scrubbing has the scrubber learn one of Natron's own credentials before it is used.
func (s *Service) scrubbing(use func(string) error) func(string) error {
	return func(value string) error {
		if len(value) >= config.MinScrubbed {
			store.Of(s.bus).Scrubber.Learn(value)
		}
		return use(value)
	}
}

func (s *Service) useAdminToken(token string) error {
	if err := s.control.SetToken(token); err != nil {
		return err
	}
	s.adminToken.Store(&token)
	return nil
}

// useBusToken leaves a connection to a cluster as it is. That presents the token
// when it next connects, as it must once the servers have stopped taking the old one.
func (s *Service) useBusToken(token string) error {
	s.project.busToken.Store(&token)
	if s.embedded != nil {
		s.embedded.SetToken(token)
	}
	return nil
}

func (p *Project) useSlackWebhook(url string) error {
	cfg := p.slackConfig()
	cfg.WebhookURL = url
	return p.slack.SetCredentials(cfg)
}
