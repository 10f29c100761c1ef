package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// maxSilence is how long a connection may go without a ping. Slack sends one about every 10 seconds.
	maxSilence = 30 * time.Second
	// maxFrame leaves room for a click, which carries its whole message.
	maxFrame     = 4 << 20
	closeTimeout = time.Second
)

// A frame is one of Slack's messages on the socket.
type frame struct {
	Type       string          `json:"type"`
	Reason     string          `json:"reason"` // of a disconnect
	EnvelopeID string          `json:"envelope_id"`
	Payload    json.RawMessage `json:"payload"`
}

type connection struct {
	link   *Link
	ws     *websocket.Conn
	team   string
	opened time.Time
	// ending gets the first sign of the end: nil if Slack only asks for a new connection.
	ending  chan error
	writing sync.Mutex
}

func newConnection(l *Link, ws *websocket.Conn, team string) *connection {
	c := &connection{link: l, ws: ws, team: team, opened: time.Now(), ending: make(chan error, 1)}
	ws.SetReadLimit(maxFrame)
	pong := ws.PingHandler()
	ws.SetPingHandler(func(data string) error {
		c.expectWithin(maxSilence)
		return pong(data)
	})
	return c
}

func (c *connection) expectWithin(d time.Duration) {
	_ = c.ws.SetReadDeadline(time.Now().Add(d)) // the read reports a closed connection
}

func (c *connection) awaitHello(ctx context.Context) error {
	stop := context.AfterFunc(ctx, c.close)
	defer stop()
	giveUp := time.AfterFunc(requestTimeout, c.close) // pings would put off a deadline
	defer giveUp.Stop()

	var first frame
	err := c.ws.ReadJSON(&first)
	switch {
	case err != nil:
		return fmt.Errorf("no hello came on the socket: %w", err)
	case first.Type == "disconnect":
		return disconnected(first.Reason)
	case first.Type != "hello":
		return fmt.Errorf("the socket began with %q, and not with hello", first.Type)
	}
	return nil
}

// read hands on each envelope, until the connection closes.
func (c *connection) read(take func(*Envelope)) {
	defer c.close()
	for {
		c.expectWithin(maxSilence)
		_, text, err := c.ws.ReadMessage()
		if err != nil {
			c.noteEnd(lost(err))
			return
		}
		var f frame
		switch err := json.Unmarshal(text, &f); {
		case err != nil:
			c.link.log.Warn("cannot read a frame from Slack", "error", err)
		case f.EnvelopeID != "":
			take(&Envelope{ID: f.EnvelopeID, Type: f.Type, Payload: f.Payload, Team: c.team, Received: time.Now(), conn: c})
		case f.Type != "disconnect":
		case f.Reason == "warning" || f.Reason == "refresh_requested":
			c.noteEnd(nil)
		default:
			c.noteEnd(disconnected(f.Reason))
			return
		}
	}
}

func (c *connection) noteEnd(err error) {
	select {
	case c.ending <- err:
	default:
	}
}

func lost(err error) error {
	if failed, isNet := errors.AsType[net.Error](err); isNet && failed.Timeout() {
		return fmt.Errorf("nothing came on the socket for %s", maxSilence)
	}
	return fmt.Errorf("the socket has closed: %w", err)
}

func disconnected(reason string) error {
	switch reason {
	case "link_disabled":
		return errors.New("disconnected with link_disabled: switch Socket Mode on in the app's settings")
	case "too_many_websockets":
		return errors.New("disconnected with too_many_websockets: an app may have 10 connections, so check what else uses this one")
	}
	return fmt.Errorf("disconnected with %q", reason)
}

func (c *connection) write(text []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.ws.SetWriteDeadline(time.Now().Add(requestTimeout)) // it only notes the time
	return c.ws.WriteMessage(websocket.TextMessage, text)
}

// close says goodbye, since Slack goes on sending clicks to a connection that it thinks is open.
func (c *connection) close() {
	goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	_ = c.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(closeTimeout)) // it may be gone
	c.ws.Close()
}
