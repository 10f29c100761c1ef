package slacktest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

const (
	socketPath     = "/link/"
	maxConnections = 10
	opensPerMinute = 50
	pingEvery      = 10 * time.Second
	// pongPatience is a guess: Slack says only that its pings need pongs.
	pongPatience = 45 * time.Second
	// maxAck is the size from which an ack is dropped in silence.
	maxAck = 20 << 10
)

// A Reason is why Slack ends a connection.
type Reason string

// The reasons that Slack gives.
const (
	// Warning comes WarningTime before the end, and payloads still come meanwhile.
	Warning          Reason = "warning"
	RefreshRequested Reason = "refresh_requested"
	// LinkDisabled says that Socket Mode has been switched off.
	LinkDisabled Reason = "link_disabled"
	// tooMany is said in place of hello (slackapi/bolt-js#2225).
	tooMany Reason = "too_many_websockets"
)

// WarningTime is how long a connection outlasts its Warning.
const WarningTime = 10 * time.Second

// socketMode is the state of the app's connections.
type socketMode struct {
	appToken     string
	revoked      []string    // earlier app tokens
	openFailures []string    // for the next calls of apps.connections.open
	opens        []time.Time // in the last minute
	tickets      map[string]bool
	connections  []*connection
	turn         int // counts the payloads, to spread them
}

type connection struct {
	number int // from 1, in the order of their hellos
	ws     *websocket.Conn
	outbox chan []byte // a nil frame closes the connection
	// silent is set if the network has stopped carrying it. Slack still counts and uses it (slackapi/python-slack-sdk#1940).
	silent bool
}

// openConnection is apps.connections.open.
func (s *Server) openConnection(r *http.Request, req request) answer {
	now := time.Now()
	s.stats.Opens++
	s.opens = slices.DeleteFunc(s.opens, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	if len(s.opens) >= opensPerMinute {
		s.notBefore[socketPath] = s.opens[0].Add(time.Minute)
	}
	if wait := time.Until(s.notBefore[socketPath]); wait > 0 {
		s.stats.TooFast++
		return answer{retryAfter: wait}
	}
	s.opens = append(s.opens, now)

	switch {
	case r.Method != http.MethodPost:
		return refuse("insecure_request")
	case req.Token == "":
		return refuse("not_authed")
	case r.Header.Get("Authorization") == "": // slackapi/python-slack-sdk#1877
		return refuse("invalid_auth")
	case req.Token == s.token:
		return refuse("not_allowed_token_type")
	case slices.Contains(s.revoked, req.Token):
		return refuse("token_revoked")
	case req.Token != s.appToken:
		return refuse("invalid_auth")
	case len(s.openFailures) > 0:
		code := s.openFailures[0]
		s.openFailures = s.openFailures[1:]
		return refuse(code)
	}
	ticket := rand.Text()
	s.tickets[ticket] = true
	s.host = r.Host
	return answer{OK: true, URL: fmt.Sprintf("ws://%s%s?ticket=%s&app_id=%s", r.Host, socketPath, ticket, AppID)}
}

// useTicket reports whether a ticket is good, which it is only once.
func (s *Server) useTicket(ticket string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isGood := s.tickets[ticket] && !time.Now().Before(s.downUntil)
	delete(s.tickets, ticket)
	return isGood
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.useTicket(r.URL.Query().Get("ticket")) {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // it has answered
	}
	c := &connection{ws: ws, outbox: make(chan []byte, 1024)}
	s.admit(c)
	defer s.remove(c)

	readingEnded := make(chan struct{})
	defer close(readingEnded)
	go s.write(c, readingEnded)
	s.read(c)
}

func (s *Server) admit(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.connections) >= maxConnections {
		c.disconnect(tooMany)
		c.outbox <- nil
		return
	}
	s.stats.Hellos++
	c.number = s.stats.Hellos
	s.connections = append(s.connections, c)
	c.send(object{
		"type":            "hello",
		"num_connections": len(s.connections),
		"connection_info": object{"app_id": AppID},
		"debug_info":      object{"host": "applink-1", "approximate_connection_time": 18060},
	})
	s.announce()
}

func (s *Server) remove(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(c)
}

func (s *Server) forget(c *connection) {
	s.connections = slices.DeleteFunc(s.connections, func(other *connection) bool { return other == c })
	s.announce()
}

// An object is a JSON object.
type object = map[string]any

func (c *connection) send(frame object) {
	if text, _ := json.Marshal(frame); !c.silent { // it holds only JSON's own types
		c.outbox <- text
	}
}

func (c *connection) disconnect(reason Reason) {
	c.send(object{"type": "disconnect", "reason": reason, "debug_info": object{"host": "applink-1"}})
}

func (s *Server) isSilent(c *connection) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return c.silent
}

func (s *Server) write(c *connection, readingEnded <-chan struct{}) {
	defer c.ws.Close()
	pings := time.NewTicker(pingEvery)
	defer pings.Stop()
	for {
		select {
		case <-readingEnded:
			return
		case <-pings.C:
			if !s.isSilent(c) {
				_ = c.ws.WriteControl(websocket.PingMessage, []byte("Ping from applink-1"), time.Time{}) // reading fails too
			}
		case text := <-c.outbox:
			if text == nil || c.ws.WriteMessage(websocket.TextMessage, text) != nil {
				return
			}
		}
	}
}

func (s *Server) read(c *connection) {
	conn := c.ws.NetConn()
	lastPong := time.Now()
	for {
		_ = conn.SetReadDeadline(lastPong.Add(pongPatience)) // the read reports a closed connection
		f, err := readFrame(conn)
		switch {
		case err != nil || f.opcode == websocket.CloseMessage:
			return
		case f.opcode == websocket.PongMessage:
			lastPong = time.Now()
		case f.opcode == websocket.TextMessage && f.isFinal && len(f.data) < maxAck:
			s.takeAck(c, f.data)
		}
	}
}

// Dial reaches s in memory, for a WebSocket under testing/synctest.
func (s *Server) Dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() { _ = http.Serve(&oneConnection{conn: server}, s) }() // it ends once it has accepted that
	return client, nil
}

// Connections counts those that are open.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections)
}

// Disconnect ends every connection, giving a reason.
func (s *Server) Disconnect(reason Reason) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range slices.Clone(s.connections) {
		c.disconnect(reason)
		if reason != Warning {
			s.hangUp(c)
			continue
		}
		time.AfterFunc(WarningTime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			c.disconnect(RefreshRequested)
			s.hangUp(c)
		})
	}
}

// Drop ends every connection without a word.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range slices.Clone(s.connections) {
		s.hangUp(c)
	}
}

func (s *Server) hangUp(c *connection) {
	c.outbox <- nil
	s.forget(c)
}

// Silence has the network stop carrying what Slack sends on the open connections.
func (s *Server) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.connections {
		c.silent = true
	}
}

// FailToOpen answers the next calls of apps.connections.open with these error codes, one each.
func (s *Server) FailToOpen(codes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.openFailures = append(s.openFailures, codes...)
}

// RateLimitOpens answers apps.connections.open with 429s for d from now.
func (s *Server) RateLimitOpens(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notBefore[socketPath] = time.Now().Add(d)
}

// RotateAppToken revokes the app token in use, and has next take its place. Open connections stay.
func (s *Server) RotateAppToken(next string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = append(s.revoked, s.appToken)
	s.appToken = next
}
