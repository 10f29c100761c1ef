package service

import (
	"context"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/ui/chat"
	"github.com/natron/natron/internal/ui/chat/socket"
)

func (p *Project) newSlackLink() *socket.Link {
	return socket.New(socket.Config{
		AppToken: p.creds.SlackAppToken,
		BotToken: p.creds.SlackToken,
		APIURL:   p.config.Slack.APIURL,
		Logger:   p.log,
	})
}

func (p *Project) trySlackLink(ctx context.Context) error { return p.newSlackLink().Verify(ctx) }

// openSlackLink returns nil if the service takes no clicks. A dry run must not: Slack
// would give it a share of those that are meant for the real service.
func (s *Service) openSlackLink() *socket.Link {
	if s.opts.DryRun || !s.project.config.Slack.AppToken.IsSet() {
		return nil
	}
	return s.project.newSlackLink()
}

// serveChat is the part that answers Slack, on a standby too.
func (s *Service) serveChat(ctx context.Context) {
	if s.slackLink != nil {
		door := &chat.Door{Control: s.control, Logger: s.log}
		s.slackLink.Run(ctx, door.Handle)
	}
}

func (s *Service) slackStatus() *control.SlackStatus {
	if s.slackLink == nil {
		return nil
	}
	return new(control.SlackStatus(s.slackLink.State()))
}

func (s *Service) useSlackAppToken(token string) error {
	if s.slackLink != nil {
		s.slackLink.SetAppToken(token)
	}
	return nil
}

func (s *Service) useSlackToken(token string) error {
	cfg := s.project.slackConfig()
	cfg.Token = token
	if err := s.project.slack.SetCredentials(cfg); err != nil {
		return err
	}
	if s.slackLink != nil {
		s.slackLink.SetBotToken(token)
	}
	return nil
}

// swappedSlackTokens warns of a token that is of the other key's kind.
func swappedSlackTokens(cfg *config.Config, creds config.Credentials) diagnostic.List {
	var warnings diagnostic.List
	if strings.HasPrefix(creds.SlackToken, "xapp-") {
		warnings.Warnf(cfg.At("slack.token"), "slack.token takes the bot token (xoxb-…), and this is an app-level one, which goes under app_token")
	}
	if strings.HasPrefix(creds.SlackAppToken, "xoxb-") {
		warnings.Warnf(cfg.At("slack.app_token"), "slack.app_token takes an app-level token (xapp-…), and this is a bot's, which goes under token")
	}
	return warnings
}
