package store

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"
)

const instancesPrefix = "natron.instances."

// ErrNoResponders reports that no instance answers a topic, so none has heard the request.
var ErrNoResponders = nats.ErrNoResponders

// Ask sends a request to the instance that answers topic, and waits for its
// reply, which may be of any size.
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
		if err != nil {
			return nil, err
		}
		if len(part.Data) == 0 {
			return reply, nil
		}
		reply = append(reply, part.Data...)
	}
}

// MaxRequest is the most bytes that Ask can send.
func (s *Store) MaxRequest() int { return int(s.Conn.MaxPayload()) }

// Tell sends news to every instance that answers topic.
func (s *Store) Tell(topic string, news []byte) error {
	return s.Conn.Publish(instancesPrefix+topic, news)
}

// Answer has handle answer what is asked or told on topic until ctx ends, each
// on a goroutine of its own. If it returns nil, nothing is sent.
func (s *Store) Answer(ctx context.Context, topic string, handle func([]byte) []byte) error {
	stop, err := s.Serve(topic, handle)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, stop)
	return nil
}

// Serve is Answer until stop is called. What this instance asks after that does not reach handle.
func (s *Store) Serve(topic string, handle func([]byte) []byte) (stop func(), err error) {
	sub, err := s.Conn.Subscribe(instancesPrefix+topic, func(request *nats.Msg) {
		go func() {
			s.respond(request, handle(request.Data))
		}()
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil // it fails only once the connection is closed
}

// respond sends reply in parts, and an empty one to end it. If that fails, the
// asker's timeout tells it.
func (s *Store) respond(request *nats.Msg, reply []byte) {
	if reply == nil {
		return
	}
	for part := range slices.Chunk(reply, s.Events.MaxMessage()) {
		if request.Respond(part) != nil {
			return
		}
	}
	_ = request.Respond(nil)
}
