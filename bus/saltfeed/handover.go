package saltfeed

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store"
)

// peerPatience is how long a feed waits for another that is behind.
const peerPatience = 5 * time.Second

// A handover lets the feeds of several instances listen to one master, and come and go.
//
// A feed that connects asks the others to store all that they have read. If one
// does, nothing was missed, and that one may now be stopped or killed. The feed asks
// again at its first event, since the other may not have read everything before it:
//
//  1. The master fires A. Only the other feed listens, and is slow to read it.
//  2. This feed connects. The master fires B.
//  3. This feed stores B, which now stands before A.
//
// All but answer runs on the goroutine that stores.
type handover struct {
	store  *store.Store // nil unless the bus is shared
	buffer *buffer

	// These belong to one connection.
	current       *connection
	stopAnswering func()
	mustLetPeerBy bool
	stored        recent[bool]               // by event id
	awaited       map[string][]chan struct{} // by event id
}

type handoverRequest struct {
	// Through is the id of the event to store before answering. If it is empty, that
	// is whichever was read last.
	Through string `json:"through,omitempty"`
}

type handoverReply struct {
	// Until is when the feed stopped listening, or zero if it still does.
	Until time.Time `json:"until,omitzero"`
}

// A connection is one spell of listening to the master.
type connection struct {
	master string // from incarnationOf
	// done is closed once the connection has ended, and all that it read is stored.
	done  chan struct{}
	until time.Time // set before done is closed
}

func (c *connection) topic() string { return "feed." + c.master }

// incarnationOf tells a running master from all others, also for instances whose hosts or
// paths differ. It gives "" if the master's files cannot be seen.
func incarnationOf(master *wire.Config) string {
	start := master.StartTime()
	if start.IsZero() {
		return ""
	}
	return event.DeriveID(master.Name, strconv.FormatInt(start.UnixNano(), 10))
}

// join returns what is left of a gap after asking the other feeds, and begins to answer them.
func (h *handover) join(ctx context.Context, c *connection, missed gap) (left gap, err error) {
	if h.store == nil || c.master == "" {
		return missed, nil
	}
	h.current = c
	reply, isAnswered := h.ask(ctx, handoverRequest{})
	h.mustLetPeerBy = isAnswered
	switch {
	case !isAnswered:
	case reply.Until.IsZero() || reply.Until.After(missed.To):
		missed = gap{}
	case reply.Until.After(missed.From):
		missed.From = reply.Until
	}
	h.awaited = map[string][]chan struct{}{}
	return missed, h.beginAnswering()
}

func (h *handover) beginAnswering() error {
	c := h.current
	stop, err := h.store.Serve(c.topic(), func(request []byte) []byte { return h.answer(c, request) })
	h.stopAnswering = stop
	return err
}

// leave is called when all that c has read is stored.
func (h *handover) leave(c *connection, until time.Time) {
	h.withdraw()
	c.until = until
	close(c.done)
}

// withdraw stops answering.
func (h *handover) withdraw() {
	if h.stopAnswering != nil {
		h.stopAnswering()
	}
	h.stopAnswering = nil
}

// letPeerBy waits, before the first event of a connection, until the other feed has stored it.
func (h *handover) letPeerBy(ctx context.Context, id string) error {
	if !h.mustLetPeerBy || h.stopAnswering == nil {
		return nil
	}
	h.mustLetPeerBy = false
	h.stopAnswering() // or it would ask itself
	h.ask(ctx, handoverRequest{Through: id})
	return h.beginAnswering()
}

func (h *handover) ask(ctx context.Context, request handoverRequest) (reply handoverReply, isAnswered bool) {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	text, _ := json.Marshal(request) // a string always encodes
	text, err := h.store.Ask(ctx, h.current.topic(), text)
	if err != nil {
		return reply, false
	}
	err = json.NewDecoder(bytes.NewReader(text)).Decode(&reply) // several feeds may have answered
	return reply, err == nil
}

func (h *handover) answer(c *connection, text []byte) []byte {
	var request handoverRequest
	if json.Unmarshal(text, &request) != nil {
		return nil
	}
	reached := make(chan struct{})
	h.buffer.addMark(func(context.Context) { h.await(request.Through, reached) })
	var reply handoverReply
	select {
	case <-reached:
	case <-c.done:
		reply.Until = c.until
	case <-time.After(peerPatience):
		return nil
	}
	text, _ = json.Marshal(reply) // a time of today always encodes
	return text
}

// await has reached closed once the event with an id is stored.
func (h *handover) await(id string, reached chan struct{}) {
	switch {
	case h.stopAnswering == nil: // the connection is over, which the answer is to tell
	case id == "" || h.stored.get(id):
		close(reached)
	default:
		h.awaited[id] = append(h.awaited[id], reached)
	}
}

func (h *handover) noteStored(events []bus.Event) {
	if h.stopAnswering == nil {
		return
	}
	for _, e := range events {
		h.stored.put(e.ID, true)
		for _, reached := range h.awaited[e.ID] {
			close(reached)
		}
		delete(h.awaited, e.ID)
	}
}
