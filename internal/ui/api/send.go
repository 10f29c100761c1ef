package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/reactor"
)

const (
	maxBatch      = 500
	maxBatchBytes = 512 << 10
	// patience is how long a service that has answered before may be away, as for a restart.
	patience   = 20 * time.Second
	retryPause = 250 * time.Millisecond
)

// Sent is an event that has been accepted.
type Sent struct {
	ID  string `json:"id"`
	Tag string `json:"tag"`
}

type read struct {
	event bus.Event
	err   error
}

// SendAll stores events in order, in batches of what has been read so far, and
// yields each once it is accepted. It passes on the errors among events, and stops
// at the first of its own.
func (c *Client) SendAll(ctx context.Context, events iter.Seq2[bus.Event, error]) iter.Seq2[Sent, error] {
	return func(yield func(Sent, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		queue := readAhead(ctx, events)
		for stored := 0; ; {
			batch, bad, more := gather(ctx, queue)
			var ids []string
			send := func() (err error) { ids, err = c.Send(ctx, batch); return err }
			err := ctx.Err()
			if len(batch) > 0 && stored == 0 {
				err = send()
			} else if len(batch) > 0 {
				err = persist(ctx, send)
			}
			if err != nil {
				yield(Sent{}, fmt.Errorf("stopped with %d known to be stored: %w", stored, err))
				return
			}
			for i, id := range ids {
				if stored++; !yield(Sent{id, batch[i].Tag}, nil) {
					return
				}
			}
			if bad != nil && !yield(Sent{}, bad) || !more {
				return
			}
		}
	}
}

func readAhead(ctx context.Context, events iter.Seq2[bus.Event, error]) <-chan read {
	queue := make(chan read, maxBatch)
	go func() {
		defer close(queue)
		for event, err := range events {
			select {
			case queue <- read{event, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return queue
}

// gather waits for one event, and adds those that are ready, up to a bad one.
func gather(ctx context.Context, queue <-chan read) (batch []Submission, bad error, more bool) { //nolint:revive // bad is an item, not a failure
	for size := 0; len(batch) == 0 || len(queue) > 0 && len(batch) < maxBatch && size < maxBatchBytes; {
		select {
		case r, open := <-queue:
			if !open || r.err != nil {
				return batch, r.err, open
			}
			batch, size = append(batch, Submission{r.event.Tag, r.event.Data, r.event.ID}), size+len(r.event.Tag)+len(r.event.Data)
		case <-ctx.Done():
			return nil, nil, false
		}
	}
	return batch, nil, true
}

// WaitAll returns the runs of events once they have all ended, outlasting a restart of the service.
func (c *Client) WaitAll(ctx context.Context, eventIDs []string) (runs []reactor.Run, err error) {
	seen := map[string]bool{}
	for ids := range slices.Chunk(eventIDs, 100_000) {
		err := persist(ctx, func() error {
			for run, err := range list[reactor.Run](ctx, c, http.MethodPost, "/runs/wait", waitRequest{ids}) {
				if err != nil {
					return err
				}
				if !seen[run.ID] {
					seen[run.ID], runs = true, append(runs, run)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func persist(ctx context.Context, attempt func() error) error {
	err := attempt()
	for giveUp := time.Now().Add(patience); errors.Is(err, ErrUnavailable) && time.Now().Before(giveUp); err = attempt() {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
	return err
}
