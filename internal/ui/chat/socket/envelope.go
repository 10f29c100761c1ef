package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/natron/natron/internal/value"
)

// maxAck is the size from which Slack drops an ack in silence.
const maxAck = 20 << 10

// An Envelope holds a click or a command. Unless it is acknowledged within 3
// seconds, Slack shows its user an error.
type Envelope struct {
	ID string
	// Type is interactive or slash_commands, unless the app has been set up for more.
	Type    string
	Payload json.RawMessage
	// Team is the id of the workspace that the app is installed in.
	Team     string
	Received time.Time

	conn *connection
}

// A Reply is an answer to a click or a command.
type Reply struct {
	// Text must be escaped.
	Text string `json:"text"`
	// Markup has Slack format the text.
	Markup bool `json:"mrkdwn"`
	// ResponseType is ephemeral, for the user alone, or in_channel.
	ResponseType string `json:"response_type"`
	// ReplaceOriginal is always sent. Without it, a reply may replace the buttons for everybody.
	ReplaceOriginal bool `json:"replace_original"`
}

// Ack acknowledges the envelope.
func (e *Envelope) Ack() error { return e.ack(nil) }

// AckWith acknowledges a command, and answers it.
func (e *Envelope) AckWith(reply Reply) error { return e.ack(&reply) }

func (e *Envelope) ack(reply *Reply) error {
	text, err := value.Encode(struct {
		EnvelopeID string `json:"envelope_id"`
		Payload    *Reply `json:"payload,omitempty"`
	}{e.ID, reply})
	if err != nil {
		return err
	}
	if len(text) >= maxAck {
		return fmt.Errorf("an ack of %d bytes is more than Slack takes", len(text))
	}
	return e.conn.write(text)
}

// Respond posts a reply to the response_url of the envelope's payload.
func (e *Envelope) Respond(ctx context.Context, responseURL string, reply Reply) error {
	body, err := value.Encode(reply)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, responseURL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := e.conn.link.http.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the reply was refused with %s", resp.Status)
	}
	return nil
}
