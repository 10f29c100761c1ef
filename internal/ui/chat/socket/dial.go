package socket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
)

const (
	requestTimeout = 10 * time.Second
	// maxRetryAfter caps the pause that Slack may ask for.
	maxRetryAfter = 10 * time.Minute
	// writeBuffer keeps an ack in one frame. Slack drops one that is split.
	writeBuffer = 32 << 10
)

// Verify asks Slack whether it would let the link connect. It does not connect, as
// that would take a share of a running service's clicks.
func (l *Link) Verify(ctx context.Context) error {
	_, err := l.askForURL(ctx, l.config())
	return err
}

func (l *Link) config() Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cfg
}

func (l *Link) api(cfg Config) *slack.Client {
	return slack.New(strings.TrimSpace(cfg.BotToken),
		slack.OptionAppLevelToken(strings.TrimSpace(cfg.AppToken)),
		slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(cfg.APIURL, slack.APIURL), "/")+"/"),
		slack.OptionHTTPClient(l.http),
	)
}

// connect returns a connection on which Slack has said hello.
func (l *Link) connect(ctx context.Context) (*connection, error) {
	cfg := l.config()
	team, err := l.ownTeam(ctx, cfg)
	if err != nil {
		return nil, err
	}
	address, err := l.askForURL(ctx, cfg)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{NetDialContext: cfg.Dial, HandshakeTimeout: requestTimeout, WriteBufferSize: writeBuffer}
	if cfg.Dial == nil {
		dialer.Proxy = http.ProxyFromEnvironment
	}
	ws, resp, err := dialer.DialContext(ctx, address, nil)
	if resp != nil {
		resp.Body.Close()
	}
	switch {
	case errors.Is(err, websocket.ErrBadHandshake):
		return nil, fmt.Errorf("the socket was refused with %s: check that any proxy lets WebSockets through", resp.Status)
	case err != nil:
		return nil, fmt.Errorf("cannot open the socket: %w", withoutURL(err))
	}
	c := newConnection(l, ws, team)
	if err := c.awaitHello(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// ownTeam returns the id of the workspace that the app is installed in.
func (l *Link) ownTeam(ctx context.Context, cfg Config) (string, error) {
	l.mu.Lock()
	team := l.team
	l.mu.Unlock()
	if team != "" {
		return team, nil
	}
	bot, err := l.api(cfg).AuthTestContext(ctx)
	if err != nil {
		return "", explain(err, "set slack.token to the app's current bot token (xoxb-…)")
	}
	if bot.TeamID == "" {
		return "", errors.New("the answer to auth.test names no workspace: check slack.api_url")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cfg.BotToken == cfg.BotToken {
		l.team = bot.TeamID
	}
	return bot.TeamID, nil
}

// askForURL returns an address that is good for one connection, and is a secret until then.
func (l *Link) askForURL(ctx context.Context, cfg Config) (string, error) {
	_, address, err := l.api(cfg).StartSocketModeContext(ctx)
	if err != nil {
		return "", explain(err, "set slack.app_token to an app-level token (xapp-…) with the scope connections:write")
	}
	mayBePlain := strings.HasPrefix(cfg.APIURL, "http://")
	if strings.HasPrefix(address, "wss://") || mayBePlain && strings.HasPrefix(address, "ws://") {
		return address, nil
	}
	return "", errors.New("the answer to apps.connections.open has no wss URL: check slack.api_url")
}

// explain words the failure of a call. fixToken says what to do if its token is at fault.
func explain(err error, fixToken string) error {
	answer, answered := errors.AsType[slack.SlackErrorResponse](err)
	if !answered {
		return fmt.Errorf("cannot reach Slack: %w", withoutURL(err))
	}
	switch answer.Err {
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope", "not_allowed_token_type":
		return fmt.Errorf("the token was refused with %s: %s", answer.Err, fixToken)
	}
	return fmt.Errorf("the call was refused with %s", answer.Err)
}

// withoutURL leaves out the address that a request went to, as those of sockets and replies are secrets.
func withoutURL(err error) error {
	if failed, hasURL := errors.AsType[*url.Error](err); hasURL {
		return failed.Err
	}
	return err
}

// retryAfter returns the pause that Slack has asked for, or 0.
func retryAfter(err error) time.Duration {
	if limited, isLimited := errors.AsType[*slack.RateLimitedError](err); isLimited {
		return min(limited.RetryAfter, maxRetryAfter)
	}
	return 0
}
