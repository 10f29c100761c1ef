package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/value"
)

// Topics of the event log.
const (
	topicEvent    = store.TopicEvent
	topicDelivery = "delivery" // an event that was published once
)

var errClosed = store.Unavailable(errors.New("the bus is closed"))

// A publication is one caller's events on their way to the log.
type publication struct {
	events []Event
	msgs   []store.Message
	size   int
	done   func(error)
}

// Publish stores events in order, and returns once they are on disk. They are
// then accepted. After an error some may have been stored; publishing the same
// events again within two minutes of the last attempt stores none twice, however
// long the trouble lasts. An event with no ID gets a
// random one, and so is never taken for a repeat.
func (b *Bus) Publish(ctx context.Context, events ...Event) error {
	return b.publish(ctx, topicEvent, events)
}

func (b *Bus) publish(ctx context.Context, topic string, events []Event) error {
	result := make(chan error, 1)
	done := func(err error) { result <- err }
	if err := b.enqueue(ctx, topic, events, done); err != nil {
		return err
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return fmt.Errorf("store event: %w", ctx.Err())
	case <-b.life.Done():
		return errClosed
	}
}

// enqueue hands events to the writer, which calls done once it has tried them.
func (b *Bus) enqueue(ctx context.Context, topic string, events []Event, done func(error)) error {
	p := &publication{done: done}
	now := b.store.Clock.Now()
	for _, e := range events {
		if e.ID == "" {
			e.ID = event.NewID()
		}
		e.Time = now
		e.Seq = 0
		e.Reserved = b.reserved.Bars(e)
		b.scrub(&e)
		e = event.WithCopies(e, b.store.JobCopies.Of(e.Jobs))
		data, err := b.fit(&e)
		if err != nil {
			return err
		}
		p.events = append(p.events, e)
		p.msgs = append(p.msgs, store.Message{Topic: topic, ID: e.ID, Data: data})
		p.size += len(e.Data)
	}
	select {
	case b.queue <- p:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("store event: %w", ctx.Err())
	case <-b.life.Done():
		return errClosed
	}
}

func (b *Bus) scrub(e *Event) {
	scrubber := b.store.Scrubber
	e.Tag = scrubber.Text(e.Tag)
	e.Minion = scrubber.Text(e.Minion)
	e.Data = scrubber.JSON(e.Data)
}

// fit encodes e, or refuses it if it could never be stored. The server's limit
// goes by its size before compression, and so does not depend on what the data says.
func (b *Bus) fit(e *Event) ([]byte, error) {
	limit := b.store.Events.MaxMessage()
	tooLarge := tooLargeError{what: "the NATS server's max_payload", limit: b.store.Conn.MaxPayload()}
	data, err := encodeWithin(e, limit, tooLarge)
	if err != nil || roomFor(data) <= b.opts.MaxSize {
		return data, err
	}
	limit = int(b.opts.MaxSize - messageOverhead)
	return encodeWithin(e, limit, tooLargeError{what: "bus.max_size", limit: b.opts.MaxSize})
}

// encodeWithin encodes e in limit bytes. An event that nobody could send again is
// trimmed, rather than refused.
func encodeWithin(e *Event, limit int, refusal error) ([]byte, error) {
	encoded, err := event.Encode(e, store.Format, limit)
	isFarBelow := len(encoded)+len(e.Data) <= limit // which spares working out the plain size
	if err != nil || isFarBelow {
		return encoded, err
	}
	size, err := event.PlainSize(*e, store.Format)
	if err != nil {
		return nil, err
	}
	excess := size - limit
	if excess <= 0 {
		return encoded, nil
	}
	senderCanBeTold := e.Source != SourceSalt && e.Source != SourceNatron
	if senderCanBeTold {
		return nil, refusal
	}
	whole, err := value.DecodeOrdered(e.Data)
	if err != nil {
		return nil, err
	}
	e.Data, err = value.Trim(whole, len(e.Data)-excess)
	if err != nil {
		return nil, err
	}
	return event.Encode(e, store.Format, limit)
}

type tooLargeError struct {
	what  string
	limit int64
}

func (e tooLargeError) Error() string {
	return fmt.Sprintf("event is larger than %s of %d bytes", e.what, e.limit)
}

func (tooLargeError) Unwrap() error { return ErrTooLarge }
