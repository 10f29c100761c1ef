package bus

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// The subjects that NATS clients use, if Options.Clients is set.
const (
	// SendSubject takes {"tag", "data"}. A request is answered with {"id"} once
	// the event is accepted, or with {"error"}.
	SendSubject = "natron.send"
	// FollowSubject carries each event as it is stored.
	FollowSubject = "natron.events"
)

func (b *Bus) fromClient(m *nats.Msg) {
	e, err := clientEvent(m.Data)
	if err != nil {
		b.answer(m, "", err)
		return
	}
	done := func(err error) { b.answer(m, e.ID, err) }
	if err := b.enqueue(b.life, topicEvent, []Event{e}, done); err != nil {
		done(err)
	}
}

func clientEvent(body []byte) (Event, error) {
	var sent struct {
		Tag  string          `json:"tag"`
		Data json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Event{}, fmt.Errorf(`want JSON such as {"tag": "app/deployed", "data": {}}: %w`, err)
	}
	return NewEvent(SourceNATS, sent.Tag, sent.Data)
}

func (b *Bus) answer(m *nats.Msg, id string, refusal error) {
	reply := map[string]string{"id": id}
	if refusal != nil {
		reply = map[string]string{"error": refusal.Error()}
		b.opts.Logger.Warn("refused an event from a NATS client", "error", refusal)
	}
	// The client chooses the reply subject, and we may publish anywhere.
	if strings.HasPrefix(m.Reply, nats.InboxPrefix) {
		body, _ := json.Marshal(reply) // strings always encode
		_ = m.Respond(body)            // the client's timeout tells it
	}
}

func (b *Bus) toClients(e Event) {
	body, err := json.Marshal(e)
	if err == nil {
		err = b.store.Conn.Publish(FollowSubject, body)
	}
	if err != nil && !errors.Is(err, nats.ErrConnectionClosed) {
		b.opts.Logger.Warn("cannot pass an event to NATS clients", "event", e.ID, "error", err)
	}
}
