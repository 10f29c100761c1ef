package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A request is a call's parameters, from a form or from JSON.
type request struct {
	Token     string          `json:"-"`
	Channel   string          `json:"channel"`
	Text      string          `json:"text"`
	Blocks    json.RawMessage `json:"blocks"`
	TS        string          `json:"ts"`
	ThreadTS  string          `json:"thread_ts"`
	Parse     string          `json:"parse"`
	LinkNames bool            `json:"link_names"`
}

type answer struct {
	OK      bool   `json:"ok"`
	Error   string `json:"error,omitempty"`
	Channel string `json:"channel,omitempty"`
	TS      string `json:"ts,omitempty"`
	TeamID  string `json:"team_id,omitempty"`
	URL     string `json:"url,omitempty"`

	retryAfter time.Duration
}

func refuse(code string) answer { return answer{Error: code} }

// ServeHTTP serves the Web API, the incoming webhook, Socket Mode and response URLs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == socketPath:
		s.serveSocket(w, r)
	case strings.HasPrefix(r.URL.Path, responsePath):
		s.serveResponse(w, r)
	default:
		s.serveAPI(w, r)
	}
}

// serveAPI serves chat.postMessage, chat.update, auth.test, apps.connections.open and the incoming webhook.
func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	req, err := read(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Requests++
	method, isAPI := strings.CutPrefix(r.URL.Path, APIPath)

	var a answer
	switch {
	case time.Now().Before(s.downUntil):
		http.Error(w, "<html>Service Unavailable</html>", http.StatusServiceUnavailable)
		return
	case err != nil:
		a = refuse("invalid_payload")
	case r.URL.Path == WebhookPath:
		req.Channel = s.channels[0]
		a = s.post(req)
	case !isAPI:
		a = refuse("no_service")
	case method == "apps.connections.open":
		a = s.openConnection(r, req)
	case req.Token == s.appToken:
		a = refuse("not_allowed_token_type")
	case req.Token == "":
		a = refuse("not_authed")
	case slices.Contains(s.expired, req.Token):
		a = refuse("token_expired")
	case req.Token != s.token:
		a = refuse("invalid_auth")
	case method == "auth.test":
		a = answer{OK: true, TeamID: TeamID}
	case method == "chat.postMessage":
		a = s.post(req)
	case method == "chat.update":
		a = s.update(req)
	default:
		a = refuse("unknown_method")
	}

	switch {
	case a.retryAfter > 0:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(a.retryAfter.Seconds()))))
		http.Error(w, `{"ok":false,"error":"ratelimited"}`, http.StatusTooManyRequests)
	case isAPI:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(a) // the client may have gone
	case a.OK:
		fmt.Fprint(w, "ok")
	default:
		http.Error(w, a.Error, cmp.Or(webhookStatus[a.Error], http.StatusBadRequest))
	}
}

var webhookStatus = map[string]int{
	"action_prohibited":   http.StatusForbidden,
	"no_service":          http.StatusNotFound,
	"channel_not_found":   http.StatusNotFound,
	"channel_is_archived": http.StatusGone,
	"rollup_error":        http.StatusInternalServerError,
}

func read(r *http.Request) (req request, err error) {
	switch {
	case r.Body == nil || r.Body == http.NoBody:
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		err = json.NewDecoder(r.Body).Decode(&req)
	default:
		err = r.ParseForm()
		get := r.PostForm.Get
		req = request{
			Token: get("token"), Channel: get("channel"), Text: get("text"), Blocks: []byte(get("blocks")),
			TS: get("ts"), ThreadTS: get("thread_ts"), Parse: get("parse"),
			LinkNames: get("link_names") == "true" || get("link_names") == "1",
		}
	}
	req.Token = cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), req.Token)
	return req, err
}

func (s *Server) post(req request) answer {
	i := slices.IndexFunc(s.channels, func(name string) bool {
		return req.Channel == name || req.Channel == name[1:] || req.Channel == s.ChannelID(name)
	})
	if i < 0 {
		return refuse("channel_not_found")
	}
	channel := s.channels[i]
	if a, held := s.hold(channel); held {
		return a
	}
	m := Message{Channel: channel, Posted: time.Now()}
	if code := m.show(req); code != "" {
		return refuse(code)
	}
	if req.ThreadTS != "" {
		parent := s.find(s.ChannelID(channel), req.ThreadTS)
		if parent == nil || parent.ThreadTS != "" {
			return refuse("cannot_reply_to_message")
		}
		m.ThreadTS = parent.TS
	}
	for _, text := range m.parts() {
		s.posted++
		m.Text = text
		m.TS = fmt.Sprintf("%d.%06d", m.Posted.Unix(), s.posted)
		s.messages = append(s.messages, m)
	}
	s.notBefore[channel] = m.Posted.Add(time.Second)
	s.announce()
	return answer{OK: true, Channel: s.ChannelID(channel), TS: m.TS}
}

func (s *Server) update(req request) answer {
	now := time.Now()
	s.updates = slices.DeleteFunc(s.updates, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	if len(s.updates) >= 50 {
		s.notBefore[""] = s.updates[0].Add(time.Minute)
	}
	if a, held := s.hold(""); held {
		return a
	}
	s.updates = append(s.updates, now)

	m := s.find(req.Channel, req.TS)
	switch {
	case !slices.ContainsFunc(s.channels, func(name string) bool { return req.Channel == s.ChannelID(name) }):
		return refuse("channel_not_found") // a name will not do
	case m == nil:
		return refuse("message_not_found")
	case utf8.RuneCountInString(req.Text) > 4_000:
		return refuse("msg_too_long")
	}
	req.Parse = cmp.Or(req.Parse, "client") // unlike a post, an update parses by default
	if len(req.Blocks) == 0 {
		req.Blocks = []byte(m.Blocks) // they stay unless replaced
	}
	if code := m.show(req); code != "" {
		return refuse(code)
	}
	m.Updates++
	s.announce()
	return answer{OK: true, Channel: req.Channel, TS: m.TS}
}

// hold applies the rate limit of a channel, or of updates, and then the script.
func (s *Server) hold(bucket string) (a answer, held bool) {
	if wait := time.Until(s.notBefore[bucket]); wait > 0 {
		s.stats.TooFast++
		return answer{retryAfter: wait}, true
	}
	if len(s.script) == 0 {
		return a, false
	}
	next := s.script[0]
	s.script = s.script[1:]
	s.notBefore[bucket] = time.Now().Add(next.retryAfter)
	return answer{Error: next.code, retryAfter: next.retryAfter}, true
}

func (s *Server) find(channelID, ts string) *Message {
	for i, m := range s.messages {
		if m.TS == ts && s.ChannelID(m.Channel) == channelID {
			return &s.messages[i]
		}
	}
	return nil
}
