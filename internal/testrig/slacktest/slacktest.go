// Package slacktest is a stand-in for Slack that enforces the real one's rules:
// tokens, rate limits, lengths, blocks, channel ids, and those of Socket Mode.
// slack-go's own test server has no chat.update and no envelopes, and enforces nothing.
//
// Serve a Server with httptest, and use its URL plus APIPath or WebhookPath. Under
// testing/synctest use Client and Dial, which open no socket and take any host.
package slacktest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// What the stand-in accepts.
const (
	Token       = "xoxb-stand-in"
	AppToken    = "xapp-1-stand-in"
	TeamID      = "T0STANDIN"
	AppID       = "A0STANDIN"
	APIPath     = "/api/"
	WebhookPath = "/services/T0000/B0000/stand-in-hook"
)

// A Message is a message as it now stands.
type Message struct {
	Channel  string // its name, with the #
	TS       string
	ThreadTS string
	Text     string
	Blocks   string // JSON, or empty
	Updates  int
	// Mentions lists whom the message names in a way that notifies, such as "!here" or "@U123".
	Mentions []string
	Posted   time.Time
}

// Stats counts requests.
type Stats struct {
	Requests int
	// TooFast counts the 429s that the client earned: by passing a rate limit, or
	// by coming back before Retry-After had passed.
	TooFast int
	// Opens counts the calls of apps.connections.open, and Hellos the connections that came of them.
	Opens, Hellos int
}

// A Server is one Slack workspace. It is safe for concurrent use.
type Server struct {
	mu        sync.Mutex
	token     string
	expired   []string // earlier tokens
	channels  []string
	messages  []Message
	posted    int
	changed   chan struct{}
	stats     Stats
	script    []scripted
	downUntil time.Time
	notBefore map[string]time.Time // by channel, and "" for updates
	updates   []time.Time          // in the last minute

	socketMode
	host         string // as the app reaches it
	unacked      []*Interaction
	responseURLs map[string]*responseURL // by path
}

type scripted struct {
	code       string
	retryAfter time.Duration
}

// New returns a workspace whose bot is in the given channels. The incoming
// webhook posts to the first.
func New(channel string, more ...string) *Server {
	s := &Server{
		token:        Token,
		changed:      make(chan struct{}),
		notBefore:    map[string]time.Time{},
		socketMode:   socketMode{appToken: AppToken, tickets: map[string]bool{}},
		responseURLs: map[string]*responseURL{},
	}
	for _, name := range append([]string{channel}, more...) {
		s.channels = append(s.channels, "#"+strings.TrimPrefix(name, "#"))
	}
	return s
}

// ChannelID returns the id of a channel given with its #, or "".
func (s *Server) ChannelID(name string) string {
	if i := slices.Index(s.channels, name); i >= 0 {
		return fmt.Sprintf("C%010d", i+1)
	}
	return ""
}

// Client returns a client that reaches s in memory.
func (s *Server) Client() *http.Client { return &http.Client{Transport: s} }

// RoundTrip serves a request in memory. During an outage it fails as a network does.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r.Clone(r.Context()))
	if w.Code == http.StatusServiceUnavailable {
		return nil, errors.New("connection refused")
	}
	return w.Result(), nil
}

// Messages returns all messages, oldest first.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Wait returns the messages once they satisfy done, or as they stand, with an error, when ctx ends.
func (s *Server) Wait(ctx context.Context, done func([]Message) bool) ([]Message, error) {
	var messages []Message
	err := s.Until(ctx, func() bool {
		messages = s.Messages()
		return done(messages)
	})
	if err != nil {
		return messages, fmt.Errorf("wait for Slack messages, having %d: %w", len(messages), err)
	}
	return messages, nil
}

// Until asks done whenever a message, a connection or an interaction has changed, until it agrees or ctx ends.
func (s *Server) Until(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Outage fails every request for d from now. An Outage of 0 ends one.
func (s *Server) Outage(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.downUntil = time.Now().Add(d)
}

// Fail answers the next posts or updates with these error codes, one each.
func (s *Server) Fail(codes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, code := range codes {
		s.script = append(s.script, scripted{code: code})
	}
}

// RateLimit answers the next post or update with a 429, and holds the client to it.
func (s *Server) RateLimit(retryAfter time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, scripted{retryAfter: retryAfter})
}

// RotateToken has the token in use expire, and next take its place.
func (s *Server) RotateToken(next string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired = append(s.expired, s.token)
	s.token = next
}

// Delete removes a message, as a person might.
func (s *Server) Delete(ts string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = slices.DeleteFunc(s.messages, func(m Message) bool { return m.TS == ts })
	s.announce()
}

func (s *Server) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}
