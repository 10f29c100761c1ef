package reactor

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// A queue takes work from the loop, which must never wait for room.
type queue[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: make(chan struct{}, 1)} }

func (q *queue[T]) push(items ...T) {
	if len(items) == 0 {
		return
	}
	q.mu.Lock()
	q.items = append(q.items, items...)
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// batches yields what has piled up, at most size at a time, until ctx ends.
func (q *queue[T]) batches(ctx context.Context, size int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-q.ready:
			}
			q.mu.Lock()
			items := q.items
			q.items = nil
			q.mu.Unlock()
			for batch := range slices.Chunk(items, size) {
				if !yield(batch) {
					return
				}
			}
		}
	}
}
