package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/reactor"
)

// Bounds on one request.
const (
	maxBatch      = 500
	maxBatchBytes = 512 << 10
	maxAwaited    = 100_000
)

// restartPolicy waits for a service that has answered before and is away, as for a restart.
var restartPolicy = retry.Policy{Pause: 250 * time.Millisecond, Patience: 20 * time.Second}

func isUnavailable(err error) bool { return errors.Is(err, ErrUnavailable) }

// Sent is an event that has been accepted.
type Sent struct {
	ID  string `json:"id"`
	Tag string `json:"tag"`
}

// SendAll stores events in order, in batches of what has been read so far, and
// yields each once it is accepted. It passes on the errors among events, and stops
// at the first of its own.
func (c *Client) SendAll(ctx context.Context, events iter.Seq2[event.Event, error]) iter.Seq2[Sent, error] {
	return func(yield func(Sent, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		queue := readAhead(ctx, events)
		s := &sender{client: c}

		for {
			b := gather(ctx, queue)
			ids, err := s.send(ctx, b.events)
			if err != nil {
				yield(Sent{}, fmt.Errorf("stopped with %d known to be stored: %w", s.stored, err))
				return
			}
			for i, id := range ids {
				if !yield(Sent{ID: id, Tag: b.events[i].Tag}, nil) {
					return
				}
			}
			if b.badEvent != nil && !yield(Sent{}, b.badEvent) {
				return
			}
			if b.last {
				return
			}
		}
	}
}

type sender struct {
	client *Client
	stored int
}

// send tries again only once the service has answered, so that a wrong address
// fails at once. Each event has a key, so a second attempt stores none twice.
func (s *sender) send(ctx context.Context, events []Submission) ([]string, error) {
	if len(events) == 0 {
		return nil, ctx.Err()
	}
	worthRetrying := func(err error) bool { return s.stored > 0 && isUnavailable(err) }

	var ids []string
	err := restartPolicy.Do(ctx, worthRetrying, func() (err error) {
		ids, err = s.client.Send(ctx, events)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.stored += len(ids)
	return ids, nil
}

// An input is an event that has been read, or why one could not be.
type input struct {
	event event.Event
	err   error
}

// readAhead reads events while those before them are being sent.
func readAhead(ctx context.Context, events iter.Seq2[event.Event, error]) <-chan input {
	queue := make(chan input, maxBatch)
	go func() {
		defer close(queue)
		for e, err := range events {
			select {
			case queue <- input{event: e, err: err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return queue
}

// A batch is the events of one request, and what came after them.
type batch struct {
	events []Submission
	size   int
	// badEvent is why the next event could not be read, if that ended the batch.
	badEvent error
	last     bool
}

func (b *batch) add(e event.Event) {
	b.events = append(b.events, Submission{Tag: e.Tag, Data: e.Data, Key: e.ID})
	b.size += len(e.Tag) + len(e.Data)
}

func (b *batch) isFull() bool { return len(b.events) >= maxBatch || b.size >= maxBatchBytes }

// gather waits for one event, and adds those that are ready, up to a bad one.
func gather(ctx context.Context, queue <-chan input) batch {
	var b batch
	for {
		select {
		case <-ctx.Done():
			return batch{last: true}
		case next, open := <-queue:
			if !open {
				b.last = true
				return b
			}
			if next.err != nil {
				b.badEvent = next.err
				return b
			}
			b.add(next.event)
		}
		if b.isFull() || len(queue) == 0 {
			return b
		}
	}
}

// WaitAll returns the runs of events once they have all ended, outlasting a restart of the service.
func (c *Client) WaitAll(ctx context.Context, eventIDs []string) ([]reactor.Run, error) {
	return c.waitAll(ctx, "/runs/wait", eventIDs)
}

// WaitAllOutlines is WaitAll without the steps' results.
func (c *Client) WaitAllOutlines(ctx context.Context, eventIDs []string) ([]reactor.Run, error) {
	return c.waitAll(ctx, "/runs/wait?results=false", eventIDs)
}

func (c *Client) waitAll(ctx context.Context, path string, eventIDs []string) ([]reactor.Run, error) {
	var runs []reactor.Run
	seen := map[string]bool{} // a run comes again after a retry, or if its events span two requests
	await := func(ids []string) error {
		for run, err := range list[reactor.Run](ctx, c, http.MethodPost, path, waitRequest{Events: ids}) {
			if err != nil {
				return err
			}
			if !seen[run.ID] {
				seen[run.ID] = true
				runs = append(runs, run)
			}
		}
		return nil
	}

	for ids := range slices.Chunk(eventIDs, maxAwaited) {
		err := restartPolicy.Do(ctx, isUnavailable, func() error { return await(ids) })
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}
