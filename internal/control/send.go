package control

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/natron/natron/internal/event"
)

// A Submission is an event to send.
type Submission struct {
	Tag  string          `json:"tag"`
	Data json.RawMessage `json:"data,omitempty"`
	// Key, if set, makes it safe to send the event again within two minutes.
	Key string `json:"key,omitempty"`
}

// Send stores events in order, and returns their ids once they are on disk. If
// one of them is malformed, it stores none.
func (c *Caller) Send(ctx context.Context, submissions []Submission) ([]string, error) {
	if err := c.require(PermSend, ""); err != nil {
		return nil, err
	}
	events := make([]event.Event, len(submissions))
	ids := make([]string, len(submissions))
	for i, submission := range submissions {
		e, err := event.New(event.SourceAPI, submission.Tag, submission.Data)
		if err != nil {
			return nil, Mark(Invalid, fmt.Errorf("event %d: %w", i+1, err))
		}
		if submission.Key != "" {
			e.ID = event.DeriveID(string(event.SourceAPI), submission.Key)
		}
		events[i] = event.SentBy(e, c.actor())
		ids[i] = e.ID
	}
	if err := c.service.Bus.Publish(ctx, events...); err != nil {
		return nil, err
	}
	return ids, nil
}
