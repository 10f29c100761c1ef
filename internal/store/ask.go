package store

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"
)

const instancesPrefix = "natron.instances."

// Ask sends a request to the instance that answers topic, and waits for its
// reply, which may be of any size. It returns nats.ErrNoResponders if there is none.
func (s *Store) Ask(ctx context.Context, topic string, request []byte) ([]byte, error) {
	inbox := s.Conn.NewInbox()
	sub, err := s.Conn.SubscribeSync(inbox)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	if err := s.Conn.PublishRequest(instancesPrefix+topic, inbox, request); err != nil {
		return nil, err
	}
	var reply []byte
	for {
		part, err := sub.NextMsgWithContext(ctx)
		if err != nil || len(part.Data) == 0 {
			return reply, err
		}
		reply = append(reply, part.Data...)
	}
}

// Tell sends news to every instance that answers topic.
func (s *Store) Tell(topic string, news []byte) error {
	return s.Conn.Publish(instancesPrefix+topic, news)
}

// Answer has handle answer what is asked or told on topic until ctx ends, each
// on a goroutine of its own. If it returns nil, nothing is sent.
func (s *Store) Answer(ctx context.Context, topic string, handle func([]byte) []byte) error {
	sub, err := s.Conn.Subscribe(instancesPrefix+topic, func(m *nats.Msg) {
		go func() {
			if reply := handle(m.Data); reply != nil {
				for _, part := range append(slices.Collect(slices.Chunk(reply, s.Events.MaxMessage())), nil) {
					_ = m.Respond(part) // the asker's timeout tells it
				}
			}
		}()
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return err
}
