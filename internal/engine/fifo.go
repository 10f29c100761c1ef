package engine

import (
	"iter"
)

const chunkSize = 1024

// A fifo is a queue in chunks, so that a long one is never copied as it grows
// and gives memory back as it drains.
type fifo[T any] struct {
	chunks [][]T
	length int
}

func (q *fifo[T]) push(v T) {
	switch {
	case len(q.chunks) == 0:
		q.chunks = append(q.chunks, nil) // most queues stay short, so the first grows as needed
	case len(q.chunks[len(q.chunks)-1]) >= chunkSize:
		q.chunks = append(q.chunks, make([]T, 0, chunkSize))
	}
	last := &q.chunks[len(q.chunks)-1]
	*last = append(*last, v)
	q.length++
}

func (q *fifo[T]) first() T { return q.chunks[0][0] }

func (q *fifo[T]) pop() T {
	var zero T
	v := q.first()
	q.chunks[0][0] = zero
	q.chunks[0] = q.chunks[0][1:]
	if len(q.chunks[0]) == 0 {
		q.chunks[0] = nil
		q.chunks = q.chunks[1:]
	}
	q.length--
	return v
}

func (q *fifo[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, chunk := range q.chunks {
			for _, v := range chunk {
				if !yield(v) {
					return
				}
			}
		}
	}
}
