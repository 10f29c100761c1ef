package slacktest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ackTime is how long Slack waits for an ack before it shows the user an error.
const ackTime = 3 * time.Second

// ErrNotConnected reports a click or command that is lost, as the app has no connection.
var ErrNotConnected = errors.New("the app has no connection open")

// A User is someone who can see a channel, from this workspace or from another.
type User struct{ ID, Team, Name string }

// Member returns a user of the app's own workspace.
func Member(id string) User { return User{ID: id, Team: TeamID, Name: strings.ToLower(id)} }

// An Interaction is a click or a command that has been sent to the app.
type Interaction struct {
	server     *Server
	kind       string // of envelope
	payload    object
	envelopeID string
	sent       time.Time
	sentOn     *connection
	response   *responseURL
	outcome    Outcome
}

// An Outcome is what has come of an Interaction so far.
type Outcome struct {
	// Connection numbers the one that it was sent on, from 1 in the order of their hellos.
	Connection int
	// Acked says that an ack has come. Late says that the user had been shown an error by then.
	Acked, Late bool
	// Replies are those in the ack and those to the response_url, oldest first.
	Replies []Reply
}

// A Reply is a message in answer to an Interaction.
type Reply struct {
	Message
	// InChannel says that everybody sees it, and not only the user.
	InChannel bool
}

// Click presses the button with a label, in a message as the user last saw it.
func (s *Server) Click(u User, m Message, label string) (*Interaction, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	channelID := s.ChannelID(m.Channel)
	if s.find(channelID, m.TS) == nil {
		return nil, fmt.Errorf("there is no message %s in %s", m.TS, m.Channel)
	}
	buttons := m.buttons()
	i := slices.IndexFunc(buttons, func(b button) bool { return b.label == label })
	if i < 0 {
		return nil, fmt.Errorf("the message has no button %q, only %q", label, m.Buttons())
	}
	return s.interact("interactive", s.newResponseURL(channelID, m.TS), object{
		"type":                  "block_actions",
		"user":                  object{"id": u.ID, "username": u.Name, "name": u.Name, "team_id": u.Team},
		"team":                  object{"id": TeamID, "domain": "stand-in"},
		"enterprise":            nil,
		"is_enterprise_install": false,
		"channel":               object{"id": channelID, "name": m.Channel[1:]},
		"container":             object{"type": "message", "channel_id": channelID, "message_ts": m.TS, "is_ephemeral": false},
		"message":               object{"type": "message", "ts": m.TS, "text": m.Text, "blocks": json.RawMessage(m.Blocks)},
		"state":                 object{"values": object{}},
		"actions": []object{{
			"type":      "button",
			"action_id": buttons[i].ActionID,
			"block_id":  buttons[i].BlockID,
			"value":     buttons[i].Value,
			"text":      buttons[i].Text,
			"action_ts": fmt.Sprintf("%d.%06d", time.Now().Unix(), s.turn),
		}},
	})
}

// Command sends a slash command as it is typed, such as `/natron help`, on a phone that curls quotes.
func (s *Server) Command(u User, typed string) (*Interaction, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	command, text, _ := strings.Cut(typed, " ")
	return s.interact("slash_commands", s.newResponseURL("", ""), object{
		"command":               command,
		"text":                  entities.Replace(curlQuotes(text)),
		"user_id":               u.ID,
		"user_name":             u.Name,
		"team_id":               u.Team,
		"team_domain":           "stand-in",
		"channel_id":            s.ChannelID(s.channels[0]),
		"channel_name":          s.channels[0][1:],
		"is_enterprise_install": "false",
	})
}

var (
	entities       = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	openingDouble  = regexp.MustCompile(`(^|\s)"`)
	openingSingle  = regexp.MustCompile(`(^|\s)'`)
	closingQuoting = strings.NewReplacer(`"`, "”", "'", "’")
)

// curlQuotes takes a quote for an opening one only after a space, so name="a b" gets two closing ones.
func curlQuotes(text string) string {
	text = openingDouble.ReplaceAllString(text, "$1“")
	text = openingSingle.ReplaceAllString(text, "$1‘")
	return closingQuoting.Replace(text)
}

func (s *Server) interact(kind string, response *responseURL, payload object) (*Interaction, error) {
	payload["api_app_id"] = AppID
	payload["trigger_id"] = rand.Text()
	payload["response_url"] = response.url
	return s.deliver(&Interaction{server: s, kind: kind, payload: payload, envelopeID: rand.Text(), response: response})
}

// Repeat sends the same envelope again, on the next connection.
func (i *Interaction) Repeat() (*Interaction, error) {
	i.server.mu.Lock()
	defer i.server.mu.Unlock()
	again := *i
	return i.server.deliver(&again)
}

// deliver takes the connections in turn, so that a client can count on none of them.
func (s *Server) deliver(i *Interaction) (*Interaction, error) {
	if len(s.connections) == 0 {
		return nil, ErrNotConnected
	}
	i.sentOn = s.connections[s.turn%len(s.connections)]
	s.turn++
	i.sent = time.Now()
	i.outcome = Outcome{Connection: i.sentOn.number}
	i.response.latest = i
	s.unacked = append(s.unacked, i)
	i.sentOn.send(object{
		"type":                     i.kind,
		"envelope_id":              i.envelopeID,
		"payload":                  i.payload,
		"accepts_response_payload": i.takesReplyInAck(),
	})
	return i, nil
}

func (i *Interaction) takesReplyInAck() bool { return i.kind == "slash_commands" }

// takeAck takes an ack only on the connection that its envelope went out on, as Slack promises no more.
func (s *Server) takeAck(c *connection, text []byte) {
	var ack struct {
		EnvelopeID string    `json:"envelope_id"`
		Payload    *response `json:"payload"`
	}
	if json.Unmarshal(text, &ack) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.unacked, func(i *Interaction) bool { return i.envelopeID == ack.EnvelopeID && i.sentOn == c })
	if at < 0 {
		return
	}
	i := s.unacked[at]
	s.unacked = slices.Delete(s.unacked, at, at+1)
	i.outcome.Acked = true
	i.outcome.Late = time.Since(i.sent) > ackTime
	if ack.Payload != nil && i.takesReplyInAck() && !i.outcome.Late {
		i.reply(*ack.Payload) // one that is refused shows nothing
	}
	s.announce()
}

// Outcome returns what has come of it so far.
func (i *Interaction) Outcome() Outcome {
	i.server.mu.Lock()
	defer i.server.mu.Unlock()
	outcome := i.outcome
	outcome.Replies = slices.Clone(outcome.Replies)
	return outcome
}

// Wait returns the outcome once it satisfies done, or as it stands, with an error, when ctx ends.
func (i *Interaction) Wait(ctx context.Context, done func(Outcome) bool) (Outcome, error) {
	var outcome Outcome
	err := i.server.Until(ctx, func() bool {
		outcome = i.Outcome()
		return done(outcome)
	})
	if err != nil {
		return outcome, fmt.Errorf("wait for the app, having %+v: %w", outcome, err)
	}
	return outcome, nil
}
