// Package socket keeps a Socket Mode connection to Slack, and hands on its envelopes.
//
// Slack ends each connection within hours, and never sends a click again. slack-go's
// client closes the old connection before it dials the next, and so loses those
// in between. A Link goes on reading the old one.
package socket

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/natron/natron/internal/retry"
)

const (
	// overlap is how long a connection is still read once the next is open. Slack
	// warns some 10 seconds ahead, so it mostly ends the old one itself.
	overlap = 15 * time.Second
	// steadyAfter is how long a connection must last for earlier failures to be forgotten.
	steadyAfter = time.Minute
	// maxHandlers is how many envelopes are handled at once.
	maxHandlers = 256

	// Slack allows all instances together 50 dials a minute.
	dialEvery = 6 * time.Second
	dialBurst = 5
)

var backoff = retry.Policy{Pause: 250 * time.Millisecond, MaxPause: 30 * time.Second}

// Config says how to reach Slack.
type Config struct {
	// AppToken opens connections. BotToken tells which workspace is the app's own.
	AppToken, BotToken string
	// APIURL replaces https://slack.com/api/.
	APIURL string
	// Transport and Dial, if set, replace the network for requests and for the socket.
	Transport http.RoundTripper
	Dial      func(ctx context.Context, network, address string) (net.Conn, error)
	Logger    *slog.Logger
}

// A Handler deals with an envelope. Many are called at once.
type Handler func(context.Context, *Envelope)

// State is how a Link stands.
type State struct {
	Connected bool
	// LastError is the last failure to connect or to stay connected, which may be over.
	LastError   string
	LastErrorAt time.Time
	// Failures counts those.
	Failures uint64
}

// A Link is an instance's connection to Slack. It is safe for concurrent use.
type Link struct {
	log      *slog.Logger
	http     *http.Client
	newToken chan struct{} // has a value if a token has changed since the last dial
	handlers chan struct{} // has a value for each that runs
	work     sync.WaitGroup

	mu    sync.Mutex
	cfg   Config
	team  string // empty until Slack has been asked
	open  int    // connections
	state State
}

// New returns a Link that has yet to Run.
func New(cfg Config) *Link {
	return &Link{
		cfg:      cfg,
		log:      cmp.Or(cfg.Logger, slog.Default()),
		newToken: make(chan struct{}, 1),
		handlers: make(chan struct{}, maxHandlers),
		http: &http.Client{
			Transport: cfg.Transport,
			Timeout:   requestTimeout,
			// A followed redirect would end in some page's 200, and pass for an answer.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// SetAppToken has the link connect anew with token. Until it has, the old connection stays.
func (l *Link) SetAppToken(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cfg.AppToken = token
	l.redial()
}

// SetBotToken is SetAppToken for the bot's token, which may be that of another workspace.
func (l *Link) SetBotToken(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cfg.BotToken = token
	l.team = ""
	l.redial()
}

func (l *Link) redial() {
	select {
	case l.newToken <- struct{}{}:
	default:
	}
}

// State says how the link stands.
func (l *Link) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.state
	state.Connected = l.open > 0
	return state
}

// Run keeps a connection open until ctx ends. It never gives up, since a token or
// a setting of the app's may be mended at any time.
func (l *Link) Run(ctx context.Context, handle Handler) {
	defer l.work.Wait()
	dials := rate.NewLimiter(rate.Every(dialEvery), dialBurst)
	var current *connection
	failures := 0 // in a row
	for dials.Wait(ctx) == nil {
		next, err := l.connect(ctx)
		if err == nil {
			l.use(ctx, next, handle)
			if current != nil {
				time.AfterFunc(overlap, current.close)
			}
			if current == nil || failures > 0 {
				l.log.Info("connected to Slack")
			}
			current = next
			err = l.awaitEnd(ctx, current)
			if err == nil || time.Since(current.opened) >= steadyAfter {
				failures = 0
			}
		}
		if err != nil && ctx.Err() == nil {
			failures++
			l.noteFailure(err, failures)
			l.pause(ctx, max(backoff.After(failures), retryAfter(err)))
		}
	}
}

// use reads c until it closes.
func (l *Link) use(ctx context.Context, c *connection, handle Handler) {
	l.countOpen(1)
	l.work.Go(func() {
		defer l.countOpen(-1)
		stop := context.AfterFunc(ctx, c.close)
		defer stop()
		c.read(func(e *Envelope) { l.dispatch(ctx, e, handle) })
	})
}

func (l *Link) countOpen(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open += change
}

// dispatch never waits, since a connection that is not read answers no pings.
func (l *Link) dispatch(ctx context.Context, e *Envelope, handle Handler) {
	select {
	case l.handlers <- struct{}{}:
	default:
		l.log.Warn("too many clicks and commands from Slack are under way, so one is left unacknowledged", "limit", maxHandlers)
		return
	}
	l.work.Go(func() {
		defer func() { <-l.handlers }()
		handle(ctx, e)
	})
}

// awaitEnd returns when another connection is due, with an error unless that is routine.
func (l *Link) awaitEnd(ctx context.Context, c *connection) error {
	select {
	case err := <-c.ending:
		return err
	case <-l.newToken:
	case <-ctx.Done():
	}
	return nil
}

func (l *Link) pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-l.newToken:
	case <-ctx.Done():
	}
}

// noteFailure logs a lasting failure only once.
func (l *Link) noteFailure(err error, inARow int) {
	l.mu.Lock()
	isRepeat := inARow > 1 && l.state.LastError == err.Error()
	l.state.LastError = err.Error()
	l.state.LastErrorAt = time.Now()
	l.state.Failures++
	l.mu.Unlock()
	if !isRepeat {
		l.log.Warn("the connection for Slack's buttons and commands has failed; trying again", "error", err)
	}
}
