package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/value"
)

// Topics of the event log. Tags cannot be subjects: they may hold spaces and
// empty parts, and each distinct subject costs memory.
const (
	topicEvent    = "event"
	topicDelivery = "delivery" // an event that was published once
)

const (
	maxWriteEvents = 1000
	maxWriteBytes  = 8 << 20
	joinDelay      = 2 * time.Second
	troubleRetry   = time.Second
)

var errClosed = errors.New("the bus is closed")

// A publication is one caller's events on their way to the log.
type publication struct {
	events []Event
	msgs   []store.Message
	size   int
	done   func(error)
}

// Publish stores events in order, and returns once they are on disk. They are
// then accepted. After an error some may have been stored; publishing the same
// events again within two minutes stores none twice.
func (b *Bus) Publish(ctx context.Context, events ...Event) error {
	if b.opts.Shared && slices.ContainsFunc(events, func(e Event) bool { return e.Source == SourceSalt }) {
		// An instance that has just begun to listen hears the master's newest events,
		// while another may still be storing earlier ones. Those must go in first.
		b.joining.Do(func() {
			select {
			case <-time.After(joinDelay):
			case <-ctx.Done():
			}
		})
	}
	return b.publish(ctx, topicEvent, events)
}

func (b *Bus) publish(ctx context.Context, topic string, events []Event) error {
	result := make(chan error, 1)
	if err := b.enqueue(ctx, topic, events, func(err error) { result <- err }); err != nil {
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

func (b *Bus) enqueue(ctx context.Context, topic string, events []Event, done func(error)) error {
	p := &publication{events: slices.Clone(events), msgs: make([]store.Message, len(events)), done: done}
	now := time.Now().UTC()
	for i := range p.events {
		e := &p.events[i]
		e.Time, e.Seq, e.Reserved = now, 0, b.reserved.Bars(*e)
		data, err := b.fit(e)
		if err != nil {
			return err
		}
		p.msgs[i] = store.Message{Topic: topic, ID: e.ID, Data: data}
		p.size += len(data)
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

// fit scrubs and encodes e. An event that nobody could send again is trimmed to
// what the server takes, rather than refused.
func (b *Bus) fit(e *Event) ([]byte, error) {
	scrubber := b.store.Scrubber
	e.Tag, e.Minion, e.Data = scrubber.Text(e.Tag), scrubber.Text(e.Minion), scrubber.JSON(e.Data)
	data, err := encode(*e)
	over := len(data) - b.store.Events.MaxMessage()
	if err != nil || over <= 0 {
		return data, err
	}
	if e.Source != SourceSalt && e.Source != SourceNatron {
		return nil, tooLarge{b.store.Conn.MaxPayload()}
	}
	whole, err := value.DecodeOrdered(e.Data)
	if err == nil {
		e.Data, err = value.Trim(whole, len(e.Data)-over)
	}
	if err != nil {
		return nil, err
	}
	return encode(*e)
}

type tooLarge struct{ limit int64 }

func (e tooLarge) Error() string {
	return fmt.Sprintf("event is larger than the NATS server's max_payload of %d bytes", e.limit)
}
func (tooLarge) Unwrap() error { return ErrTooLarge }

// write is the one writer, so that all which piles up during a sync shares the next.
func (b *Bus) write() {
	var recheck <-chan time.Time
	for {
		select {
		case <-b.life.Done():
			return
		case p := <-b.queue:
			b.writeAll(b.gather(p))
		case <-recheck:
			b.probe()
		}
		if recheck = nil; b.Ready() != nil {
			recheck = time.After(troubleRetry)
		}
	}
}

func (b *Bus) gather(first *publication) []*publication {
	batch := []*publication{first}
	for events, size := len(first.msgs), first.size; events < maxWriteEvents && size < maxWriteBytes && len(b.queue) > 0; {
		p := <-b.queue
		batch, events, size = append(batch, p), events+len(p.msgs), size+p.size
	}
	return batch
}

func (b *Bus) writeAll(batch []*publication) {
	var events []Event
	var msgs []store.Message
	for _, p := range batch {
		events, msgs = append(events, p.events...), append(msgs, p.msgs...)
	}
	err := b.appendOnce(msgs)
	var newest uint64
	for i, e := range events {
		if e.Seq = msgs[i].Seq; e.Seq != 0 {
			newest = e.Seq
			b.stored(e)
		}
	}
	b.advance(newest)
	if b.opts.Shared && newest > 0 {
		_ = b.store.Tell(topicStored, strconv.AppendUint(nil, newest, 10)) // readers also poll
	}
	b.setTrouble(err)
	for _, p := range batch {
		own := msgs[:len(p.msgs)]
		msgs = msgs[len(own):]
		if slices.ContainsFunc(own, func(m store.Message) bool { return m.Seq == 0 }) {
			p.done(err)
		} else {
			p.done(nil)
		}
	}
}

func (b *Bus) stored(e Event) {
	b.recent.add(e)
	if b.opts.Observe != nil {
		b.opts.Observe(e)
	}
	if b.opts.Clients {
		b.toClients(e)
	}
}

// probe ends the trouble once it has passed. No event might come to show that,
// since a load balancer sends none to an instance that is not ready.
func (b *Bus) probe() {
	state, err := b.store.Events.State(b.life)
	if err == nil && state.Bytes > b.opts.MaxSize/10*9 {
		err = store.ErrFull
	}
	if err == nil {
		err = b.store.Deliveries.Append(b.life, []store.Message{{Topic: topicProbe}})
	}
	b.setTrouble(err)
}

func (b *Bus) setTrouble(err error) {
	b.mu.Lock()
	was := b.trouble
	b.trouble = err
	b.mu.Unlock()
	switch {
	case b.life.Err() != nil:
	case err != nil && was == nil:
		b.opts.Logger.Error("new events are being refused", "error", err)
	case err == nil && was != nil:
		b.opts.Logger.Info("new events are accepted again")
	}
}
